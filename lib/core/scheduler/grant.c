#include "core/scheduler/grant.h"

#include <assert.h>

#include "core/scheduler/backfill.h"
#include "core/scheduler/new_units.h"
#include "core/scheduler/place.h"
#include "core/scheduler/plan.h"
#include "core/scheduler/reservation.h"
#include "core/scheduler/resize.h"
#include "core/scheduler/retry.h"
#include "core/workload/assign.h"
#include "core/workload/attempt.h"
#include "core/workload/dry_run.h"
#include "core/workload/provisioning.h"
#include "core/workload/record.h"

/* Each decision goes through the pending jobs once more, so the more there are, the fewer a step makes. */
enum { ENTRIES_PER_CLAIM = 1000 };

bool pass_has_claimed_enough(const struct pass *pass)
{
    size_t batch = step_batch(pass->scheduler->step);
    return pass->claims >= MAX(MIN(batch * ENTRIES_PER_CLAIM / (pass->scheduler->pending.len + 1), batch), 1);
}

static void move_charge(struct ledger *ledger, struct job *job, struct account *account)
{
    ledger_allocate(ledger, &job->allocation, account, job->record->chips);
}

/* Keeps what the job will get from being given to those behind it in this pass. */
static void defer(struct scheduler *scheduler, struct job *job, const struct plan *plan)
{
    struct ledger *ledger = scheduler->ledger;
    job_defer(job);
    VEC_EACH(struct job, victim, &plan->victims)
        step_push(scheduler->step, &scheduler->next_victims, victim);
    VEC_EACH(struct unit, unit, &plan->units)
        ledger_set_next_holder(ledger, unit, job);
    if (!job->allocation.account)
        move_charge(ledger, job, plan->account);
}

/* Whether its quota is there once its victims have left, even if no release that is under way is ever stored.
 */
static bool has_confirmed_quota(struct ledger *ledger, const struct job *job, const struct plan *plan)
{
    if (job->record->stage == STAGE_HOLDING && job->allocation.account == plan->account)
        return true;
    int64_t own = job->allocation.account == plan->account ? job->allocation.chips : 0;
    size_t mark = ledger_begin(ledger);
    ledger_charge(ledger, plan->account, -own);
    VEC_EACH(struct job, victim, &plan->victims)
        ledger_keep(ledger, &victim->allocation, job_chips_at(victim, plan->kept[victim_index]));
    bool confirmed = job->record->chips <= quota_available(plan->account, VIEW_CONFIRMED);
    ledger_rollback(ledger, mark);
    return confirmed;
}

static bool can_claim_now(struct ledger *ledger, const struct job *job, const struct plan *plan)
{
    VEC_EACH(struct unit, unit, &plan->units)
        if (!place_is_ready(job, unit))
            return false;
    return has_confirmed_quota(ledger, job, plan);
}

void grant_claim(struct scheduler *scheduler, struct job *job, const struct plan *plan)
{
    retry_rivals(scheduler, job);
    bool is_checked = job->record->stage != STAGE_IDLE || dry_run_allows_claim(scheduler->workloads, job);
    if (!is_checked || !can_claim_now(scheduler->ledger, job, plan) ||
        !new_units_are_confirmed(scheduler->step, job, &plan->units)) {
        defer(scheduler, job, plan);
        return;
    }
    struct record *record = record_edit(job);
    if (!job->allocation.account)
        attempt_set_backfill_deadline(job, backfill_deadline_ms(scheduler, job, plan));
    if (!record_is_admitted(record))
        ledger_add_admitted(scheduler->ledger, job, job->queue, ADMISSION_NEW);
    struct vec units = resize_at_claim(scheduler, job, plan);
    provisioning_note_claim(scheduler->step, job, &units);
    assign_units(scheduler->ledger, job, plan->account ? plan->account->flavor : record->flavor, &units);
    attempt_claim(scheduler->step, job);
    move_charge(scheduler->ledger, job, plan->account);
}

/* A victim's claim must be stored before it is named. So must its ending: it might yet stay, and the
 * reservation would then evict it without any policy, or within its minRunSeconds. */
static bool has_unconfirmed_victim(const struct plan *plan)
{
    VEC_EACH(struct job, victim, &plan->victims) {
        const struct record *stored = record_stored(victim);
        if (!record_is_admitted(stored) || stored->attempt != victim->record->attempt ||
            stored->provisioning.serial != victim->record->provisioning.serial ||
            (record_is_live(stored) && !record_is_live(victim->record)) ||
            (job_is_leaving(victim) && !job_is_departing(victim) && stored->stage != STAGE_ENDING))
            return true;
    }
    return false;
}

/* If this leader died now, the next would find such a unit held by a job that is no victim, and give up. */
static bool has_unconfirmed_vacancy(const struct job *job, const struct plan *plan)
{
    VEC_EACH(struct unit, unit, &plan->units)
        if (unit_previous_holder(unit, job))
            return true;
    return false;
}

static enum wait wait_for_reservation(struct scheduler *scheduler, const struct job *job)
{
    return reservation_evicts_nobody(scheduler, job) ? WAIT_DEPARTURES : WAIT_VICTIMS;
}

void grant_carry_out(struct pass *pass, struct job *job, const struct plan *outline)
{
    struct scheduler *scheduler = pass->scheduler;
    int64_t size = job_size(job);
    if (outline->size)
        attempt_resize(job, outline->size);
    const struct plan complete = plan_with_units(scheduler, job, *outline), *plan = &complete;
    assert(plan->account ||
           plan->grade == GRADE_FIT); /* a holder whose queue has gone can only stay in place */

    bool touches_backfills = backfill_is_touched(scheduler, job, plan);
    bool is_routine = plan->grade == GRADE_PROVISION && job->record->reservation.method;
    if (plan->grade == GRADE_FIT) {
        grant_claim(scheduler, job, plan);
        if (!record_is_open(job->record))
            attempt_resize(job, size);
    } else if (plan->grade == GRADE_PROVISION &&
               (job->record->reservation.method || (dry_run_is_fresh(scheduler->fleet, job) &&
                                                    has_confirmed_quota(scheduler->ledger, job, plan)))) {
        provisioning_ask(scheduler->workloads, job, plan->account->flavor, &plan->units);
        move_charge(scheduler->ledger, job, plan->account);
        job->pending->obstacle.wait = WAIT_PROVIDER;
    } else if (plan->victims.len && dry_run_is_fresh(scheduler->fleet, job) &&
               !has_unconfirmed_victim(plan) && !has_unconfirmed_vacancy(job, plan) &&
               has_confirmed_quota(scheduler->ledger, job, plan)) {
        if (!job->allocation.account)
            attempt_set_backfill_deadline(job, backfill_deadline_ms(scheduler, job, plan));
        reservation_make(scheduler, job, plan);
        if (plan->provisions)
            provisioning_ask(scheduler->workloads, job, plan->account->flavor, &plan->units);
        move_charge(scheduler->ledger, job, plan->account);
        job->pending->obstacle.wait = plan->provisions ? WAIT_PROVIDER : wait_for_reservation(scheduler, job);
    } else {
        defer(scheduler, job, plan);
    }

    pass->grants += !is_routine;
    pass->claims += !is_routine && !job->deferred;
    bool is_same_as_last =
        is_routine && !plan->units.len && layout_equal(&record_layout, job->record, record_latest(job));
    if (!is_same_as_last)
        retry_rivals(scheduler, job);
    bool are_backfills_stale = scheduler->step->options.skip_nothing || pass->has_held_quota ||
                               (touches_backfills && !is_same_as_last);
    if (are_backfills_stale && !pass_has_claimed_enough(pass))
        backfill_renew(scheduler);
    pass->has_held_quota = false;
    pass_note_decision(pass);
}

void grant_reserved(struct scheduler *scheduler, struct job *job)
{
    struct plan plan = reservation_plan(scheduler, job);
    if (plan.grade != GRADE_NO_FIT) {
        job->pending->obstacle.wait = wait_for_reservation(scheduler, job);
        if (plan.grade == GRADE_FIT && !job->is_victim)
            grant_claim(scheduler, job, &plan);
        return;
    }
    LIST_EACH(const char *, name, job->record->reservation.slices)
        if (fleet_unit(scheduler->fleet, *name)->use->reserver == job)
            ledger_set_reserver(scheduler->ledger, fleet_unit(scheduler->fleet, *name), NULL);
    attempt_drop_reservation(job);
    retry_rivals(scheduler, job);
    if (job->record->stage == STAGE_IDLE)
        move_charge(scheduler->ledger, job, NULL);
}
