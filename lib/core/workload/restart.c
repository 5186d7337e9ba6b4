#include "core/workload/restart.h"

#include "core/workload/record.h"
#include <inttypes.h>

#include "core/fleet/health.h"
#include "core/types/source.h"
#include "core/workload/attempt.h"
#include "core/workload/occupancy.h"
#include "core/workload/unplaced.h"

enum { IMMEDIATE_RESTARTS = 3 };
#define STEADY_MS MINUTE_MS /* an attempt that was ready this long ran well */
#define FIRST_BACK_OFF_MS (10 * SECOND_MS)
#define LONGEST_BACK_OFF_MS (5 * MINUTE_MS)
/* An attempt whose pods are refused holds its slices as long by default. */
#define LONGEST_REFUSED_BACK_OFF_MS (30 * MINUTE_MS)
#define HOLD_WITHOUT_QUEUE_MS (15 * MINUTE_MS)

bool restart_can_keep(struct fleet *fleet, const struct job *job, const struct unit *unit)
{
    /* Whether a pod is foreign, and one that will stay, depends on other jobs. */
    if (unit->parent->summary.occupants.len && unit->parent->summary.sole_owner != &job->entry)
        requeue_next_step(fleet->step);
    return health_of(fleet->step, unit, job->request.grace_ms).state == STATE_FREE &&
           !(occupancy_foreign_pod(unit, job) && occupancy_is_lasting(unit, job)) &&
           demand_has(job_demand(fleet, job), unit) && !unplaced_avoids(job, unit);
}

bool restart_is_last(const struct tpu_job *spec, const struct record *record)
{
    int64_t tries = record->ending.tries ? record->ending.tries : spec->max_restarts + 1;
    return cause_is_own(record->ending.cause) &&
           (record->ending.fatal || (tries != UNCOUNTED && record->budget_spent + 1 >= tries));
}

bool restart_queue_drains(const struct job *job)
{
    return job->queue && job->queue->stop_policy == STOP_HOLD_AND_DRAIN;
}

static void settle_suspect(struct fleet *fleet, struct job *job)
{
    struct record *record = record_edit(job);
    struct unit *unit = map_get(&fleet->units, record->suspect);
    LIST_EACH(struct holding, holding, record->slices)
        unit = fleet_unit(fleet, holding->name)->parent == unit ? NULL : unit;
    if (unit)
        health_accuse(fleet, unit, job->spec->object.uid);
    record->suspect = NULL;
}

void restart_review_suspect(struct fleet *fleet, struct job *job)
{
    if (job->record->suspect && due_or_requeue(fleet->step, job->record->ready_ms + STEADY_MS))
        settle_suspect(fleet, job);
}

/* Returns whether there was any. */
static bool drop_unfit_units(struct fleet *fleet, struct job *job)
{
    const struct record before = *job->record;
    LIST_EACH(struct holding, holding, before.slices)
        if (!restart_can_keep(fleet, job, fleet_unit(fleet, holding->name)))
            attempt_drop_unit(fleet->step, job, holding->name);
    return job->record->slices.len < before.slices.len;
}

static void note_faults(struct fleet *fleet, struct job *job)
{
    struct record *record = record_edit(job);
    LIST_EACH(struct holding, holding, record->slices)
        if (holding->lost)
            health_note_loss(fleet, fleet_unit(fleet, holding->name)->parent, record->ending.since_ms);
    if (record->ending.cause == CAUSE_CRASHED)
        record->suspect = record->ending.slice;
    else if (record->ending.cause == CAUSE_COMPLETED)
        settle_suspect(fleet, job);
}

static void back_off(struct step *step, struct job *job, int64_t times, int64_t longest_ms)
{
    record_edit(job)->not_before_ms = step->now_ms + MIN(FIRST_BACK_OFF_MS << MIN(times - 1, 10), longest_ms);
    /* Others may use the slices meanwhile. */
    attempt_release(step, job, job->problem.reason ? PHASE_QUEUED : PHASE_RESTARTING);
}

static void restart_or_back_off(struct fleet *fleet, struct job *job, enum cause cause, bool ran_well)
{
    struct record *record = record_edit(job);
    bool moves = drop_unfit_units(fleet, job);
    if (ran_well)
        record->streak = 0;
    if (ran_well || moves || cause_is_deliberate(cause))
        return;
    record->streak++;
    if (cause == CAUSE_UNPLACED && job->problem.reason)
        back_off(fleet->step, job, record->streak, LONGEST_BACK_OFF_MS);
    else if (record->streak > IMMEDIATE_RESTARTS)
        back_off(fleet->step, job, record->streak - IMMEDIATE_RESTARTS, LONGEST_BACK_OFF_MS);
}

static void try_elsewhere(struct workloads *workloads, struct job *job)
{
    struct record *record = record_edit(job);
    if (!unplaced_has_alternative(workloads, job)) {
        record->unplaced.slices.len = 0;
        back_off(workloads->step, job, ++record->streak, LONGEST_REFUSED_BACK_OFF_MS);
        return;
    }
    /* A job that holds is served in its own zone first. */
    drop_unfit_units(workloads->fleet, job);
    if (!record->slices.len)
        attempt_release(workloads->step, job, PHASE_QUEUED);
}

void restart_judge(struct workloads *workloads, struct job *job)
{
    struct record *record = record_edit(job);
    struct ending ending = record->ending;
    bool last = restart_is_last(job->spec, record);
    bool ran_well = record->ready_ms && ending.since_ms - record->ready_ms >= STEADY_MS;
    note_faults(workloads->fleet, job);
    attempt_close(workloads->step, job);

    if (ending.cause == CAUSE_COMPLETED)
        attempt_finish(workloads->step, job, NULL, ending.message);
    else if (last && ending.fatal)
        attempt_finish(workloads->step, job, "FatalExitCode", ending.message);
    else if (last && ending.tries)
        attempt_finish(workloads->step, job, "RestartsExhausted",
                       step_printf(workloads->step,
                                   "failed %" PRId64
                                   " time%s, and the policies of %s %s allow no more; last: %s",
                                   record->budget_spent, PLURAL(record->budget_spent), job->driver->kind_name,
                                   job->acceptance.runner_name, ending.message));
    else if (last)
        attempt_finish(workloads->step, job, "RestartsExhausted",
                       step_printf(workloads->step,
                                   "failed %" PRId64 " time%s, and spec.restart.maxRestarts is %" PRId64
                                   "; last: %s",
                                   record->budget_spent, PLURAL(record->budget_spent),
                                   job->spec->max_restarts, ending.message));
    else if ((ending.cause == CAUSE_PREEMPTED && !ending.shrinks) || ending.cause == CAUSE_SUSPENDED)
        attempt_release(workloads->step, job, PHASE_QUEUED);
    else if (ending.cause == CAUSE_UNPLACED && record->unplaced.since_ms == ending.since_ms)
        try_elsewhere(workloads, job);
    else
        restart_or_back_off(workloads->fleet, job, ending.cause, ran_well);
}

void restart_review_holdings(struct fleet *fleet, struct job *job)
{
    struct record *record = record_edit(job);
    drop_unfit_units(fleet, job);
    /* Its spec may have been edited, and a larger count takes more quota than it has. */
    int64_t size = wanted_grant(job->request.wanted,
                                job->evictor ? MIN(job->evictor_leaves, job_size(job)) : job_size(job));
    if (size && size < job_size(job))
        attempt_shrink(fleet->step, job, size);
    /* Even without a holding time, it gets one chance to complete its set. */
    int64_t hold_ms = job->queue ? MAX(job->queue->spec->hold_ms, 1) : HOLD_WITHOUT_QUEUE_MS;
    bool incomplete = job_slices_missing(job) && !record->reservation.victims.len;
    bool must_go = job_is_departing(job) || job->request.suspend || job->problem.reason || !size ||
                   job->overlapped || restart_queue_drains(job) || !job_time_left_ms(job) ||
                   job_source_has_ended(job);
    if (must_go || (incomplete && due_or_requeue(fleet->step, record->since_ms + hold_ms)))
        attempt_release(fleet->step, job, PHASE_QUEUED);
}
