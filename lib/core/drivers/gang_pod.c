/* Runs one pod on a slice of one host. It has one attempt, after which its owner, if any, makes another pod.
 */
#include "core/drivers/gang.h"
#include "core/drivers/surge.h"
#include "core/types/record.h"

static void start(struct drivers *drivers, const struct driver_job *job, const struct launch *launch)
{
    gang_start_source(drivers, job, launch);
}

/* A pod cannot be given a failure, so one that has waited in vain is deleted. */
static void update_source(struct drivers *drivers, const struct driver_job *job)
{
    if (job->spec->status->phase == PHASE_FAILED && gang_source_of(job) && !entry_is_leaving(job->source))
        outbox_add(drivers->outbox, URGENCY_LABELS, job->source, write_to(job->source, WRITE_DELETE));
}

/* A failure of its own is for its Job to count, though other containers still run. */
static bool may_stop_pod(struct drivers *drivers, const struct driver_job *job, struct worker *worker)
{
    const struct record *stored = job->spec->status;
    if (cause_is_own(stored->ending.cause) || stored->ending.cause == CAUSE_RUN_TIME_EXCEEDED)
        return true;
    return stored->phase != PHASE_FAILED && gang_untrack_pod(drivers, job, worker);
}

/* The pod is deleted after a disruption. Judged before that, its job would look as if it could restart, and
 * might preempt for it. */
static bool must_lose_source(const struct driver_job *job)
{
    enum cause cause = job->record->ending.cause;
    return job->source && job->source->member.attempt == job->record->attempt && !cause_is_own(cause) &&
           cause != CAUSE_COMPLETED;
}

const struct workload_driver gang_pod_driver = {
    .kind = KIND_POD,
    .kind_name = "pod",
    .dry_runs = DRY_RUNS_NONE,
    GANG_DRIVER_MEMBERS,
    .start = start,
    .may_stop_pod = may_stop_pod,
    .must_lose_source = must_lose_source,
    .update_source = update_source,
    .awaits_replacement = surge_awaits_replacement,
};
