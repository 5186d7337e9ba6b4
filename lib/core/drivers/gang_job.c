/* Runs a user's Job on a slice of several hosts. Each attempt has pods of its own: we delete them unseen by
 * the Job, which makes them again. */
#include "core/drivers/gang.h"
#include "core/types/record.h"

/* The Job makes no pod for an index that succeeded in an earlier attempt. */
static bool forget_indexes(struct drivers *drivers, const struct driver_job *job)
{
    const struct source *source = gang_source_of(job);
    if (!source || !source->has_completed_indexes || source->has_ended)
        return true;
    gang_write(drivers, record_urgency(job->record), job->source, WRITE_RESET_INDEXES,
               (struct source_write){0});
    return false;
}

/* A gated pod may outlast the ending in which it was untracked. The Job would not count its success. Returns
 * whether there is none. */
static bool replace_untracked_pods(struct drivers *drivers, const struct driver_job *job)
{
    bool has_none = true;
    VEC_EACH(struct worker, worker, &job->owned->workers) {
        if (!gang_pod_is_gated(job, worker) || worker->pod->is_tracked)
            continue;
        outbox_add(drivers->outbox, record_urgency(job->record), &worker->entry,
                   write_to(&worker->entry, WRITE_DELETE));
        has_none = false;
    }
    return has_none;
}

static void start(struct drivers *drivers, const struct driver_job *job, const struct launch *launch)
{
    bool is_new = job->owned->jobset_attempt != launch->attempt;
    if ((!is_new || forget_indexes(drivers, job)) && gang_start_source(drivers, job, launch) &&
        !job->record->ready_ms && replace_untracked_pods(drivers, job))
        gang_start_pods(drivers, job, launch);
}

/* The Job controller may have counted such an index late. */
static void repair(struct drivers *drivers, const struct driver_job *job)
{
    VEC_EACH(struct worker, worker, &job->owned->workers)
        if (worker->entry.member.attempt == job->record->attempt && worker->succeeded.sequence)
            return;
    if (job->record->finished.pods == 0)
        forget_indexes(drivers, job);
}

const struct workload_driver gang_job_driver = {
    .kind = KIND_BATCH_JOB,
    .kind_name = "Job",
    .dry_runs = DRY_RUNS_PODS,
    GANG_DRIVER_MEMBERS,
    .repair = repair,
    .start = start,
    .may_stop_pod = gang_untrack_pod,
    .update_source = gang_update_source,
};
