#include "core/job/restart.h"

#include <inttypes.h>

#include "core/admission/demand.h"
#include "core/admission/quota.h"
#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/job/attempt.h"
#include "core/job/record.h"
#include "core/job/unplaced.h"

enum { IMMEDIATE_RESTARTS = 3 };
#define STEADY_MS MINUTE_MS /* an attempt that was ready this long ran well */
#define FIRST_BACK_OFF_MS (10 * SECOND_MS)
#define LONGEST_BACK_OFF_MS (5 * MINUTE_MS)
#define LONGEST_REFUSED_BACK_OFF_MS                                                                          \
    (30 * MINUTE_MS) /* such an attempt holds its slices as long by default                                  \
                      */
#define HOLD_WITHOUT_QUEUE_MS (15 * MINUTE_MS)

bool restart_can_keep(struct core *core, const struct job *job, const struct slice *slice)
{
    /* Whether a pod is a stranger, and one that will stay, depends on other jobs. */
    if (slice->whole->survey.occupants.len && slice->whole->survey.sole_owner != job)
        core_stay_awake(core);
    return health_of(core, slice, job_grace_ms(job)).state == STATE_FREE &&
           !(health_stranger(slice, job) && health_has_foreign_pod(slice, job)) &&
           demand_fits(core, job, slice) && !unplaced_avoids(job, slice);
}

bool restart_is_last(const struct tpu_job *spec, const struct record *record)
{
    return cause_is_own(record->ending.cause) &&
           (record->ending.fatal || record->budget_spent >= spec->max_restarts);
}

bool restart_queue_drains(const struct job *job)
{
    return job->queue && job->queue->spec->stop_policy == STOP_HOLD_AND_DRAIN;
}

static void settle_suspect(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    struct slice *slice = map_get(&core->slices, record->suspect);
    LIST_EACH(struct holding, holding, record->slices)
        slice = fleet_slice(core, holding->name)->whole == slice ? NULL : slice;
    if (slice)
        health_accuse(core, slice, job->spec->object.uid);
    record->suspect = NULL;
}

void restart_review_suspect(struct core *core, struct job *job)
{
    if (job->record.suspect && core_due(core, job->record.ready_ms + STEADY_MS))
        settle_suspect(core, job);
}

/* Returns whether there was any. */
static bool drop_unfit_slices(struct core *core, struct job *job)
{
    const struct record before = job->record;
    LIST_EACH(struct holding, holding, before.slices)
        if (!restart_can_keep(core, job, fleet_slice(core, holding->name)))
            attempt_drop_slice(core, job, holding->name);
    return job->record.slices.len < before.slices.len;
}

static void note_faults(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    LIST_EACH(struct holding, holding, record->slices)
        if (holding->lost)
            health_note_loss(core, fleet_slice(core, holding->name)->whole, record->ending.since_ms);
    if (record->ending.cause == CAUSE_CRASHED)
        record->suspect = record->ending.slice;
    else if (record->ending.cause == CAUSE_COMPLETED)
        settle_suspect(core, job);
}

static void back_off(struct core *core, struct job *job, int64_t times, int64_t longest_ms)
{
    job->record.not_before_ms = core->now_ms + MIN(FIRST_BACK_OFF_MS << MIN(times - 1, 10), longest_ms);
    /* Others may use the slices meanwhile. */
    attempt_release(core, job, job->problem.reason ? PHASE_QUEUED : PHASE_RESTARTING);
}

static void pace(struct core *core, struct job *job, enum cause cause, bool ran_well)
{
    struct record *record = &job->record;
    bool moves = drop_unfit_slices(core, job);
    if (ran_well)
        record->streak = 0;
    if (ran_well || moves || cause_is_deliberate(cause))
        return;
    record->streak++;
    if (cause == CAUSE_UNPLACED && job->problem.reason)
        back_off(core, job, record->streak, LONGEST_BACK_OFF_MS);
    else if (record->streak > IMMEDIATE_RESTARTS)
        back_off(core, job, record->streak - IMMEDIATE_RESTARTS, LONGEST_BACK_OFF_MS);
}

static void try_elsewhere(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    if (!unplaced_has_alternative(core, job)) {
        record->unplaced.slices.len = 0;
        back_off(core, job, ++record->streak, LONGEST_REFUSED_BACK_OFF_MS);
        return;
    }
    /* A job that holds is served in its own zone first. */
    drop_unfit_slices(core, job);
    if (!record->slices.len)
        attempt_release(core, job, PHASE_QUEUED);
}

void restart_judge(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    struct ending ending = record->ending;
    bool last = restart_is_last(job->spec, record);
    bool ran_well = record->ready_ms && ending.since_ms - record->ready_ms >= STEADY_MS;
    note_faults(core, job);
    attempt_close(core, job);

    if (ending.cause == CAUSE_COMPLETED)
        attempt_finish(core, job, NULL, ending.message);
    else if (last && ending.fatal)
        attempt_finish(core, job, "FatalExitCode", ending.message);
    else if (last)
        attempt_finish(
            core, job, "RestartsExhausted",
            say(core, "failed %" PRId64 " time%s, and spec.restart.maxRestarts is %" PRId64 "; last: %s",
                record->budget_spent, PLURAL(record->budget_spent), job->spec->max_restarts, ending.message));
    else if (ending.cause == CAUSE_PREEMPTED || ending.cause == CAUSE_SUSPENDED)
        attempt_release(core, job, PHASE_QUEUED);
    else if (ending.cause == CAUSE_UNPLACED && record->unplaced.since_ms == ending.since_ms)
        try_elsewhere(core, job);
    else
        pace(core, job, ending.cause, ran_well);
}

void restart_review_holdings(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    drop_unfit_slices(core, job);
    /* Even without a holding time, it gets one chance to complete its set. */
    int64_t hold_ms = job->queue ? MAX(job->queue->spec->hold_ms, 1) : HOLD_WITHOUT_QUEUE_MS;
    bool incomplete = (int64_t)record->slices.len < job->spec->slices && !record->reservation.victims.len;
    bool must_go = job_is_departing(job) || job->spec->suspend || job->problem.reason || job->evictor ||
                   job->overlapped || restart_queue_drains(job) || !job_time_left_ms(job);
    if (must_go || (incomplete && core_due(core, record->since_ms + hold_ms)))
        attempt_release(core, job, PHASE_QUEUED);
}
