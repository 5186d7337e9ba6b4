/* Runs a user's JobSet. Each attempt has Jobs of its own: we delete them, and JobSet makes them again. */
#include <inttypes.h>

#include "core/drivers/gang.h"
#include "core/drivers/stuck_jobs.h"
#include "core/types/record.h"
#include "util/str.h"

/* NULL unless that Job exists and has yet to be started for an attempt. */
static struct entry *new_job(struct drivers *drivers, const struct driver_job *job, const struct role *role,
                             int64_t index)
{
    const struct object *jobset = job->source->object;
    const char *name = step_printf(drivers->step, "%s-%s-%" PRId64, jobset->name, role->name, index);
    struct entry *entry = cache_entry_named(drivers->cache, KIND_BATCH_JOB, jobset->namespace, name);
    return entry && !entry->member.owner && !entry_is_leaving(entry) &&
                   str_eq(object_ownership(entry->object)->owner_uid, jobset->uid)
               ? entry
               : NULL;
}

static bool jobs_await_suspension(struct drivers *drivers, const struct driver_job *job)
{
    LIST_EACH(struct role, role, gang_source_of(job)->roles) {
        for (int64_t index = 0; index < role->jobs; index++) {
            const struct entry *entry = new_job(drivers, job, role, index);
            if (entry && gang_awaits_suspension(drivers, job, (const struct child *)entry->object))
                return true;
        }
    }
    return false;
}

static void start(struct drivers *drivers, const struct driver_job *job, const struct launch *launch)
{
    if ((gang_source_of(job)->is_held && jobs_await_suspension(drivers, job)) ||
        !gang_start_source(drivers, job, launch) || job->record->ready_ms)
        return;
    LIST_EACH(struct role, role, gang_source_of(job)->roles) {
        for (int64_t index = 0; index < role->jobs; index++) {
            struct entry *entry = new_job(drivers, job, role, index);
            /* JobSet resumes a Job with an update, with which an earlier patch would conflict. */
            if (entry && !((const struct child *)entry->object)->suspended)
                gang_write(drivers, record_urgency(job->record), entry, WRITE_START,
                           (struct source_write){.launch = launch, .leads = role->leads});
        }
    }
    gang_start_pods(drivers, job, launch);
}

/* A JobSet that completes deletes the Jobs that still run, and keeps the others. */
static bool is_left_to_jobset(const struct driver_job *job, const struct entry *entry)
{
    return job->source && gang_has_succeeded(job) && entry->member.attempt == job->spec->status->attempt;
}

static void stop(struct drivers *drivers, const struct driver_job *job, const struct vec *children)
{
    /* Suspended first, it makes them again without pods. That is not worth waiting for a second try. */
    if (job->record->ending.cause == CAUSE_PREEMPTED && gang_needs_suspension(job) &&
        !job->source->backoff.failures && !job->source->backoff.awaits_watch)
        return;
    VEC_EACH(struct entry, entry, children)
        if (!is_left_to_jobset(job, entry))
            outbox_add(drivers->outbox, URGENCY_RECOVERY, entry, write_to(entry, WRITE_DELETE));
}

static bool keep_pod(struct drivers *drivers, const struct driver_job *job, struct worker *worker)
{
    return is_left_to_jobset(job, &worker->entry) || jobset_keep_pod(drivers, job, worker);
}

/* Its Job goes first, or pods that exit with 0 on SIGTERM would complete it. */
static bool may_stop_pod(struct drivers *drivers, const struct driver_job *job, struct worker *worker)
{
    (void)drivers;
    if (is_left_to_jobset(job, &worker->entry))
        return gang_source_of(job)->has_ended && !worker_has_stopped(worker);
    VEC_EACH(struct entry, entry, &job->owned->children)
        if (!entry_is_leaving(entry) && str_eq(entry->object->uid, worker->pod->ownership.owner_uid))
            return false;
    return true;
}

const struct workload_driver gang_jobset_driver = {
    .kind = KIND_JOBSET,
    .kind_name = "JobSet",
    .dry_runs = DRY_RUNS_PODS,
    GANG_DRIVER_MEMBERS,
    .repair = stuck_jobs_repair,
    .keep_pod = keep_pod,
    .stop = stop,
    .start = start,
    .may_stop_pod = may_stop_pod,
    .update_source = gang_update_source,
};
