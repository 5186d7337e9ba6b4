#include "gangs.h"

#include <inttypes.h>

#include "core/types/names.h"
#include "groups.h"
#include "namespaces.h"
#include "util/str.h"
#include "world.h"

enum { BATCHING_MS = SECOND_MS, RETRY_MS = 5 * SECOND_MS, POD_BACK_OFF_MS = 10 * SECOND_MS };

static const struct companion *head_of(const struct gang_job *job)
{
    return job->index == job->gang->spec->slices ? job->gang->spec->companions.at : NULL;
}

struct ownership gang_owned_by(const char *kind, const struct stored *owner)
{
    return (struct ownership){
        .owner_kind = kind, .owner_name = owner->object->name, .owner_uid = owner->object->uid};
}

struct source *gang_edit_source(struct world *world, const struct stored *stored, void **draft)
{
    *draft = server_draft(world, stored);
    struct source *source = arena_copy(world->arena, object_source(stored->object), 1, sizeof *source);
    if (stored->object->kind == KIND_POD)
        ((struct pod *)*draft)->source = source;
    else
        ((struct child *)*draft)->source = source;
    return source;
}

static void end_source(struct world *world, struct gang *gang)
{
    void *draft;
    gang_edit_source(world, gang->source, &draft)->has_ended = true;
    server_commit(world, gang->source, draft);
}

static void confirm_suspension(struct world *world, struct stored *stored)
{
    if (!stored->child->is_suspending)
        return;
    struct child *draft = server_draft(world, stored);
    draft->is_suspending = false;
    server_commit(world, stored, draft);
}

static void add_pod(struct world *world, struct gang_job *job, int64_t index)
{
    static const struct source gated = {.gang_name = "of no use", .digest = ""};
    const struct object *owner = job->stored->object;
    const char *name = arena_printf(world->arena, "%s-%" PRId64, owner->name, world->server.version);
    struct pod *pod = server_blank(world, KIND_POD, owner->namespace, name);
    pod->ownership = gang_owned_by("Job", job->stored);
    pod->slice_index = head_of(job) ? 0 : job->index;
    pod->replicated_job = head_of(job) ? "head" : "slice";
    pod->wants_chips = !head_of(job);
    pod->is_tracked = true;
    pod->source = &gated;
    job->is_counted[index] = false;
    job->pods[index] = server_add(world, pod, (struct stored){.owner = job->stored, .gang = job->gang});
}

/* A pod that was deleted and exited with 0 between two looks counts as a success. */
static void count_pod(struct world *world, struct gang_job *job, int64_t index)
{
    const struct stored *pod = job->pods[index];
    if (!pod || job->is_counted[index] || (is_live_pod(pod) && !pod->object->deleted_ms))
        return;
    job->is_counted[index] = true;
    if (!pod->pod->is_tracked)
        return;
    if (pod->pod->phase == POD_SUCCEEDED)
        job->is_complete[index] = true;
    else if (job->stored == job->gang->source) /* its backoffLimit has been raised */
        job->not_before_ms = world->now_ms + POD_BACK_OFF_MS;
    else
        job->is_failing = true;
}

static void report_job(struct world *world, struct gang_job *job, int64_t complete, bool any_live)
{
    const struct source *source = job->stored->child->source;
    bool had_ended = job->has_failed || job->has_succeeded;
    job->has_failed = job->is_failing && !any_live;
    job->has_succeeded = !job->is_failing && complete == job->size;
    if (!source && had_ended != (job->has_failed || job->has_succeeded))
        server_commit(world, job->stored, server_draft(world, job->stored));
    if (source && !source->has_ended &&
        (job->has_succeeded || source->has_completed_indexes != (complete > 0))) {
        void *draft;
        struct source *next = gang_edit_source(world, job->stored, &draft);
        next->has_ended = job->has_succeeded;
        next->has_completed_indexes = complete > 0;
        server_commit(world, job->stored, draft);
    }
}

static void sync_job(struct world *world, void *subject)
{
    struct gang_job *job = subject;
    job->is_syncing = false;
    if (!is_present(job->stored) || job->has_failed || job->has_succeeded)
        return;
    for (int64_t i = 0; i < job->size; i++)
        count_pod(world, job, i);

    const struct child *child = job->stored->child;
    bool stops = job->is_failing || child->suspended || (child->source && child->source->has_ended);
    bool any_live = false;
    int64_t complete = 0;
    for (int64_t i = 0; i < job->size; i++) {
        bool is_active = job->pods[i] && !job->is_counted[i];
        if (is_active && stops) {
            job->is_counted[i] = true;
            server_delete(world, job->pods[i], false);
        } else if (!is_active && !stops && !job->is_complete[i] && world->now_ms >= job->not_before_ms &&
                   namespace_is_open(world, child->object.namespace)) {
            add_pod(world, job, i);
        }
        any_live |= is_live_pod(job->pods[i]);
        complete += job->is_complete[i];
    }
    if (job->not_before_ms > world->now_ms)
        world_after(world, job->not_before_ms - world->now_ms, sync_job, job);
    report_job(world, job, complete, any_live);
    confirm_suspension(world, job->stored);
}

static void open_job(struct world *world, struct gang *gang, int64_t index)
{
    struct gang_job *job = &gang->jobs[index];
    *job = (struct gang_job){gang, index, .size = index < gang->spec->slices ? gang->truth.shape->hosts : 1};
    job->pods = arena_alloc(world->arena, (size_t)job->size, sizeof *job->pods);
    job->is_complete = arena_alloc(world->arena, (size_t)job->size, sizeof(bool));
    job->is_counted = arena_alloc(world->arena, (size_t)job->size, sizeof(bool));
}

/* Returns false if its name is taken. */
static bool create_job(struct world *world, struct gang *gang, int64_t index)
{
    const struct object *jobset = gang->source->object;
    bool is_head = index == gang->spec->slices;
    const char *name = arena_printf(world->arena, "%s-%s-%" PRId64, jobset->name, is_head ? "head" : "slice",
                                    is_head ? 0 : index);
    if (server_find(world, KIND_BATCH_JOB, jobset->namespace, name))
        return false;
    struct child *child = server_blank(world, KIND_BATCH_JOB, jobset->namespace, name);
    child->ownership = gang_owned_by("JobSet", gang->source);
    child->suspended = gang->source->child->suspended;
    open_job(world, gang, index);
    gang->jobs[index].stored = server_add(world, child, (struct stored){.owner = gang->source, .gang = gang});
    gang_notice(world, gang->jobs[index].stored);
    return true;
}

static bool awaits_head(const struct gang *gang, const struct gang_job *job)
{
    const struct gang_job *head = &gang->jobs[gang->job_count - 1];
    return job != head && gang->spec->companions.len && gang->spec->companions.at->start_first &&
           !(is_present(head->stored) && is_present(head->pods[0]) && head->pods[0]->pod->ready);
}

/* Failures come before success, and with our rule each restarts the set. */
static void sync_jobset(struct world *world, void *subject)
{
    struct gang *gang = subject;
    gang->is_syncing = false;
    if (gang->source->gone || !namespace_is_open(world, gang->source->object->namespace))
        return;
    bool is_led = gang->spec->companions.len && gang->spec->companions.at->leader;
    bool has_ended = gang->source->child->source->has_ended, any_failed = false, all_succeeded = true;
    for (struct gang_job *job = gang->jobs; job < gang->jobs + gang->job_count; job++) {
        any_failed |= is_present(job->stored) && job->has_failed;
        all_succeeded &= is_led != (head_of(job) != NULL) || (is_present(job->stored) && job->has_succeeded);
    }
    if (!has_ended && !any_failed && all_succeeded) {
        end_source(world, gang);
        return;
    }
    for (struct gang_job *job = gang->jobs; job < gang->jobs + gang->job_count; job++) {
        bool is_active = is_present(job->stored) && !job->has_failed && !job->has_succeeded;
        if (has_ended ? is_active : any_failed && is_present(job->stored)) {
            server_delete(world, job->stored, false);
        } else if (!has_ended && !any_failed && !is_present(job->stored) && !awaits_head(gang, job)) {
            if (!create_job(world, gang, job->index))
                world_after(world, RETRY_MS, sync_jobset, gang);
        } else if (is_active && job->stored->child->suspended != gang->source->child->suspended) {
            struct child *draft = server_draft(world, job->stored);
            draft->suspended = draft->is_suspending = !draft->suspended;
            server_commit(world, job->stored, draft);
        }
    }
    if (!has_ended && !any_failed)
        confirm_suspension(world, gang->source);
}

void gang_notice(struct world *world, struct stored *stored)
{
    struct gang *gang = stored->gang;
    if (gang->owner)
        groups_notice(world, gang->owner);
    for (struct gang_job *job = gang->jobs; job < gang->jobs + gang->job_count; job++) {
        if (job->is_syncing || !job->stored || (job->stored != stored && job->stored != stored->owner))
            continue;
        job->is_syncing = true;
        world_after(world, (job->stored == stored ? 0 : BATCHING_MS) + world_latency(world), sync_job, job);
    }
    if (gang->source && gang->source->object->kind == KIND_JOBSET && !gang->is_syncing) {
        gang->is_syncing = true;
        world_after(world, world_latency(world), sync_jobset, gang);
    }
}

static void strike(struct world *world, struct job *job, const struct stored *stored)
{
    job->edited_ms = world->now_ms;
    VEC_EACH(struct run, run, &job->runs) {
        run->struck |= run == latest_run(job);
        VEC_EACH(struct worker, worker, &run->workers)
            worker->struck |= stored == stored->gang->source || worker->batch_job == stored;
    }
}

void gang_note_struck(struct world *world, const struct stored *stored)
{
    VEC_EACH(struct job, job, &world->jobs)
        if (job->gang && (job->gang == stored->gang
                              ? job == job->gang->job || job->gang->owner
                              : job->gang->source == stored || (stored->object->kind == KIND_STATEFUL_SET &&
                                                                job->gang->source == stored->owner)))
            strike(world, job, stored);
}

static role_list roles_of(struct world *world, enum kind kind, const struct tpu_job *spec, int64_t hosts)
{
    role_list roles = {0};
    int64_t tries = spec->max_restarts + 1;
    if (kind != KIND_POD)
        APPEND(world, struct role, roles) =
            (struct role){kind == KIND_JOBSET ? "slice" : NULL, spec->slices, hosts, true, .tries = tries};
    LIST_EACH(struct companion, head, spec->companions)
        APPEND(world, struct role, roles) = (struct role){"head", 1, 1, false, head->leader, .tries = tries};
    return roles;
}

void gang_submit(struct world *world, enum kind kind, const struct tpu_job *spec, struct job truth)
{
    struct gang *gang = NEW(world, struct gang);
    *gang = (struct gang){.spec = spec, .truth = truth};
    gang->truth.gang = gang;
    gang->job_count = kind == KIND_POD ? 0 : (size_t)spec->slices + spec->companions.len;
    gang->jobs = arena_alloc(world->arena, gang->job_count, sizeof *gang->jobs);
    for (size_t i = 0; i < gang->job_count; i++)
        open_job(world, gang, (int64_t)i);

    struct source *source = NEW(world, struct source);
    *source = (struct source){.gang_name = names_gang(world->arena, kind, spec->object.name),
                              .digest = "0",
                              .queue = spec->queue,
                              .roles = roles_of(world, kind, spec, truth.shape->hosts),
                              .is_held = kind != KIND_POD};
    void *blank = server_blank(world, kind, spec->object.namespace, spec->object.name);
    if (kind == KIND_POD) {
        ((struct pod *)blank)->source = source;
        ((struct pod *)blank)->wants_chips = true;
    } else {
        ((struct child *)blank)->source = source;
        ((struct child *)blank)->suspended = true;
    }
    vec_push(&world->gangs, gang);
    gang->source = server_add(world, blank, (struct stored){.gang = gang});
    if (kind == KIND_BATCH_JOB)
        gang->jobs->stored = gang->source;
    gang_notice(world, gang->source);
}
