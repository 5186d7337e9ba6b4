#include "core/job/fence.h"

#include "core/fleet/health.h"
#include "core/job/record.h"
#include "core/job/restart.h"
#include "core/job/verify.h"
#include "core/outbox.h"

#define LINGER_MS (10 * SECOND_MS) /* for the other containers of a pod that would be kept */

static bool is_over(const struct record *stored, int64_t attempt)
{
    bool in_use = record_is_live(stored) || stored->phase == PHASE_SUCCEEDED;
    return attempt < stored->attempt || (attempt == stored->attempt && !in_use);
}

/* A job that ends for good keeps the pods that decided how, for their logs. */
static bool is_kept(struct core *core, const struct job *job, const struct worker *worker)
{
    const struct record *stored = record_stored(job);
    if (entry_is_leaving(&worker->entry) || worker->entry.member.attempt != stored->attempt ||
        job_is_departing(job))
        return false;
    if (stored->stage != STAGE_ENDING)
        return stored->phase == PHASE_FAILED && worker->failed.sequence && worker_has_stopped(worker);
    bool tells = stored->ending.cause == CAUSE_COMPLETED
                     ? worker->succeeded.sequence
                     : worker->failed.sequence && restart_is_last(job->spec, stored);
    return tells && (worker_has_stopped(worker) || !core_due(core, stored->ending.since_ms + LINGER_MS));
}

/* Returns whether the pod would survive its Job's deletion, as far as we can see to that. */
static bool adopt(struct core *core, const struct job *job, struct worker *worker)
{
    if (worker->adopted || worker->entry.gate.refused || !str_eq(worker->pod->lineage.owner_kind, "Job"))
        return true;
    struct write write = write_to(&worker->entry, WRITE_KEEP_POD);
    write.owner = job->spec;
    outbox_add(core, URGENCY_RECOVERY, &worker->entry, write);
    return false;
}

/* Whether some worker has certainly stopped, without which the others cannot advance. */
static bool is_broken(const struct core *core, const struct job *job)
{
    const struct record *stored = record_stored(job);
    int64_t bound = 0, stopped_ms = 0, youngest_ms = 0;
    bool some_never_ran = false;
    VEC_EACH(struct worker, worker, &job->brood.workers) {
        const struct pod *pod = worker->pod;
        if (worker->entry.member.attempt != stored->attempt || !pod->wants_chips)
            continue;
        bound += pod->node != NULL;
        some_never_ran |= !pod->node && worker_has_stopped(worker);
        if (pod->node && !model_entry(core, KIND_NODE, pod->node))
            return true;
        if (pod->node && (pod->phase >= POD_SUCCEEDED || pod->failures.len))
            stopped_ms = MAX(stopped_ms, pod->finished_ms ? pod->finished_ms : NEVER_MS);
        else if (pod->node && !worker_has_stopped(worker))
            youngest_ms = MAX(youngest_ms, pod->object.created_ms);
    }
    /* A create that lands late may bring the whole set back, and then its first life proves nothing. */
    if (stopped_ms && stopped_ms >= youngest_ms)
        return true;
    /* Beside a full set, a pod that never ran is a straggler and proves nothing. */
    return stored->stage != STAGE_ENDING ||
           (bound < stored->workers - stored->companions && (stored->ready_ms || some_never_ran));
}

/* The pod is removed only once the quarantine is on record, or a new leader could give the slice out. */
static bool quarantine(struct core *core, struct slice *slice, const struct pod *pod)
{
    health_quarantine(core, slice,
                      say(core, "a pod on %s outstayed its grace period by %s", pod->node,
                          duration_text(core->options.stuck_timeout_ms).text));
    if (!slice->published)
        return slice->creation.refused;
    return ((const struct tpu_slice *)slice->published->object)->status.quarantined_until_ms ||
           slice->published->gate.refused;
}

static bool needs_force(struct core *core, struct worker *worker, bool broken)
{
    const struct pod *pod = worker->pod;
    const struct host *host = model_entry(core, KIND_NODE, pod->node);
    if (!host && (pod->wants_chips || !pod->node))
        return pod->node != NULL;
    /* A host that shuts down still runs, and its workers may be saving. */
    bool silent = host ? !host->node->ready : pod->abandoned_ms != 0;
    bool saving = host && host->node->shutting_down && !worker_has_stopped(worker);
    if (silent && broken && !saving)
        return true;
    int64_t deadline_ms = pod->object.deleted_ms, asked_ms = deadline_ms - pod->grace_ms + SECOND_MS;
    if (!deadline_ms)
        return false;
    if (silent && broken)
        return core_due(core, MIN(deadline_ms + SECOND_MS, asked_ms + core->options.host_grace_ms));
    if (silent)
        return core_due(core, MAX(asked_ms, host ? host->not_ready_ms : pod->abandoned_ms) +
                                  core->options.fence_timeout_ms);
    if (!core_due(core, deadline_ms + SECOND_MS + core->options.stuck_timeout_ms))
        return false;
    /* A watch that has stalled must not cost a sound slice an hour. */
    if (!worker_has_stopped(worker) && !worker->read) {
        outbox_add(core, URGENCY_RECOVERY, &worker->entry, write_to(&worker->entry, WRITE_READ));
        return false;
    }
    return worker_has_stopped(worker) || !host || !host->slice || !pod->wants_chips ||
           quarantine(core, host->slice, pod);
}

static void stop_pod(struct core *core, struct worker *worker, bool broken)
{
    if (worker->forced || (worker->pod->object.deleted_ms && !worker->pod->grace_ms))
        return;
    struct write write = write_to(&worker->entry, WRITE_DELETE);
    write.force = needs_force(core, worker, broken);
    if (write.force || !entry_is_leaving(&worker->entry))
        outbox_add(core, URGENCY_RECOVERY, &worker->entry, write);
}

/* Returns whether all of that kind are on their way out. */
static bool delete_children(struct core *core, const struct job *job, enum kind kind)
{
    const struct record *stored = record_stored(job);
    bool done = true;
    VEC_EACH(struct entry, entry, &job->brood.children) {
        /* A create that lands late may bring back the JobSet that a success has deleted. */
        bool came_back = stored->phase == PHASE_SUCCEEDED && !stored->jobset_uid;
        if (entry->object->kind != kind || entry_is_leaving(entry) ||
            !(came_back || is_over(stored, entry->member.attempt)))
            continue;
        outbox_add(core, URGENCY_RECOVERY, entry, write_to(entry, WRITE_DELETE));
        done = false;
    }
    return done;
}

void fence_job(struct core *core, struct job *job)
{
    struct vec doomed = {0};
    bool evidence_is_safe = true;
    VEC_EACH(struct worker, worker, &job->brood.workers) {
        /* A success keeps its pods, but not one that appeared afterwards. */
        bool stray = record_stored(job)->phase == PHASE_SUCCEEDED && !worker_has_stopped(worker);
        if (worker->gone || !(stray || is_over(record_stored(job), worker->entry.member.attempt)))
            continue;
        if (is_kept(core, job, worker))
            evidence_is_safe &= adopt(core, job, worker);
        else
            keep(core, &doomed, worker);
    }
    /* A JobSet would make its Jobs again, and a create that is still under way the JobSet. */
    if (evidence_is_safe && !job->errand.busy && delete_children(core, job, KIND_JOBSET))
        delete_children(core, job, KIND_BATCH_JOB);
    if (!doomed.len)
        return;
    /* Their hosts may no longer be the job's. */
    core_stay_awake(core);
    bool broken = is_broken(core, job);
    VEC_EACH(struct worker, worker, &doomed)
        stop_pod(core, worker, broken);
}
