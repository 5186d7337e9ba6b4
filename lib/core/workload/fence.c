#include "core/workload/fence.h"

#include "core/cache/pods.h"
#include "core/fleet/health.h"
#include "core/workload/record.h"
#include "core/workload/restart.h"

#define CATCH_UP_MS (5 * SECOND_MS)
#define LINGER_MS (10 * SECOND_MS) /* for the other containers of a pod that would be kept */

static bool is_over(const struct record *stored, int64_t attempt)
{
    bool in_use = record_is_live(stored) || stored->phase == PHASE_SUCCEEDED;
    return attempt < stored->attempt || (attempt == stored->attempt && !in_use);
}

/* A job that ends for good keeps the pods that decided how, for their logs. */
static bool is_kept(struct step *step, const struct job *job, const struct worker *worker)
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
    return tells &&
           (worker_has_stopped(worker) || !due_or_requeue(step, stored->ending.since_ms + LINGER_MS));
}

/* Whether some worker has certainly stopped, without which the others cannot advance. */
static bool is_broken(const struct cache *cache, const struct job *job)
{
    const struct record *stored = record_stored(job);
    int64_t bound = 0, running = 0, stopped_ms = 0, youngest_ms = 0;
    bool some_never_ran = false;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers) {
        const struct pod *pod = worker->pod;
        if (worker->entry.member.attempt != stored->attempt || !pod->wants_chips)
            continue;
        bound += pod->node != NULL;
        running += pod->phase == POD_RUNNING && !pod->failures.len && !worker_has_stopped(worker);
        some_never_ran |= !pod->node && worker_has_stopped(worker);
        if (pod->node && !cache_entry(cache, KIND_NODE, pod->node))
            return true;
        if (pod->node && (pod->phase >= POD_SUCCEEDED || pod->failures.len))
            stopped_ms = MAX(stopped_ms, pod->finished_ms ? pod->finished_ms : NEVER_MS);
        else if (pod->node && !worker_has_stopped(worker))
            youngest_ms = MAX(youngest_ms, pod->object.created_ms);
    }
    /* A create that lands late may bring the set back, or JobSet one of its Jobs. The first life then proves
     * nothing. */
    if (stopped_ms && stopped_ms >= youngest_ms && running < stored->workers - stored->companions)
        return true;
    /* Beside a full set, a pod that never ran is a straggler and proves nothing. */
    return stored->stage != STAGE_ENDING ||
           (bound < stored->workers - stored->companions && (stored->ready_ms || some_never_ran));
}

/* The pod is removed only once the quarantine is on record, or a new leader could give the slice out. */
static bool quarantine(struct fleet *fleet, struct unit *unit, const struct pod *pod)
{
    health_quarantine(fleet, unit,
                      step_printf(fleet->step, "a pod on %s outstayed its grace period by %s", pod->node,
                                  duration_text(fleet->step->options.stuck_timeout_ms).text));
    if (!unit->published)
        return unit->creation.refused;
    return ((const struct tpu_slice *)unit->published->object)->status.quarantined_until_ms ||
           unit->published->backoff.refused;
}

/* A stale Lease is never enough to fence a host, even with the others stopped by us. And the host is
 * blamed on record first, since a new leader would not find its pod. */
static bool is_crash_blamed_on_cluster(const struct job *job)
{
    if (cause_is_own(record_stored(job)->ending.cause))
        return false;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers)
        if (worker->entry.member.attempt == record_stored(job)->attempt && worker->pod->wants_chips &&
            worker->pod->failures.len && moment_precedes(worker->failed, worker->deleted))
            return true;
    return false;
}

/* When a pod may be removed for its host's silence alone. The host may have come back unseen: a watch that
 * resumes has yet to deliver that, and a list shows only a later time of change. */
static int64_t fence_time_ms(const struct fleet *fleet, const struct pod *pod, const struct host *host,
                             int64_t asked_ms)
{
    int64_t since_ms = MAX(asked_ms, host ? host->not_ready_ms : pod->abandoned_ms);
    if (host && host->node->ready_changed_ms <= fleet->step->now_ms)
        since_ms = MAX(since_ms, host->node->ready_changed_ms);
    return MAX(since_ms + fleet->step->options.fence_timeout_ms, fleet->cache->synced_ms + CATCH_UP_MS);
}

/* A watch that has stalled shows no return either, so the Node is read once the time has come. */
static bool is_silent_too_long(struct fleet *fleet, const struct pod *pod, struct host *host,
                               int64_t asked_ms)
{
    int64_t time_ms = fence_time_ms(fleet, pod, host, asked_ms);
    if (!due_or_requeue(fleet->step, time_ms))
        return false;
    if (!host || host->read_ms >= time_ms)
        return true;
    outbox_add(fleet->outbox, URGENCY_RECOVERY, &host->entry, write_to(&host->entry, WRITE_READ));
    return false;
}

/* What is known of the attempt as a whole. */
enum evidence { EVIDENCE_NONE, EVIDENCE_BROKEN, EVIDENCE_CRASHED };

static bool needs_force(struct fleet *fleet, struct worker *worker, enum evidence evidence)
{
    bool broken = evidence != EVIDENCE_NONE;
    const struct pod *pod = worker->pod;
    struct host *host = cache_entry(fleet->cache, KIND_NODE, pod->node);
    if (!host && (pod->wants_chips || !pod->node))
        return pod->node != NULL;
    /* A host that shuts down still runs, and its workers may be saving. */
    bool silent = host ? !host->node->ready : pod->abandoned_ms != 0;
    silent |= host && health_has_stale_lease(host) && evidence == EVIDENCE_CRASHED;
    bool may_be_saving = host && host->node->shutting_down && !worker_has_stopped(worker);
    if (silent && broken && !may_be_saving)
        return true;
    int64_t deadline_ms = pod->object.deleted_ms, asked_ms = deadline_ms - pod->grace_ms + SECOND_MS;
    if (!deadline_ms)
        return false;
    if (silent && broken)
        return due_or_requeue(fleet->step,
                              MIN(deadline_ms + SECOND_MS, asked_ms + fleet->step->options.host_grace_ms));
    if (silent)
        return is_silent_too_long(fleet, pod, host, asked_ms);
    if (!due_or_requeue(fleet->step, deadline_ms + SECOND_MS + fleet->step->options.stuck_timeout_ms))
        return false;
    /* A watch that has stalled must not cost a sound slice an hour. */
    if (!worker_has_stopped(worker) && !worker->read) {
        outbox_add(fleet->outbox, URGENCY_RECOVERY, &worker->entry, write_to(&worker->entry, WRITE_READ));
        return false;
    }
    return worker_has_stopped(worker) || !host || !host->unit || !pod->wants_chips ||
           quarantine(fleet, host->unit, pod);
}

static void stop_pod(struct fleet *fleet, struct worker *worker, enum evidence evidence)
{
    if (worker->forced || (worker->pod->object.deleted_ms && !worker->pod->grace_ms))
        return;
    struct write write = write_to(&worker->entry, WRITE_DELETE);
    write.force = needs_force(fleet, worker, evidence);
    if (write.force || !entry_is_leaving(&worker->entry))
        outbox_add(fleet->outbox, URGENCY_RECOVERY, &worker->entry, write);
}

static void stop_children(struct drivers *drivers, const struct job *job)
{
    const struct record *stored = record_stored(job);
    /* A create that lands late may bring back the runner that a success has deleted. */
    bool came_back = stored->phase == PHASE_SUCCEEDED && !stored->jobset_uid;
    struct vec children = {0};
    VEC_EACH(struct entry, entry, &job->entry.owned->children)
        if (!entry_is_leaving(entry) && (came_back || is_over(stored, entry->member.attempt)))
            step_push(drivers->step, &children, entry);
    if (children.len)
        job->driver->stop(drivers, DRIVER_JOB(job), &children);
}

/* A pod that has yet to get a host selects a claim that is about to go. */
static void stop_unplaced_pods(struct drivers *drivers, const struct job *job)
{
    VEC_EACH(struct worker, worker, &job->entry.owned->workers)
        if (worker->pod->wants_chips && !worker->pod->node && !worker->pod->source && !worker->gone)
            stop_pod(drivers->fleet, worker, EVIDENCE_NONE);
}

void fence_job(struct drivers *drivers, struct job *job)
{
    const struct workload_driver *driver = job->driver;
    if (job_is_handed_back(job)) {
        stop_unplaced_pods(drivers, job);
        return;
    }

    if (!due_or_requeue(drivers->step, job->keep_pods_until_ms))
        return;

    struct vec to_stop = {0};
    bool evidence_is_safe = true;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers) {
        /* A success keeps its pods, but not one that appeared afterwards. */
        bool stray = record_stored(job)->phase == PHASE_SUCCEEDED && !worker_has_stopped(worker);
        if (worker->gone || !(stray || is_over(record_stored(job), worker->entry.member.attempt)))
            continue;
        if (is_kept(drivers->step, job, worker))
            evidence_is_safe &= !driver->keep_pod || driver->keep_pod(drivers, DRIVER_JOB(job), worker);
        else if (!driver->may_stop_pod || driver->may_stop_pod(drivers, DRIVER_JOB(job), worker))
            step_push(drivers->step, &to_stop, worker);
    }
    /* A create that is still under way would bring the runner back. */
    if (evidence_is_safe && !job->side_backoff.in_flight)
        stop_children(drivers, job);
    if (!to_stop.len)
        return;
    /* Their hosts may no longer be the job's. */
    requeue_next_step(drivers->step);
    enum evidence evidence = !is_broken(drivers->cache, job)   ? EVIDENCE_NONE
                             : is_crash_blamed_on_cluster(job) ? EVIDENCE_CRASHED
                                                               : EVIDENCE_BROKEN;
    VEC_EACH(struct worker, worker, &to_stop)
        stop_pod(drivers->fleet, worker, evidence);
}
