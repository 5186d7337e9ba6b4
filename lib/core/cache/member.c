#include "core/cache/member.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/cache/gangs.h"
#include "core/cache/groups.h"
#include "core/types/names.h"
#include "core/types/record.h"
#include "core/types/source.h"
#include "util/str.h"

enum { HIGHEST_NUMBER = 999999999 }; /* that fits the claim label */

const struct owned_objects nothing_owned;

static struct owned_objects *edit_owned(struct entry *job)
{
    if (job->owned == &nothing_owned)
        job->owned = xcalloc(1, sizeof *job->owned);
    return (struct owned_objects *)job->owned;
}

static const struct record *status_of(const struct entry *job)
{
    return ((const struct tpu_job *)job->object)->status;
}

/* The kind of controller that it would have as ours, or KIND_COUNT if it has another. */
static enum kind owner_kind_of(const struct object *object)
{
    const char *kind = object_ownership(object)->owner_kind;
    if (str_eq(kind, "TpuSliceJob"))
        return object->kind == KIND_BATCH_JOB ? KIND_COUNT : KIND_JOB;
    if (object->kind == KIND_BATCH_JOB && str_eq(kind, "JobSet"))
        return KIND_JOBSET;
    return object->kind == KIND_POD && str_eq(kind, "Job") ? KIND_BATCH_JOB : KIND_COUNT;
}

static int64_t checked(int64_t number)
{
    return number < 0 || number > HIGHEST_NUMBER ? LEFT_OVER : number;
}

static struct membership as_labelled(struct entry *job, const struct object *object)
{
    const struct ownership *ownership = object_ownership(object);
    bool is_on_record = str_eq(object->uid, status_of(job)->jobset_uid);
    return (struct membership){job, is_on_record ? status_of(job)->attempt : checked(ownership->attempt),
                               checked(ownership->request), .leads = ownership->leads};
}

static bool is_named_for(const struct entry *job, const struct object *object)
{
    const struct ownership *ownership = object_ownership(object);
    const char *jobset = object->kind == KIND_JOBSET ? object->name : ownership->jobset;
    if (kind_asks_for_capacity(object->kind) || !names_is_jobset_of(job->object, jobset))
        return false;
    if (object->kind != KIND_POD)
        return object->kind == KIND_JOBSET || names_is_batch_job_of(jobset, object->name);
    return owner_kind_of(object) == KIND_BATCH_JOB ? names_is_batch_job_of(jobset, ownership->owner_name)
                                                   : names_is_pod_of(jobset, object->name);
}

/* Its owner is gone, was left out of a restore, or has yet to come through its own watch. */
static struct membership without_owner(const struct cache *cache, const struct object *object)
{
    const struct ownership *ownership = object_ownership(object);
    const char *name = str_or(ownership->job_name, object->name);
    struct entry *job = cache_entry_named(cache, KIND_JOB, object->namespace, name);
    if (!job || ((const struct tpu_job *)job->object)->workload || !is_named_for(job, object))
        return (struct membership){0};
    bool has_labels = str_eq(ownership->job_uid, job->object->uid);
    if ((has_labels && ownership->owner_uid && object->kind != KIND_JOBSET) ||
        str_eq(object->uid, status_of(job)->jobset_uid))
        return as_labelled(job, object);
    /* One that has lost its labels and waits for its owner to be seen may be of the present attempt. */
    bool may_be_current = !ownership->job_uid && ownership->owner_uid && record_is_live(status_of(job));
    bool is_left_over = ownership->job_name && !may_be_current && cache_is_synced(cache);
    return (struct membership){is_left_over ? job : NULL, .attempt = LEFT_OVER};
}

static void note_jobset(struct entry *job, const char *uid, int64_t attempt)
{
    if (attempt > job->owned->jobset_attempt) {
        struct owned_objects *owned = edit_owned(job);
        owned->jobset_attempt = attempt;
        str_set(&owned->jobset_uid, uid);
    }
}

void member_note_jobset(struct entry *job, const struct child *jobset)
{
    if (str_eq(jobset->ownership.owner_uid, job->object->uid))
        note_jobset(job, jobset->object.uid, as_labelled(job, &jobset->object).attempt);
}

void member_note_source(struct entry *job, const struct object *source)
{
    const struct ownership *labels = object_ownership(source);
    int64_t attempt = str_eq(labels->job_uid, job->object->uid) ? checked(labels->attempt) : 0;
    note_jobset(job, source->uid, attempt);
    if (attempt > job->owned->latest_attempt)
        edit_owned(job)->latest_attempt = attempt;
}

/* The admission policies let nobody else set those labels. */
static struct membership as_started(const struct cache *cache, const struct object *object)
{
    const struct ownership *labels = object_ownership(object);
    struct entry *job = cache_entry_named(cache, KIND_JOB, object->namespace, labels->job_name);
    const struct workload_ref *source = job ? ((const struct tpu_job *)job->object)->workload : NULL;
    if (!source || kind_asks_for_capacity(object->kind) || !gang_has_made(source, object))
        return (struct membership){0};
    bool is_own = str_eq(labels->job_uid, job->object->uid);
    return (struct membership){job, is_own ? checked(labels->attempt) : LEFT_OVER, .leads = labels->leads};
}

static void set_undecided(struct cache *cache, struct entry *entry, bool is_undecided)
{
    if (is_undecided == entry->is_undecided)
        return;
    char key[sizeof "0x" + 2 * sizeof entry];
    snprintf(key, sizeof key, "%p", (void *)entry);
    if (is_undecided)
        map_put(&cache->undecided, key, entry);
    else
        map_remove(&cache->undecided, key);
    entry->is_undecided = is_undecided;
}

static struct vec *list_for(const struct entry *entry)
{
    struct owned_objects *owned = edit_owned(entry->member.owner);
    enum kind kind = entry->object->kind;
    if (entry->member.request || kind_asks_for_capacity(kind))
        return &owned->capacity;
    if (entry->member.is_gated)
        return &owned->gated;
    return kind == KIND_POD ? &owned->workers : &owned->children;
}

static bool is_gone(const struct entry *entry)
{
    return entry->object->kind == KIND_POD && ((const struct worker *)entry)->gone;
}

static void set_membership(struct cache *cache, struct entry *entry, struct membership member)
{
    entry->member = member;
    if (entry->object->kind == KIND_POD && ((struct worker *)entry)->is_on_node)
        cache->listener.pods_changed(cache->listener.core, ((struct worker *)entry)->pod->node);
}

static void join(struct cache *cache, struct entry *entry, struct membership member)
{
    struct owned_objects *owned = edit_owned(member.owner);
    set_membership(cache, entry, member);
    vec_push(list_for(entry), entry);
    owned->latest_attempt = MAX(owned->latest_attempt, member.attempt);
    owned->latest_request = MAX(owned->latest_request, member.request);
    if (entry->object->kind == KIND_JOBSET)
        note_jobset(member.owner, entry->object->uid, member.attempt);
    /* A group has begun an attempt with its first pod. */
    const struct workload_ref *source = ((const struct tpu_job *)member.owner->object)->workload;
    if (source && kind_has_groups(source->kind))
        note_jobset(member.owner, source->uid, member.attempt);
    cache->listener.joined(cache->listener.core, entry);
}

/* A gated pod joins the attempt that its Job has been started for. One that is deleted first never ran. */
static void review_gated(struct cache *cache, struct entry *entry)
{
    const struct entry *owner = gang_controller_of(cache, entry->object);
    const struct source *source = owner ? object_source(owner->object) : NULL;
    struct membership member = owner ? owner->member : (struct membership){0};
    struct entry *job = source ? gang_awaiting(cache, owner->object) : NULL;
    if (job)
        member = (struct membership){job, .attempt = status_of(job)->attempt};

    bool may_join = gang_names_controller(entry->object) && !entry->object->deleted_ms && !is_gone(entry) &&
                    (!source || source->gang_name);
    if (may_join && member.owner)
        join(cache, entry, member);
    set_undecided(cache, entry, may_join && !member.owner);
}

static bool waits_in_group(const struct object *object)
{
    return object->kind == KIND_POD && ((const struct pod *)object)->group && object_source(object);
}

static void review_grouped(struct cache *cache, struct entry *entry)
{
    bool may_join = !entry->object->deleted_ms && !is_gone(entry);
    struct entry *job = may_join ? groups_job_of(cache, (const struct pod *)entry->object) : NULL;
    if (job)
        join(cache, entry, (struct membership){job, .is_gated = true});
    set_undecided(cache, entry, may_join && !job);
}

void member_review(struct cache *cache, struct entry *entry)
{
    const struct object *object = entry->object;
    const struct ownership *ownership = object_ownership(object);
    if (entry->member.is_gated && !waits_in_group(object)) {
        cache->listener.joined(cache->listener.core, entry);
        vec_remove(list_for(entry), entry);
        entry->member = (struct membership){0};
    }
    if (!ownership || entry->member.owner || object->kind > KIND_POD_TEMPLATE)
        return;
    if (waits_in_group(object)) {
        review_grouped(cache, entry);
        return;
    }
    if (object_source(object)) {
        if (object->kind == KIND_POD)
            review_gated(cache, entry);
        return;
    }
    enum kind kind = owner_kind_of(object);
    struct entry *owner =
        kind == KIND_COUNT ? NULL : cache_entry_named(cache, kind, object->namespace, ownership->owner_name);
    struct membership member = as_started(cache, object);
    bool may_change = ownership->job_uid != NULL;
    if (member.owner) {
        may_change = false;
    } else if (owner && str_eq(owner->object->uid, ownership->owner_uid)) {
        member = kind == KIND_JOB ? as_labelled(owner, object) : owner->member;
        member.leads |= ownership->leads;
        may_change |= owner->is_undecided;
    } else if (kind != KIND_COUNT || !ownership->owner_kind) {
        member = without_owner(cache, object);
        may_change |= kind != KIND_COUNT || !cache_is_synced(cache);
    }
    /* A placeholder that has gone is evidence of nothing. */
    if (member.owner && !(member.request && is_gone(entry)))
        join(cache, entry, member);
    set_undecided(cache, entry, !entry->member.owner && may_change);
}

void member_review_undecided(struct cache *cache)
{
    static const enum kind owners_first[] = {KIND_JOBSET, KIND_BATCH_JOB, KIND_POD, KIND_REQUEST,
                                             KIND_POD_TEMPLATE};
    for (size_t i = 0; i < ARRAY_LEN(owners_first); i++) {
        MAP_EACH(struct entry, entry, &cache->undecided) {
            if (entry->object->kind != owners_first[i])
                continue;
            member_review(cache, entry);
            if (is_gone(entry) && !entry->member.owner) {
                set_undecided(cache, entry, false);
                entry_free(entry);
            }
        }
    }
}

void member_remove(struct cache *cache, struct entry *entry)
{
    const struct entry *job = entry->member.owner;
    if (entry->object->kind == KIND_POD && !entry->member.is_gated &&
        (job ? !entry->member.request : entry->is_undecided))
        return;
    if (job)
        vec_remove(list_for(entry), entry);
    set_undecided(cache, entry, false);
    entry_free(entry);
}

static void forget_all(struct entry *job)
{
    struct owned_objects *owned = edit_owned(job);
    vec_fini(&owned->workers);
    vec_fini(&owned->gated);
    vec_fini(&owned->children);
    vec_fini(&owned->capacity);
    free(owned->jobset_uid);
    free(owned);
    job->owned = &nothing_owned;
}

void member_drop_evidence(struct entry *job)
{
    if (job->owned == &nothing_owned)
        return;
    struct owned_objects *owned = edit_owned(job);
    size_t kept = 0;
    VEC_EACH(struct worker, worker, &owned->workers) {
        if (worker->gone)
            entry_free(&worker->entry);
        else
            owned->workers.at[kept++] = worker;
    }
    owned->workers.len = kept;
    if (!kept && !owned->gated.len && !owned->children.len && !owned->capacity.len)
        forget_all(job);
}

void member_release_all(struct cache *cache, struct entry *job)
{
    member_drop_evidence(job);
    const struct vec *lists[] = {&job->owned->workers, &job->owned->gated, &job->owned->children,
                                 &job->owned->capacity};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        VEC_EACH(struct entry, entry, lists[i]) {
            set_membership(cache, entry, (struct membership){0});
            set_undecided(cache, entry, true);
        }
    }
    VEC_EACH(struct entry, entry, &job->owned->gated) /* they need another job */
        cache->listener.changed(cache->listener.core, entry, entry->object);
    forget_all(job);
}

text_list member_lookalikes(const struct cache *cache, struct arena *arena, const struct entry *job)
{
    text_list uids = {0};
    MAP_EACH(struct entry, entry, &cache->undecided)
        if (entry->object->kind == KIND_POD &&
            str_eq(object_ownership(entry->object)->job_uid, job->object->uid))
            *(const char **)LIST_GROW(arena, uids) = entry->object->uid;
    return uids;
}

void member_fini(struct cache *cache)
{
    MAP_EACH(struct entry, entry, &cache->undecided) {
        set_undecided(cache, entry, false);
        entry_free(entry);
    }
}
