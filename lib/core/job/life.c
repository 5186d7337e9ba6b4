#include "core/job/life.h"

#include <inttypes.h>

#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/job/attempt.h"
#include "core/job/blame.h"
#include "core/job/check.h"
#include "core/job/progress.h"
#include "core/job/record.h"
#include "core/job/restart.h"
#include "core/job/resume.h"
#include "core/job/unplaced.h"
#include "core/job/unstick.h"
#include "core/job/verify.h"

#define RIGHT_OF_WAY_MS (2 * SECOND_MS)
#define EVIDENCE_WAIT_MS (5 * SECOND_MS) /* for pods to show why their JobSet failed */

static struct ending because(enum cause cause, const char *message)
{
    return (struct ending){.cause = cause, .message = message};
}

static bool restart_is_requested(const struct job *job)
{
    const char *request = str_or(job->spec->restart_request, NULL);
    return request && !str_eq(request, job->record.restart_request);
}

static struct ending planned_move(struct core *core, const struct job *job)
{
    LIST_EACH(struct holding, holding, job->record.slices) {
        const struct slice *slice = fleet_slice(core, holding->name);
        if (health_hold(slice) == STOP_HOLD_AND_DRAIN)
            return because(
                CAUSE_MAINTENANCE,
                say(core, "slice %s is being drained: its spec.hold is HoldAndDrain", slice->name));
        if (health_is_ending(core, slice, job_grace_ms(job)))
            return because(CAUSE_MAINTENANCE,
                           say(core, "slice %s %s at %s", slice->whole->name, slice->survey.ends_how,
                               time_text(slice->survey.ends_ms).text));
    }
    return (struct ending){0};
}

static const char *describe_preemption(struct core *core, const struct job *job)
{
    const struct job *evictor = job->evictor;
    const char *who = say(core, "preempted by %s, of priority %" PRId64, job_name_for(core, evictor, job),
                          evictor->record.priority);
    if (job->record.borrowed_until_ms && job->record.borrowed_until_ms <= core->now_ms)
        return say(core, "%s, because it outstayed the gap into which it was backfilled", who);
    if (evictor->queue != job->queue)
        return say(core, "%s, to take back quota that queue %s had borrowed", who, job->record.queue);
    return who;
}

/* Reasons to stop that owe nothing to how the attempt is doing. */
static struct ending order_to_stop(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    if (job_is_departing(job))
        return because(CAUSE_REQUESTED, "the job is being deleted");
    if (job->spec->suspend)
        return because(CAUSE_SUSPENDED, "spec.suspend is true");
    if (job->spec->max_run_ms && core_due(core, record->since_ms + job_time_left_ms(job)))
        return because(CAUSE_RUN_TIME_EXCEEDED, "it has used up spec.maxRunSeconds");
    if (job->evictor)
        return because(CAUSE_PREEMPTED, describe_preemption(core, job));
    if (restart_queue_drains(job))
        return because(CAUSE_PREEMPTED,
                       say(core, "queue %s is being drained: its stopPolicy is HoldAndDrain", record->queue));
    if (job->overlapped)
        return because(CAUSE_UNPLACED, "another job has the better claim to one of its slices");
    if (restart_is_requested(job))
        return because(CAUSE_REQUESTED, "spec.restartRequest has changed");
    return planned_move(core, job);
}

static const char *describe_start(struct core *core, const struct job *job, const struct census *census)
{
    const struct pod *laggard = census->laggard ? census->laggard->pod : NULL;
    const struct record *record = &job->record;
    const char *companions =
        record->companions
            ? say(core, " and %" PRId64 " of %" PRId64 " companion pods",
                  MIN(census->ready - census->ready_workers, record->companions), record->companions)
            : "";
    const char *count = say(core, "%" PRId64 " of %" PRId64 " workers%s are ready", census->ready_workers,
                            record->workers - record->companions, companions);
    if (laggard)
        return say(core, "%s; %s: %s", count, blame_pod_text(core, laggard),
                   str_or(laggard->obstacle, laggard->node ? "not ready yet" : "not scheduled yet"));
    return say(core, "%s; %" PRId64 " of their pods exist", count, census->pods);
}

/* A slice that is no longer fit, and where pods are still missing, or NULL. */
static const struct slice *unreachable_slice(struct core *core, const struct job *job)
{
    LIST_EACH(struct holding, holding, job->record.slices) {
        const struct slice *slice = fleet_slice(core, holding->name);
        if (unplaced_lacks_workers(job, slice) && !slice->survey.silent &&
            !restart_can_keep(core, job, slice))
            return slice;
    }
    return NULL;
}

static struct ending failure_to_start(struct core *core, struct job *job, const struct census *census)
{
    const struct record *record = &job->record;
    /* Workers are not even created until a companion that starts first is ready. */
    const struct pod *laggard = census->laggard ? census->laggard->pod : NULL;
    bool placed = census->bound >= record->workers ||
                  (census->bound == census->pods && laggard && !laggard->wants_chips);
    if (core_due(core, record->jobset_ms + job->spec->start_timeout_ms)) {
        unplaced_note(core, job);
        return because(placed ? CAUSE_START_TIMEOUT : CAUSE_UNPLACED,
                       say(core, "after %s, %s", duration_text(job->spec->start_timeout_ms).text,
                           describe_start(core, job, census)));
    }
    const char *refusal = census->pods < record->workers ? check_probe(core, job, census->pods) : NULL;
    if (refusal)
        return because(CAUSE_UNPLACED, refusal);
    /* Only a pod that is seen to wait shows that the watch of pods has caught up with this attempt. */
    const struct slice *slice = !placed && census->bound < census->pods &&
                                        core_due(core, record->jobset_ms + core->options.host_grace_ms)
                                    ? unreachable_slice(core, job)
                                    : NULL;
    if (slice)
        return because(CAUSE_UNPLACED, say(core, "workers cannot be placed on slice %s: %s", slice->name,
                                           health_stranger(slice, job)
                                               ? "a pod that is not theirs has taken chips"
                                               : str_or(slice->survey.flaw, "it no longer fits them")));
    return (struct ending){0};
}

static bool repeats_a_finished_companion(const struct job *job, const struct worker *new)
{
    VEC_EACH(struct worker, old, &job->brood.workers)
        if (!old->pod->wants_chips && !old->entry.member.leads &&
            old->entry.member.attempt == job->record.attempt && worker_has_finished(old) &&
            str_eq(old->pod->lineage.owner_name, new->pod->lineage.owner_name))
            return true;
    return false;
}

/* JobSet makes a deleted Job again. Spans are compared, since the server's clock is not ours. */
static bool has_replaced_pod(const struct job *job, const struct child *jobset)
{
    const struct record *record = &job->record;
    int64_t latest_ms = jobset->object.created_ms + record->ready_ms - record->since_ms + SECOND_MS;
    VEC_EACH(struct worker, worker, &job->brood.workers)
        if (record->ready_ms && worker->entry.member.attempt == record->attempt &&
            worker->pod->object.created_ms > latest_ms && !repeats_a_finished_companion(job, worker))
            return true;
    return false;
}

static struct ending jobset_loss(struct core *core, struct job *job, const struct census *census)
{
    const struct child *jobset = verify_jobset(job);
    if (jobset ? jobset->object.deleted_ms != 0 : verify_jobset_is_known(core, job))
        return because(CAUSE_EVICTED, say(core, "JobSet %s was deleted", job->record.jobset_name));
    if (job->record.ready_ms && census->pods < job->record.workers)
        return because(CAUSE_EVICTED, say(core, "%" PRId64 " of its %" PRId64 " pods were deleted",
                                          job->record.workers - census->pods, job->record.workers));
    if (jobset && has_replaced_pod(job, jobset))
        return because(CAUSE_EVICTED, "some of its pods were deleted and made again");
    if (!jobset || !jobset->failed)
        return (struct ending){0};
    if (!job->jobset_failed_ms)
        job->jobset_failed_ms = core->now_ms;
    /* A JobSet fails through a pod. Unless that pod may have gone unseen, the watch of pods is behind. */
    bool pods_may_be_lost =
        job->jobset_failed_ms <= core->pods_listed_ms && census->pods < job->record.workers;
    int64_t wait_ms =
        pods_may_be_lost ? EVIDENCE_WAIT_MS : MAX(core->options.fence_timeout_ms, EVIDENCE_WAIT_MS);
    if (core_due(core, MAX(job->jobset_failed_ms, core->synced_ms) + wait_ms))
        return because(CAUSE_EVICTED, say(core, "JobSet %s has failed, and none of its pods shows why",
                                          job->record.jobset_name));
    return (struct ending){0};
}

static struct ending reason_to_end(struct core *core, struct job *job, const struct census *census)
{
    struct ending pods = blame_pods(core, job, census);
    struct ending ending = blame_hosts(core, job, pods.cause ? PATIENCE_NONE : PATIENCE_GRACE);
    /* When a JobSet is deleted, the workers that go last crash for want of those that went first. */
    const struct child *jobset = verify_jobset(job);
    if (!ending.cause && pods.cause == CAUSE_CRASHED && (!jobset || jobset->object.deleted_ms))
        return jobset_loss(core, job, census);
    ending = ending.cause ? ending : pods;
    ending = ending.cause ? ending : order_to_stop(core, job);
    ending = ending.cause ? ending : jobset_loss(core, job, census);
    if (ending.cause || !job->record.ready_ms)
        return ending.cause ? ending : failure_to_start(core, job, census);
    const char *stall = census->helped ? NULL : progress_stall(core, job);
    return stall ? because(CAUSE_STALLED, stall) : ending;
}

/* A host that shuts down sends SIGTERM, on which some programs exit with 0. */
static void confirm_success(struct core *core, struct job *job, const char *remark)
{
    struct ending fault = blame_hosts(core, job, PATIENCE_ENDLESS);
    if (fault.cause) {
        attempt_end(core, job, fault);
    } else if (verify_hosts(core, job)) {
        const char *who = job->record.leaders ? "the leader" : "every worker";
        attempt_end(core, job,
                    because(CAUSE_COMPLETED, say(core, "%s of attempt %" PRId64 " succeeded%s", who,
                                                 job->record.attempt, remark)));
        /* Usually there is nothing left to stop, and the JobSet stays. */
        if (!job->record.companions && !verify_sees_live_pod(job)) {
            const char *jobset_uid = job->record.jobset_uid;
            restart_judge(core, job);
            job->record.jobset_uid = jobset_uid;
        }
    }
}

static void await_helpers(struct core *core, struct job *job, const struct census *census)
{
    const char *helper = census->helped->pod->helper;
    int64_t deadline_ms = census->helped_since_ms + job->spec->helper_timeout_ms;
    if (core_due(core, deadline_ms))
        confirm_success(core, job,
                        say(core, ", and container %s was stopped after spec.helperTimeoutSeconds", helper));
    else
        record_set_condition(core, job, RUNNING, true, "WaitingForHelper",
                             say(core,
                                 "every container with chips has exited with 0, but container %s still runs; "
                                 "it is stopped at %s. "
                                 "As an init container with restartPolicy: Always it would stop by itself",
                                 helper, time_text(deadline_ms).text));
}

static void watch_started(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    struct census census = census_take(job);
    if (!record->ready_ms && census.ready >= record->workers && (census.succeeded || !census.deleted))
        attempt_note_ready(core, job);
    attempt_note_first_step(core, job);
    if (census.succeeded) {
        confirm_success(core, job, "");
        return;
    }
    struct ending ending = reason_to_end(core, job, &census);
    if (!ending.cause && census.pods < record->workers && !record->ready_ms)
        unstick_jobs(core, job);
    if (!ending.cause)
        census_note_finished(core, job, &census);
    if (ending.cause)
        attempt_end(core, job, ending);
    else if (census.helped)
        await_helpers(core, job, &census);
    else if (record->ready_ms)
        restart_review_suspect(core, job);
    else if (record_may_refresh(core, job))
        record_set_condition(core, job, RUNNING, false, "Starting", describe_start(core, job, &census));
}

static struct ending reason_to_withdraw(struct core *core, struct job *job)
{
    struct ending ending = order_to_stop(core, job);
    ending = ending.cause ? ending : blame_hosts(core, job, PATIENCE_NONE);
    if (ending.cause || job->problem.reason)
        return ending.cause ? ending : because(CAUSE_UNPLACED, job->problem.message);
    /* A create that is under way was made from the spec as it was. */
    if (!job->errand.busy && attempt_is_outdated(core, job))
        return because(CAUSE_UNPLACED, "the spec was edited before its JobSet was created");
    LIST_EACH(struct holding, holding, job->record.slices)
        if (!restart_can_keep(core, job, fleet_slice(core, holding->name)))
            return because(CAUSE_UNPLACED, say(core, "slice %s is no longer fit", holding->name));
    return ending;
}

static void watch_claimed(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    /* Pods without a JobSet mean that it came and went while nobody led. */
    if (job->brood.jobset_attempt == record->attempt ||
        (verify_has_offspring(job) && verify_jobset_is_known(core, job))) {
        attempt_note_jobset(core, job);
        return;
    }
    struct ending ending = reason_to_withdraw(core, job);
    const char *delay = job->errand.failures > 1
                            ? say(core, "its JobSet cannot be created yet: %s",
                                  str_tidy(core->scratch, str_or(job->errand.error, "no reply"), 500))
                            : NULL;
    if (ending.cause && job->untried_attempt == record->attempt && !job->errand.busy)
        attempt_withdraw(core, job);
    else if (ending.cause)
        attempt_end(core, job, ending);
    else if (core_due(core, record->since_ms + job->spec->start_timeout_ms))
        attempt_end(core, job,
                    because(CAUSE_UNPLACED, str_or(delay, "its JobSet could not be created in time")));
    else if (delay && record_may_refresh(core, job))
        record_set_condition(core, job, RUNNING, false, "Starting", delay);
}

static void watch_ending(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    if (!record->jobset_ms && job->brood.jobset_attempt == record->attempt)
        attempt_note_jobset(core, job);
    struct census census = census_take(job);
    attempt_end(core, job, blame_anew(core, job, &census));
    if (!verify_all_seem_stopped(core, job))
        return;
    /* The watch of nodes may lag behind that of pods, and a host's fault would change the verdict. */
    bool may_change = cause_is_own(record->ending.cause) || record->ending.cause == CAUSE_EVICTED;
    bool hosts_read = !may_change || verify_hosts(core, job);
    if (verify_pods_stopped(core, job) && hosts_read)
        restart_judge(core, job);
}

static void watch_idle(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    const struct tpu_job *spec = job->spec;
    if (record->phase == PHASE_SUCCEEDED || job_is_departing(job))
        return;
    if (restart_is_requested(job)) {
        if (record->phase == PHASE_FAILED)
            attempt_revive(core, job);
        record->restart_request = spec->restart_request;
        record->not_before_ms = 0;
    }
    if (record->phase == PHASE_FAILED)
        return;

    /* An edit may have mended what made it fail. */
    if (record->not_before_ms &&
        (record->generation != spec->object.generation || core_due(core, record->not_before_ms)))
        record->not_before_ms = 0;
    bool backs_off = record->phase == PHASE_RESTARTING && !job->problem.reason && record->not_before_ms;
    enum phase phase = spec->suspend ? PHASE_SUSPENDED : backs_off ? PHASE_RESTARTING : PHASE_QUEUED;
    if (phase != record->phase)
        attempt_release(core, job, phase);

    if (!job_time_left_ms(job))
        attempt_finish(
            core, job, "RunTimeExceeded",
            say(core, "it has used up spec.maxRunSeconds (%s)", duration_text(spec->max_run_ms).text));
    else if (spec->queue_timeout_ms && !spec->suspend && !record->history.len &&
             core_due(core, record->since_ms + spec->queue_timeout_ms))
        attempt_finish(core, job, "QueueTimeout",
                       say(core, "it was not admitted within spec.queueTimeoutSeconds (%s)",
                           duration_text(spec->queue_timeout_ms).text));
}

/* Each stage of a recovery gets the API server nearly to itself, but not for as long as a slow one may take.
 */
void life_make_way(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    if (record->phase != PHASE_RESTARTING || !record_is_open(record) ||
        record->ending.cause == CAUSE_PREEMPTED)
        return;
    int64_t since_ms = record->stage == STAGE_ENDING ? record->ending.since_ms : record->since_ms;
    if (!core_refresh_due(core, since_ms + RIGHT_OF_WAY_MS)) {
        core->outbox.yields = true;
        core_stay_awake(core);
    }
}

/* Only a status that was wiped, or restored from a backup, knows less than the job's own objects show. Once
 * their numbers are on record as used, they are stopped like any that are over. */
static void catch_up(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    if (job->brood.latest_request > record->provisioning.serial) {
        record->provisioning.serial = job->brood.latest_request;
        record->reservation = (struct reservation){0};
    }
    if (job->brood.latest_attempt <= record->attempt)
        return;
    if (record_is_open(record)) {
        attempt_end(core, job, because(CAUSE_EVICTED, "the job's status was replaced by an older one"));
        attempt_close(core, job);
    }
    record->attempt = job->brood.latest_attempt;
}

/* A job may pass through several stages in one step, and so in one write. */
void life_advance(struct core *core, struct job *job)
{
    const struct record *record = &job->record;
    catch_up(core, job);
    resume_complete_record(core, job);
    unplaced_review(core, job);
    if (record->stage == STAGE_CLAIMED)
        watch_claimed(core, job);
    if (record->stage == STAGE_STARTED)
        watch_started(core, job);
    if (record->stage == STAGE_ENDING)
        watch_ending(core, job);
    if (record->stage == STAGE_HOLDING)
        restart_review_holdings(core, job);
    if (record->stage == STAGE_IDLE)
        watch_idle(core, job);
}
