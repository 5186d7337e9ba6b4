#include "core/scheduler/holders.h"

#include "core/scheduler/pending.h"
#include "core/scheduler/place.h"
#include "core/scheduler/plan.h"
#include "core/scheduler/retry.h"
#include "core/workload/attempt.h"

/* What it holds already. */
static struct plan plan_as_held(struct scheduler *scheduler, const struct job *job)
{
    struct plan plan = {.account = job->allocation.account};
    LIST_EACH(struct holding, holding, job->record->slices)
        step_push(scheduler->step, &plan.units, fleet_unit(scheduler->fleet, holding->name));
    return plan;
}

struct plan holders_plan_in_place(struct scheduler *scheduler, const struct job *job)
{
    const struct record *record = job->record;
    const struct group *group = demand_group(job_demand(scheduler->fleet, job), record->flavor, record->zone);
    struct plan plan = plan_as_held(scheduler, job);
    for (size_t i = 0; group && job_slices_missing(job) && i < group->units.len; i++) {
        struct unit *unit = group->units.at[i];
        if (!unit_holder(unit, NULL) && place_is_open(scheduler, job, unit))
            step_push(scheduler->step, &plan.units, unit);
    }
    place_choose(scheduler->step, job, &plan.units, (size_t)job->request.wanted.most);
    plan.grade = wanted_grant(job->request.wanted, (int64_t)plan.units.len) ? GRADE_FIT : GRADE_NO_FIT;
    return plan;
}

/* Jobs that hold part of a set would otherwise wait for each other. */
static bool take_from_behind(struct pass *pass, struct job *job, struct plan *plan)
{
    struct scheduler *scheduler = pass->scheduler;
    const struct group *group =
        demand_group(job_demand(scheduler->fleet, job), job->record->flavor, job->record->zone);
    size_t missing = (size_t)wanted_missing(job->request.wanted, (int64_t)plan->units.len);
    struct vec taken = {0};
    for (size_t i = pass->holders.len; group && pass->holders.at[i - 1] != job; i--) {
        VEC_EACH(struct unit, unit, &group->units)
            if (taken.len < missing && unit->use->holder == pass->holders.at[i - 1] &&
                place_is_open(scheduler, job, unit))
                step_push(scheduler->step, &taken, unit);
    }
    if (taken.len < missing)
        return false;
    VEC_EACH(struct unit, unit, &taken) {
        attempt_drop_unit(scheduler->step, unit->use->holder, unit->name);
        ledger_set_previous_holder(scheduler->ledger, unit, unit->use->holder);
        ledger_set_holder(scheduler->ledger, unit, NULL);
        step_push(scheduler->step, &plan->units, unit);
    }
    plan->grade = GRADE_FIT;
    return true;
}

/* A holder that cannot complete its set takes the units that are ready, and is promised the rest. */
static void keep_waiting(struct pass *pass, struct job *job, const struct plan *plan)
{
    struct scheduler *scheduler = pass->scheduler;
    struct vec ready = {0};
    if (plan->units.len > job->record->slices.len)
        retry_rivals(scheduler, job);
    VEC_EACH(struct unit, unit, &plan->units) {
        ledger_set_next_holder(scheduler->ledger, unit, job);
        if (place_is_ready(job, unit))
            step_push(scheduler->step, &ready, unit);
    }
    if (ready.len > job->record->slices.len)
        attempt_assign(scheduler->ledger, job, job->record->flavor, &ready);
    job->pending->obstacle = (struct obstacle){WAIT_SLICES, job->record->flavor,
                                               .protected_until_ms = job->pending->protected_until_ms};
    pass_note_decision(pass);
}

/* In order: vacancies beside its slices, a full set elsewhere, the slices of those behind it, a hot swap. */
void holders_serve(struct pass *pass, struct job *job)
{
    struct scheduler *scheduler = pass->scheduler;
    if (job->pending->is_inadmissible && !retry_is_due(scheduler, job) &&
        !scheduler->step->options.skip_nothing) {
        struct plan held = plan_as_held(scheduler, job);
        keep_waiting(pass, job, &held);
        return;
    }
    job->pending->is_inadmissible = false;
    struct plan in_place = holders_plan_in_place(scheduler, job), anywhere = {0};
    if (in_place.grade != GRADE_FIT && pending_obstacle(scheduler->step, job) == WAIT_NONE)
        anywhere = plan_for(scheduler, job, true);
    if (in_place.grade == GRADE_FIT ||
        (anywhere.grade != GRADE_FIT && take_from_behind(pass, job, &in_place))) {
        grant_carry_out(pass, job, &in_place);
    } else if (anywhere.grade >= GRADE_PREEMPT) {
        grant_carry_out(pass, job, &anywhere);
    } else {
        job->pending->is_inadmissible = true;
        job->pending->protected_until_ms = anywhere.obstacle.protected_until_ms;
        keep_waiting(pass, job, &in_place);
    }
}
