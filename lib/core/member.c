#include "core/member.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/fleet/fleet.h"
#include "core/job/record.h"
#include "core/names.h"
#include "core/wake.h"

enum { HIGHEST_NUMBER = 999999999 }; /* that fits the claim label */

static void *entry_named(const struct core *core, enum kind kind, const char *namespace, const char *name)
{
    enum { LONGEST_KEY = 63 + 1 + 253 };
    char key[LONGEST_KEY + 1];
    bool fits = name && snprintf(key, sizeof key, "%s/%s", namespace, name) <= LONGEST_KEY;
    return fits ? model_entry(core, kind, key) : NULL;
}

/* The kind of controller that it would have as ours, or KIND_COUNT if it has another. */
static enum kind owner_kind_of(const struct object *object)
{
    const char *kind = object_lineage(object)->owner_kind;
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

static struct membership as_labelled(struct job *job, const struct object *object)
{
    const struct lineage *lineage = object_lineage(object);
    const struct record *stored = record_stored(job);
    bool is_on_record = str_eq(object->uid, stored->jobset_uid);
    return (struct membership){job, is_on_record ? stored->attempt : checked(lineage->attempt),
                               checked(lineage->request), lineage->leads};
}

static bool is_named_for(const struct job *job, const struct object *object)
{
    const struct lineage *lineage = object_lineage(object);
    const char *jobset = object->kind == KIND_JOBSET ? object->name : lineage->jobset;
    if (kind_is_optional(object->kind) || !names_is_jobset_of(&job->spec->object, jobset))
        return false;
    if (object->kind != KIND_POD)
        return object->kind == KIND_JOBSET || names_is_batch_job_of(jobset, object->name);
    return owner_kind_of(object) == KIND_BATCH_JOB ? names_is_batch_job_of(jobset, lineage->owner_name)
                                                   : names_is_pod_of(jobset, object->name);
}

/* Its owner is gone, was left out of a restore, or has yet to come through its own watch. */
static struct membership without_owner(const struct core *core, const struct object *object)
{
    const struct lineage *lineage = object_lineage(object);
    const char *name = str_or(lineage->job_name, object->name);
    struct job *job = entry_named(core, KIND_JOB, object->namespace, name);
    if (!job || !is_named_for(job, object))
        return (struct membership){0};
    const struct record *stored = record_stored(job);
    bool has_labels = str_eq(lineage->job_uid, job->spec->object.uid);
    if ((has_labels && lineage->owner_uid && object->kind != KIND_JOBSET) ||
        str_eq(object->uid, stored->jobset_uid))
        return as_labelled(job, object);
    /* One that has lost its labels and waits for its owner to be seen may be of the present attempt. */
    bool may_be_current = !lineage->job_uid && lineage->owner_uid && record_is_live(stored);
    bool is_left_over = lineage->job_name && !may_be_current && core_is_synced(core);
    return (struct membership){is_left_over ? job : NULL, .attempt = LEFT_OVER};
}

static void note_jobset(struct brood *brood, const char *uid, int64_t attempt)
{
    if (attempt > brood->jobset_attempt) {
        brood->jobset_attempt = attempt;
        str_set(&brood->jobset_uid, uid);
    }
}

void member_note_jobset(struct job *job, const struct child *jobset)
{
    if (str_eq(jobset->lineage.owner_uid, job->spec->object.uid))
        note_jobset(&job->brood, jobset->object.uid, as_labelled(job, &jobset->object).attempt);
}

static void set_undecided(struct core *core, struct entry *entry, bool is_undecided)
{
    if (is_undecided == entry->is_undecided)
        return;
    char key[sizeof "0x" + 2 * sizeof entry];
    snprintf(key, sizeof key, "%p", (void *)entry);
    if (is_undecided)
        map_put(&core->undecided, key, entry);
    else
        map_remove(&core->undecided, key);
    entry->is_undecided = is_undecided;
}

static struct vec *list_for(const struct entry *entry)
{
    struct brood *brood = &entry->member.job->brood;
    enum kind kind = entry->object->kind;
    if (entry->member.request || kind_is_optional(kind))
        return &brood->orders;
    return kind == KIND_POD ? &brood->workers : &brood->children;
}

static bool is_gone(const struct entry *entry)
{
    return entry->object->kind == KIND_POD && ((const struct worker *)entry)->gone;
}

static void join(struct core *core, struct entry *entry, struct membership member)
{
    struct brood *brood = &member.job->brood;
    enum kind kind = entry->object->kind;
    entry->member = member;
    vec_push(list_for(entry), entry);
    brood->latest_attempt = MAX(brood->latest_attempt, member.attempt);
    brood->latest_request = MAX(brood->latest_request, member.request);
    if (kind == KIND_JOBSET)
        note_jobset(brood, entry->object->uid, member.attempt);
    else if (kind == KIND_BATCH_JOB && core->tables[KIND_BATCH_JOB].listed)
        core->pace.answered_ms = UNSET;
    else if (kind == KIND_POD)
        fleet_pod_changed_hands(core, (struct worker *)entry);
    member.job->request.names_checked = false;
    wake_with_news(core, member.job);
}

void member_review(struct core *core, struct entry *entry)
{
    const struct object *object = entry->object;
    const struct lineage *lineage = object_lineage(object);
    if (!lineage || entry->member.job)
        return;
    enum kind kind = owner_kind_of(object);
    struct entry *owner =
        kind == KIND_COUNT ? NULL : entry_named(core, kind, object->namespace, lineage->owner_name);
    struct membership member = {0};
    bool may_change = lineage->job_uid != NULL;
    if (owner && str_eq(owner->object->uid, lineage->owner_uid)) {
        member = kind == KIND_JOB ? as_labelled((struct job *)owner, object) : owner->member;
        member.leads |= lineage->leads;
        may_change |= owner->is_undecided;
    } else if (kind != KIND_COUNT || !lineage->owner_kind) {
        member = without_owner(core, object);
        may_change |= kind != KIND_COUNT || !core_is_synced(core);
    }
    /* A placeholder that has gone is evidence of nothing. */
    if (member.job && !(member.request && is_gone(entry)))
        join(core, entry, member);
    set_undecided(core, entry, !entry->member.job && may_change);
}

void member_review_undecided(struct core *core)
{
    static const enum kind owners_first[] = {KIND_JOBSET, KIND_BATCH_JOB, KIND_POD, KIND_REQUEST,
                                             KIND_POD_TEMPLATE};
    for (size_t i = 0; i < ARRAY_LEN(owners_first); i++) {
        MAP_EACH(struct entry, entry, &core->undecided) {
            if (entry->object->kind != owners_first[i])
                continue;
            member_review(core, entry);
            if (is_gone(entry) && !entry->member.job) {
                set_undecided(core, entry, false);
                entry_free(entry);
            }
        }
    }
}

void member_remove(struct core *core, struct entry *entry)
{
    struct job *job = entry->member.job;
    if (job)
        wake_with_news(core, job);
    if (entry->object->kind == KIND_POD && (job ? !entry->member.request : entry->is_undecided))
        return;
    if (job)
        vec_remove(list_for(entry), entry);
    set_undecided(core, entry, false);
    entry_free(entry);
}

static void forget_all(struct brood *brood)
{
    vec_fini(&brood->workers);
    vec_fini(&brood->children);
    vec_fini(&brood->orders);
    free(brood->jobset_uid);
    *brood = (struct brood){0};
}

void member_tidy(struct brood *brood)
{
    if (brood->in_use)
        return;
    size_t kept = 0;
    VEC_EACH(struct worker, worker, &brood->workers) {
        if (worker->gone)
            entry_free(&worker->entry);
        else
            brood->workers.at[kept++] = worker;
    }
    brood->workers.len = kept;
    if (!kept && !brood->children.len && !brood->orders.len)
        forget_all(brood);
}

void member_dismiss(struct core *core, struct job *job)
{
    struct brood *brood = &job->brood;
    brood->in_use = false;
    member_tidy(brood);
    const struct vec *lists[] = {&brood->workers, &brood->children, &brood->orders};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        VEC_EACH(struct entry, entry, lists[i]) {
            entry->member = (struct membership){0};
            set_undecided(core, entry, true);
            if (entry->object->kind == KIND_POD)
                fleet_pod_changed_hands(core, (struct worker *)entry);
        }
    }
    forget_all(brood);
}

void member_fini(struct core *core)
{
    MAP_EACH(struct entry, entry, &core->undecided) {
        set_undecided(core, entry, false);
        entry_free(entry);
    }
}

text_list member_lookalikes(struct core *core, const struct job *job)
{
    text_list uids = {0};
    MAP_EACH(struct entry, entry, &core->undecided)
        if (entry->object->kind == KIND_POD &&
            str_eq(object_lineage(entry->object)->job_uid, job->spec->object.uid))
            *(const char **)LIST_GROW(core->scratch, uids) = entry->object->uid;
    return uids;
}
