#include "core/drivers/gang.h"

#include "core/types/record.h"
#include "util/str.h"

/* For a source's controller to find a success by itself, which keeps the pods that have finished. */
#define OWN_SUCCESS_MS (5 * SECOND_MS)
#define SUSPENSION_WAIT_MS (10 * SECOND_MS) /* a controller that keeps failing never confirms one */

static bool is_suspended(const struct entry *source)
{
    return source->object->kind != KIND_POD && ((const struct child *)source->object)->suspended;
}

void gang_read_request(const struct tpu_job *spec, const struct entry *source, struct request *request)
{
    jobset_driver.read_request(spec, NULL, request);
    request->has_fixed_size = true;
    request->is_server = spec->workload->group || (spec->workload->kind == KIND_POD && source &&
                                                   ((const struct pod *)source->object)->restarts_always);
    request->suspend |= source && is_suspended(source) && !object_source(source->object)->is_held;
}

const char *gang_runner_name(struct arena *arena, const struct tpu_job *spec, int64_t hosts_per_slice)
{
    (void)hosts_per_slice;
    return arena_strdup(arena, spec->workload->name);
}

struct pod_counts gang_count_pods(const struct driver_job *job, int64_t slices)
{
    const struct source *source = gang_source_of(job);
    struct pod_counts counts = {.all = shape_hosts(&job->request->shape) * slices};
    if (!source)
        return counts;
    LIST_EACH(struct role, role, source->roles) {
        counts.companions += role->has_chips ? 0 : role->jobs * role->pods;
        if (role->leads)
            counts.leaders = source->any_job_decides ? role->pods : counts.leaders + role->jobs * role->pods;
    }
    counts.all += counts.companions;
    return counts;
}

struct runner_state gang_observe(const struct driver_job *job)
{
    const struct source *source = gang_source_of(job);
    return (struct runner_state){.object = job->source ? job->source->object : NULL,
                                 .has_ended = source && source->has_ended,
                                 .has_begun = true};
}

bool gang_pod_is_gated(const struct driver_job *job, const struct worker *worker)
{
    return worker->pod->source && worker->entry.member.attempt == job->record->attempt && !worker->gone &&
           !entry_is_leaving(&worker->entry);
}

bool gang_has_gated_pod(const struct driver_job *job, const struct object *runner)
{
    (void)runner;
    VEC_EACH(struct worker, worker, &job->owned->workers)
        if (job->record->ready_ms && gang_pod_is_gated(job, worker))
            return true;
    return false;
}

struct dry_run_sample gang_find_missing(struct drivers *drivers, const struct driver_job *job)
{
    (void)drivers;
    (void)job;
    return (struct dry_run_sample){.kind = KIND_POD};
}

bool gang_has_succeeded(const struct driver_job *job)
{
    const struct record *stored = job->spec->status;
    return stored->phase == PHASE_SUCCEEDED || stored->ending.cause == CAUSE_COMPLETED;
}

void gang_write(struct drivers *drivers, enum urgency urgency, struct entry *target, enum write_type type,
                struct source_write details)
{
    struct write write = write_to(target, type);
    details.object = target->object;
    write.source = arena_copy(drivers->step->scratch, &details, 1, sizeof details);
    outbox_add(drivers->outbox, urgency, target, write);
}

bool gang_awaits_suspension(struct drivers *drivers, const struct driver_job *job, const struct child *child)
{
    if (!gang_source_of(job)->is_held || !is_suspended(job->source) ||
        (child->suspended && !child->is_suspending) ||
        due_or_requeue(drivers->step, job->record->since_ms + SUSPENSION_WAIT_MS))
        return false;
    requeue_next_step(drivers->step);
    return true;
}

bool gang_start_source(struct drivers *drivers, const struct driver_job *job, const struct launch *launch)
{
    /* A suspension that was meant for an earlier attempt may land late. */
    const struct source *source = gang_source_of(job);
    if (job->owned->jobset_attempt == launch->attempt && !(source && source->is_held))
        return true;
    if (source && !gang_awaits_suspension(drivers, job, (const struct child *)job->source->object))
        gang_write(drivers, record_urgency(job->record), job->source, WRITE_START,
                   (struct source_write){.launch = launch});
    return false;
}

int64_t gang_slice_by_role(const struct driver_job *job, const struct pod *pod)
{
    const struct role *role = source_role(gang_source_of(job), pod->replicated_job);
    return role ? role->first_slice + (role->jobs > 1 ? pod->slice_index : 0) : UNSET;
}

/* All hosts of an attempt carry one claim, so the pool or the Slice tells its slices apart. */
void gang_start_pod(struct drivers *drivers, const struct driver_job *job, const struct launch *launch,
                    struct worker *worker, int64_t slice)
{
    bool needs_slice = worker->pod->wants_chips && launch->hosts > 1;
    struct source_write details = {.launch = launch, .leads = worker->entry.member.leads};
    LIST_EACH(struct holding, holding, job->record->slices) {
        if (needs_slice && holding->index == slice) {
            details.pool = holding->gke_slice ? NULL : holding->pool;
            details.gke_slice = holding->gke_slice;
        }
    }
    if (details.pool || details.gke_slice || !needs_slice)
        gang_write(drivers, record_urgency(job->record), &worker->entry, WRITE_START, details);
}

void gang_start_pods(struct drivers *drivers, const struct driver_job *job, const struct launch *launch)
{
    VEC_EACH(struct worker, worker, &job->owned->workers)
        if (gang_pod_is_gated(job, worker))
            gang_start_pod(drivers, job, launch, worker, gang_slice_by_role(job, worker->pod));
}

/* A Job counts a deleted pod as failed, and one that exits with 0 on SIGTERM as succeeded. */
bool gang_untrack_pod(struct drivers *drivers, const struct driver_job *job, struct worker *worker)
{
    if (gang_has_succeeded(job))
        return false;
    if (!worker->pod->is_tracked || worker->entry.backoff.refused)
        return true;
    gang_write(drivers, URGENCY_RECOVERY, &worker->entry, WRITE_UNTRACK, (struct source_write){0});
    return false;
}

static void end_source(struct drivers *drivers, const struct driver_job *job, struct source_write ending)
{
    ending.reason = arena_strdup(drivers->step->scratch, ending.reason);
    ending.message = arena_strdup(drivers->step->scratch, ending.message);
    gang_write(drivers, URGENCY_START, job->source, WRITE_END, ending);
}

bool gang_needs_suspension(const struct driver_job *job)
{
    const struct record *stored = job->spec->status;
    const struct source *source = gang_source_of(job);
    enum cause cause = stored->ending.cause;
    bool will_wait = stored->stage == STAGE_IDLE || (cause_is_deliberate(cause) && cause != CAUSE_REQUESTED);
    return source && !source->has_ended && !entry_is_leaving(job->source) && !is_suspended(job->source) &&
           will_wait && !record_is_finished(stored) && !record_is_live(job->record);
}

void gang_update_source(struct drivers *drivers, const struct driver_job *job)
{
    const struct record *stored = job->spec->status;
    const struct source *source = gang_source_of(job);
    if (!source || source->has_ended || entry_is_leaving(job->source))
        return;

    const struct condition *failed = condition_find(stored->conditions, FAILED);
    enum cause cause = stored->ending.cause;
    if (stored->phase == PHASE_FAILED && failed) {
        end_source(drivers, job, (struct source_write){.reason = failed->reason, .message = failed->message});
    } else if (gang_has_succeeded(job)) {
        /* JobSet restarts the set if a worker fails once its leader has left, and a Job may miss a success.
         */
        int64_t since_ms = cause ? stored->ending.since_ms : stored->since_ms;
        if (due_or_requeue(drivers->step, since_ms + OWN_SUCCESS_MS))
            end_source(drivers, job,
                       (struct source_write){.succeeded = true,
                                             .reason = job->source->object->kind == KIND_JOBSET
                                                           ? "AllJobsCompleted"
                                                           : "CompletionsReached",
                                             .message = "the pods that decide success have succeeded"});
    } else if (gang_needs_suspension(job)) {
        gang_write(drivers, record_urgency(stored), job->source, WRITE_SUSPEND, (struct source_write){0});
    }
}
