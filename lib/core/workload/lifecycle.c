#include "core/workload/lifecycle.h"

#include <inttypes.h>

#include "core/cache/pods.h"
#include "core/workload/attempt.h"
#include "core/workload/blame.h"
#include "core/workload/dry_run.h"
#include "core/workload/formation.h"
#include "core/workload/log_jobs.h"
#include "core/workload/move.h"
#include "core/workload/node_leases.h"
#include "core/workload/occupancy.h"
#include "core/workload/pod_summary.h"
#include "core/workload/progress.h"
#include "core/workload/queue_limits.h"
#include "core/workload/record.h"
#include "core/workload/restart.h"
#include "core/workload/resume.h"
#include "core/workload/unplaced.h"
#include "core/workload/verify.h"
#include "util/str.h"

#define HOLD_BACK_MS (2 * SECOND_MS)
#define EVIDENCE_WAIT_MS (5 * SECOND_MS) /* for pods to show why their JobSet failed */

static struct ending because(enum cause cause, const char *message)
{
    return (struct ending){.cause = cause, .message = message};
}

static const char *describe_preemption(struct step *step, const struct job *job)
{
    const struct job *evictor = job->evictor;
    const char *how = job->evictor_leaves ? step_printf(step, "shrunk to %" PRId64 " slice%s for",
                                                        job->evictor_leaves, PLURAL(job->evictor_leaves))
                                          : "preempted by";
    const char *who = step_printf(step, "%s %s, of priority %" PRId64, how, job_name_for(step, evictor, job),
                                  evictor->record->priority);
    if (job->record->borrowed_until_ms && job->record->borrowed_until_ms <= step->now_ms)
        return step_printf(step, "%s, because it outstayed the gap into which it was backfilled", who);
    if (evictor->queue != job->queue)
        return step_printf(step, "%s, to take back quota that queue %s had borrowed", who,
                           job->record->queue);
    return who;
}

/* Reasons to stop that owe nothing to how the attempt is doing. */
static struct ending outside_reason_to_stop(struct workloads *workloads, struct job *job)
{
    struct fleet *fleet = workloads->fleet;
    const struct record *record = job->record;
    if (job->is_scaled_down)
        return because(CAUSE_REQUESTED, "its owner has been scaled down");
    if (job_is_departing(job))
        return because(CAUSE_REQUESTED, "the job is being deleted");
    if (job->request.suspend)
        return because(CAUSE_SUSPENDED, "spec.suspend is true");
    if (job->request.max_run_ms && due_or_requeue(fleet->step, record->since_ms + job_time_left_ms(job)))
        return because(CAUSE_RUN_TIME_EXCEEDED, step_printf(fleet->step, "it has used up %s",
                                                            queue_limits_describe(fleet->step, job)));
    if (job->evictor)
        return (struct ending){.cause = CAUSE_PREEMPTED,
                               .message = describe_preemption(fleet->step, job),
                               .shrinks = job->evictor_leaves > 0};
    if (restart_queue_drains(job))
        return because(CAUSE_PREEMPTED,
                       step_printf(fleet->step, "queue %s is being drained: its stopPolicy is HoldAndDrain%s",
                                   record->queue,
                                   hold_text(fleet->step->scratch, &job->queue->spec->stop_terms)));
    if (job->overlapped)
        return because(CAUSE_UNPLACED, "another job has the better claim to one of its slices");
    if (resume_is_requested(job))
        return because(CAUSE_REQUESTED, job->spec->rolls_back ? "it is rolled back, as spec.rollback asks"
                                                              : "spec.restartRequest has changed");
    const char *move = move_reason(workloads, job);
    return move ? because(CAUSE_MAINTENANCE, move) : (struct ending){0};
}

static const char *describe_start(struct step *step, const struct job *job, const struct pod_summary *seen)
{
    const struct pod *unready = seen->unready ? seen->unready->pod : NULL;
    const struct record *record = job->record;
    const char *companions =
        record->companions
            ? step_printf(step, " and %" PRId64 " of %" PRId64 " companion pods",
                          MIN(seen->ready - seen->ready_workers, record->companions), record->companions)
            : "";
    const char *count = step_printf(step, "%" PRId64 " of %" PRId64 " workers%s are ready",
                                    seen->ready_workers, record->workers - record->companions, companions);
    if (unready)
        return step_printf(step, "%s; %s: %s", count, blame_pod_text(step, unready),
                           str_or(unready->obstacle, unready->node ? "not ready yet" : "not scheduled yet"));
    return step_printf(step, "%s; %" PRId64 " of their pods exist", count, seen->pods);
}

/* A slice that is no longer fit, and where pods are still missing, or NULL. */
static const struct unit *unreachable_unit(struct fleet *fleet, const struct job *job)
{
    LIST_EACH(struct holding, holding, job->record->slices) {
        const struct unit *unit = fleet_unit(fleet, holding->name);
        if (unplaced_lacks_workers(job, unit) && !unit->summary.silent && !restart_can_keep(fleet, job, unit))
            return unit;
    }
    return NULL;
}

static struct ending failure_to_start(struct drivers *drivers, struct job *job,
                                      const struct pod_summary *seen)
{
    const struct record *record = job->record;
    /* Workers are not even created until a companion that starts first is ready. */
    const struct pod *unready = seen->unready ? seen->unready->pod : NULL;
    bool placed =
        seen->bound >= record->workers || (seen->bound == seen->pods && unready && !unready->wants_chips);
    /* A gang's pods stay gated while nobody leads. */
    int64_t since_ms = job->source ? MAX(record->jobset_ms, drivers->cache->synced_ms) : record->jobset_ms;
    if (due_or_requeue(drivers->step, since_ms + job->spec->start_timeout_ms)) {
        unplaced_note(drivers->fleet, job);
        return because(placed ? CAUSE_START_TIMEOUT : CAUSE_UNPLACED,
                       step_printf(drivers->step, "after %s, %s",
                                   duration_text(job->spec->start_timeout_ms).text,
                                   describe_start(drivers->step, job, seen)));
    }
    const char *refusal = seen->pods < record->workers ? dry_run_probe(drivers, job, seen->pods) : NULL;
    if (refusal)
        return because(CAUSE_UNPLACED, refusal);
    /* Only a pod that is seen to wait shows that the watch of pods has caught up with this attempt. */
    const struct unit *unit =
        !placed && seen->bound < seen->pods &&
                due_or_requeue(drivers->step, record->jobset_ms + drivers->step->options.host_grace_ms)
            ? unreachable_unit(drivers->fleet, job)
            : NULL;
    if (unit)
        return because(CAUSE_UNPLACED,
                       step_printf(drivers->step, "workers cannot be placed on slice %s: %s", unit->name,
                                   occupancy_foreign_pod(unit, job)
                                       ? "a pod that is not theirs has taken chips"
                                       : str_or(unit->summary.flaw, "it no longer fits them")));
    return (struct ending){0};
}

static struct ending runner_loss(struct workloads *workloads, struct job *job, const struct pod_summary *seen)
{
    struct runner_state state = job->driver->observe(DRIVER_JOB(job));
    const struct object *runner = state.object;
    if (runner ? runner->deleted_ms != 0 : verify_runner_is_known(workloads->outbox, job))
        return because(CAUSE_EVICTED, step_printf(workloads->step, "%s %s was deleted",
                                                  job->driver->kind_name, job->record->jobset_name));
    if (job->record->ready_ms && seen->pods < job->record->workers)
        return because(CAUSE_EVICTED,
                       step_printf(workloads->step, "%" PRId64 " of its %" PRId64 " pods were deleted",
                                   job->record->workers - seen->pods, job->record->workers));
    if (runner && job->driver->has_replaced_pod(DRIVER_JOB(job), runner))
        return because(CAUSE_EVICTED, "some of its pods were deleted and made again");
    if (job->driver->runs_until_stopped && seen->finished.pods)
        return because(CAUSE_EVICTED, "one of its pods exited with code 0");
    /* Workers that were drained before anyone saw them ready may leave only a JobSet that has completed. */
    if (!state.has_ended && !state.has_completed)
        return (struct ending){0};
    if (!job->runner_failed_ms)
        job->runner_failed_ms = workloads->step->now_ms;
    /* A JobSet fails through a pod. Unless that pod may have gone unseen, the watch of pods is behind. */
    bool pods_may_be_lost =
        job->runner_failed_ms <= workloads->cache->pods_listed_ms && seen->pods < job->record->workers;
    if (!state.has_ended && !pods_may_be_lost)
        return (struct ending){0};
    int64_t wait_ms = pods_may_be_lost ? EVIDENCE_WAIT_MS
                                       : MAX(workloads->step->options.fence_timeout_ms, EVIDENCE_WAIT_MS);
    if (due_or_requeue(workloads->step, MAX(job->runner_failed_ms, workloads->cache->synced_ms) + wait_ms))
        return because(CAUSE_EVICTED,
                       step_printf(workloads->step, "%s %s has %s, and none of its pods shows why",
                                   job->driver->kind_name, job->record->jobset_name,
                                   job->source || state.has_completed ? "ended" : "failed"));
    return (struct ending){0};
}

static struct ending reason_to_end(struct workloads *workloads, struct job *job,
                                   const struct pod_summary *seen)
{
    struct ending pods = blame_pods(workloads, job, seen);
    struct ending ending = blame_hosts(workloads->fleet, job, pods.cause ? PATIENCE_NONE : PATIENCE_GRACE);
    /* The controller of a source that its user suspends or scales down deletes the pods. */
    if (!ending.cause && pods.cause &&
        (job->is_scaled_down || (pods.cause == CAUSE_EVICTED && job->request.suspend && !job->spec->suspend)))
        return outside_reason_to_stop(workloads, job);

    /* When a JobSet is deleted, the workers that go last crash for want of those that went first. */
    const struct object *runner = job->driver->observe(DRIVER_JOB(job)).object;
    if (!ending.cause && pods.cause == CAUSE_CRASHED && (!runner || runner->deleted_ms))
        return runner_loss(workloads, job, seen);
    ending = ending.cause ? ending : pods;
    ending = ending.cause ? ending : outside_reason_to_stop(workloads, job);
    ending = ending.cause ? ending : runner_loss(workloads, job, seen);
    if (ending.cause || !job->record->ready_ms)
        return ending.cause ? ending : failure_to_start(workloads->drivers, job, seen);
    const char *stall = seen->helped ? NULL : progress_stall(workloads, job);
    return stall ? because(CAUSE_STALLED, stall) : ending;
}

/* A host that shuts down sends SIGTERM, on which some programs exit with 0. */
static void confirm_success(struct workloads *workloads, struct job *job, const char *remark)
{
    struct ending fault = blame_hosts(workloads->fleet, job, PATIENCE_ENDLESS);
    if (fault.cause) {
        attempt_end(workloads->step, job, fault);
    } else if (verify_hosts(workloads, job)) {
        const char *who = job->record->leaders ? "the leader" : "every worker";
        attempt_end(
            workloads->step, job,
            because(CAUSE_COMPLETED, step_printf(workloads->step, "%s of attempt %" PRId64 " succeeded%s",
                                                 who, job->record->attempt, remark)));
        /* Usually there is nothing left to stop, and the JobSet stays. */
        if (!job->record->companions && !verify_sees_live_pod(job)) {
            const char *jobset_uid = job->record->jobset_uid;
            restart_judge(workloads, job);
            record_edit(job)->jobset_uid = jobset_uid;
        }
    }
}

static void await_helpers(struct workloads *workloads, struct job *job, const struct pod_summary *seen)
{
    const char *helper = seen->helped->pod->helper;
    int64_t deadline_ms = seen->helped_since_ms + job->spec->helper_timeout_ms;
    if (due_or_requeue(workloads->step, deadline_ms))
        confirm_success(workloads, job,
                        step_printf(workloads->step,
                                    ", and container %s was stopped after spec.helperTimeoutSeconds",
                                    helper));
    else
        record_set_condition(
            workloads->step, job, RUNNING, true, "WaitingForHelper",
            step_printf(workloads->step,
                        "every container with chips has exited with 0, but container %s still runs; "
                        "it is stopped at %s. "
                        "As an init container with restartPolicy: Always it would stop by itself",
                        helper, time_text(deadline_ms).text));
}

/* For a source that alone decides how it ends. */
static struct ending end_of_source(struct step *step, const struct job *job)
{
    bool succeeded = job_source(job)->has_succeeded;
    return because(succeeded ? CAUSE_COMPLETED : CAUSE_REQUESTED,
                   step_printf(step, "%s %s has %s", job->driver->kind_name, job->spec->workload->name,
                               succeeded ? "succeeded" : "failed"));
}

static void watch_started(struct workloads *workloads, struct job *job)
{
    struct record *record = record_edit(job);
    struct pod_summary seen = pod_summary_of(job);
    if (!record->ready_ms && seen.ready >= record->workers && (seen.succeeded || !seen.deleted))
        attempt_note_ready(workloads->step, job);
    attempt_note_first_step(workloads->step, job);
    if (job_size(job) == job->request.wanted.most)
        attempt_drop_resize(workloads->step, job);
    if (job->driver->runs_until_stopped && job_source_has_ended(job)) {
        attempt_end(workloads->step, job, end_of_source(workloads->step, job));
        return;
    }
    if (seen.succeeded && !job->driver->runs_until_stopped) {
        confirm_success(workloads, job, "");
        return;
    }
    struct ending ending = reason_to_end(workloads, job, &seen);
    if (!ending.cause && seen.pods < record->workers && !record->ready_ms && !dry_run_suspects_refusal(job) &&
        job->driver->repair)
        job->driver->repair(workloads->drivers, DRIVER_JOB(job));
    if (!ending.cause)
        pod_summary_note_finished(workloads->step, job, &seen);
    if (ending.cause)
        attempt_end(workloads->step, job, ending);
    else if (seen.helped)
        await_helpers(workloads, job, &seen);
    else if (record->ready_ms)
        restart_review_suspect(workloads->fleet, job);
    else if (record_latest(job)->stage != STAGE_STARTED || record_may_refresh(workloads->step, job))
        record_set_condition(workloads->step, job, RUNNING, false, "Starting",
                             describe_start(workloads->step, job, &seen));
}

static struct ending reason_to_withdraw(struct workloads *workloads, struct job *job)
{
    struct fleet *fleet = workloads->fleet;
    struct ending ending = outside_reason_to_stop(workloads, job);
    ending = ending.cause ? ending : blame_hosts(fleet, job, PATIENCE_NONE);
    if (!ending.cause && job_source_has_ended(job))
        return because(CAUSE_UNPLACED, "its workload has ended");
    if (ending.cause || job->problem.reason)
        return ending.cause ? ending : because(CAUSE_UNPLACED, job->problem.message);
    /* A create that is under way was made from the spec as it was. */
    if (!job->side_backoff.in_flight && attempt_is_outdated(fleet->step, job))
        return because(CAUSE_UNPLACED, "the spec was edited before its JobSet was created");
    LIST_EACH(struct holding, holding, job->record->slices)
        if (!restart_can_keep(fleet, job, fleet_unit(fleet, holding->name)))
            return because(CAUSE_UNPLACED,
                           step_printf(fleet->step, "slice %s is no longer fit", holding->name));
    return ending;
}

static void watch_claimed(struct workloads *workloads, struct job *job)
{
    struct fleet *fleet = workloads->fleet;
    struct record *record = record_edit(job);
    /* Pods without a JobSet mean that it came and went while nobody led. */
    if (job->entry.owned->jobset_attempt == record->attempt ||
        (verify_sees_objects(job) && verify_runner_is_known(fleet->outbox, job))) {
        attempt_note_runner(fleet->step, job);
        return;
    }
    struct ending ending = reason_to_withdraw(workloads, job);
    struct ending unformed = ending.cause ? (struct ending){0} : formation_review(fleet, job);
    if (unformed.cause) {
        attempt_end(fleet->step, job, unformed);
        return;
    }
    const char *delay =
        job->side_backoff.failures > 1
            ? step_printf(fleet->step, "its JobSet cannot be created yet: %s",
                          str_tidy(fleet->step->scratch, str_or(job->side_backoff.error, "no reply"), 500))
            : NULL;
    int64_t trying_since_ms =
        MAX(record->since_ms, fleet->cache->synced_ms); /* nobody tries while nobody leads */
    /* A claim that is withdrawn uses up no time, and would be made again. */
    if (ending.cause && ending.cause != CAUSE_RUN_TIME_EXCEEDED && job->untried_attempt == record->attempt &&
        !job->side_backoff.in_flight)
        attempt_withdraw(fleet->step, job);
    else if (ending.cause)
        attempt_end(fleet->step, job, ending);
    else if (due_or_requeue(fleet->step, trying_since_ms + job->spec->start_timeout_ms))
        attempt_end(
            fleet->step, job,
            because(CAUSE_UNPLACED, str_or(delay, job->source ? "its pods did not come in time"
                                                              : "its JobSet could not be created in time")));
    else if (delay && record_may_refresh(fleet->step, job))
        record_set_condition(fleet->step, job, RUNNING, false, "Starting", delay);
}

static void watch_ending(struct workloads *workloads, struct job *job)
{
    struct record *record = record_edit(job);
    if (!record->jobset_ms && job->entry.owned->jobset_attempt == record->attempt)
        attempt_note_runner(workloads->step, job);
    struct pod_summary seen = pod_summary_of(job);
    bool leases_read = !cause_is_own(record->ending.cause) || node_leases_review(workloads->fleet, job);
    attempt_end(workloads->step, job, blame_anew(workloads, job, &seen));
    if (!verify_all_seem_stopped(workloads->outbox, job))
        return;
    /* The watch of nodes may lag behind that of pods, and a host's fault would change the verdict. */
    bool may_change = cause_is_own(record->ending.cause) || record->ending.cause == CAUSE_EVICTED;
    bool is_probed = !cause_is_own(record->ending.cause) || formation_has_been_probed(workloads->step, job);
    bool hosts_read = !may_change || (is_probed && verify_hosts(workloads, job));
    bool awaits_source = job->driver->must_lose_source && !job_is_departing(job) &&
                         job->driver->must_lose_source(DRIVER_JOB(job));
    if (verify_pods_stopped(workloads, job) && hosts_read && leases_read && !awaits_source)
        restart_judge(workloads, job);
}

static const char *describe_early_end(struct step *step, const struct job *job)
{
    const struct attempt *last = record_last_attempt(job->record);
    const char *ended =
        step_printf(step, "%s %s has ended, whatever its status says, without having finished",
                    job->driver->kind_name, job->spec->workload->name);
    return last ? step_printf(step, "%s: attempt %" PRId64 " was interrupted: %s", ended, last->number,
                              str_or(last->message, "no cause is known"))
                : ended;
}

static void watch_idle(struct workloads *workloads, struct job *job)
{
    struct step *step = workloads->step;
    struct record *record = record_edit(job);
    const struct tpu_job *spec = job->spec;
    if (record->phase == PHASE_SUCCEEDED || job_is_departing(job))
        return;
    if (job_source_has_ended(job)) {
        if (record->phase != PHASE_FAILED)
            attempt_finish(step, job, job_source(job)->has_succeeded ? NULL : "WorkloadEnded",
                           job->driver->runs_until_stopped ? end_of_source(step, job).message
                                                           : describe_early_end(step, job));
        return;
    }
    if (resume_is_requested(job)) {
        bool is_started_pod = job->source && !job_source(job); /* it cannot run again */
        if (record->phase == PHASE_FAILED && !is_started_pod)
            attempt_revive(step, job);
        resume_take_request(job);
        record->not_before_ms = 0;
    }
    if (record->phase == PHASE_FAILED)
        return;

    /* An edit may have mended what made it fail. */
    if (record->not_before_ms &&
        (record->generation != spec->object.generation || due_or_requeue(step, record->not_before_ms)))
        record->not_before_ms = 0;
    bool backs_off = record->phase == PHASE_RESTARTING && !job->problem.reason && record->not_before_ms;
    enum phase phase = job->request.suspend ? PHASE_SUSPENDED : backs_off ? PHASE_RESTARTING : PHASE_QUEUED;
    if (phase != record->phase)
        attempt_release(step, job, phase);

    const char *refusal = queue_limits_refusal(workloads, job);
    if (!job_time_left_ms(job))
        attempt_finish(step, job, "RunTimeExceeded",
                       step_printf(step, "it has used up %s", queue_limits_describe(step, job)));
    else if (refusal)
        attempt_finish(step, job, "QueueFull", refusal);
    else if (spec->queue_timeout_ms && !job->request.suspend && !record->history.len &&
             due_or_requeue(step, record->since_ms + spec->queue_timeout_ms))
        attempt_finish(step, job, "QueueTimeout",
                       step_printf(step, "it was not admitted within spec.queueTimeoutSeconds (%s)",
                                   duration_text(spec->queue_timeout_ms).text));
}

/* Each stage of a recovery gets the API server nearly to itself, but not for as long as a slow one may take.
 * Any start goes ahead of the Events that tell of it. */
void lifecycle_hold_back_others(struct outbox *outbox, const struct job *job)
{
    const struct record *record = job->record;
    int64_t since_ms = record->stage == STAGE_ENDING ? record->ending.since_ms : record->since_ms;
    bool starts =
        record_is_live(record) && !record->ready_ms && outbox->step->now_ms < since_ms + HOLD_BACK_MS;
    if (starts || record->reservation.victims.len) {
        outbox_hold_details(outbox);
        requeue_next_step(outbox->step);
    }
    if (record->phase != PHASE_RESTARTING || !record_is_open(record) ||
        record->ending.cause == CAUSE_PREEMPTED)
        return;
    if (!refresh_due_or_requeue(outbox->step, since_ms + HOLD_BACK_MS)) {
        outbox_yield_to_recovery(outbox);
        requeue_next_step(outbox->step);
    }
}

/* Only a status that was wiped, or restored from a backup, knows less than the job's own objects show. Once
 * their numbers are on record as used, they are stopped like any that are over. */
static void catch_up(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    if (job->entry.owned->latest_request > record->provisioning.serial) {
        record->provisioning.serial = job->entry.owned->latest_request;
        record->reservation = (struct reservation){0};
    }
    if (job->entry.owned->latest_attempt <= record->attempt)
        return;
    if (record_is_open(record)) {
        attempt_end(step, job, because(CAUSE_EVICTED, "the job's status was replaced by an older one"));
        attempt_close(step, job);
    }
    record->attempt = job->entry.owned->latest_attempt;
}

/* A job may pass through several stages in one step, and so in one write. */
void lifecycle_advance(struct workloads *workloads, struct job *job)
{
    const struct record *record = job->record;
    catch_up(workloads->step, job);
    resume_complete_record(workloads->step, job);
    unplaced_review(workloads->step, job);
    if (job_is_handed_back(job) && record_is_open(record)) {
        attempt_end(workloads->step, job, because(CAUSE_REQUESTED, "its namespace is no longer managed"));
        attempt_close(workloads->step, job);
    }
    if (record->stage == STAGE_CLAIMED)
        watch_claimed(workloads, job);
    if (record->stage == STAGE_STARTED)
        watch_started(workloads, job);
    if (record->stage == STAGE_ENDING)
        watch_ending(workloads, job);
    if (record->stage == STAGE_HOLDING)
        restart_review_holdings(workloads->fleet, job);
    if (record->stage == STAGE_IDLE)
        watch_idle(workloads, job);
    move_announce(workloads->fleet, job);
    resume_review_checkpoint(workloads->step, job);
    log_jobs_review(workloads, job);
}
