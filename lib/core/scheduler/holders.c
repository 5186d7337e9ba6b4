#include "core/scheduler/holders.h"

#include "core/scheduler/choose.h"
#include "core/scheduler/pending.h"
#include "core/scheduler/place.h"
#include "core/scheduler/plan.h"
#include "core/scheduler/retry.h"
#include "core/workload/assign.h"
#include "core/workload/attempt.h"

/* What it holds already. */
static struct plan plan_as_held(struct scheduler *scheduler, const struct job *job)
{
    struct plan plan = {.account = job->allocation.account};
    LIST_EACH(struct holding, holding, job->record->slices)
        step_push(scheduler->step, &plan.units, fleet_unit(scheduler->fleet, holding->name));
    return plan;
}

static struct plan plan_in(struct scheduler *scheduler, const struct job *job, const struct group *group)
{
    struct plan plan = plan_as_held(scheduler, job);
    VEC_EACH(struct unit, unit, &group->units)
        if (!unit_holder(unit, NULL) && place_is_open(scheduler, job, unit))
            step_push(scheduler->step, &plan.units, unit);
    choose_slices(scheduler->step, job, &plan.units, (size_t)job_size(job));
    if (slice_count(scheduler->step, group->slice_size, &plan.units) >= job_size(job))
        plan.grade = GRADE_FIT;
    return plan;
}

/* The group of the units that it holds or, if it has lost all, the first in their zone. May be NULL. */
static const struct group *group_of(struct scheduler *scheduler, const struct job *job)
{
    VEC_EACH(struct group, group, &job_demand(scheduler->fleet, job)->groups)
        if (str_eq(group->zone, job->record->zone) && place_may_complete_in(job, group->flavor, group))
            return group;
    return NULL;
}

struct plan holders_plan_in_place(struct scheduler *scheduler, const struct job *job)
{
    const struct group *group = job_slices_missing(job) ? group_of(scheduler, job) : NULL;
    if (group)
        return plan_in(scheduler, job, group);
    struct plan plan = plan_as_held(scheduler, job);
    choose_slices(scheduler->step, job, &plan.units, (size_t)job_size(job));
    plan.grade = job_slices_missing(job) ? GRADE_NO_FIT : GRADE_FIT;
    return plan;
}

/* Jobs that hold part of a set would otherwise wait for each other. */
static bool take_from_behind(struct pass *pass, struct job *job, struct plan *plan)
{
    struct scheduler *scheduler = pass->scheduler;
    const struct group *group = group_of(scheduler, job);
    if (!group)
        return false;
    int64_t least = job_size(job);
    struct slice_builder builder = {scheduler->step, .size = group->slice_size};
    VEC_EACH(struct unit, unit, &plan->units)
        slice_builder_add(&builder, unit);
    for (size_t i = pass->holders.len; pass->holders.at[i - 1] != job; i--) {
        VEC_EACH(struct unit, unit, &group->units)
            if (builder.slices < least && unit->use->holder == pass->holders.at[i - 1] &&
                place_is_open(scheduler, job, unit))
                slice_builder_add(&builder, unit);
    }
    if (builder.slices < least)
        return false;
    VEC_EACH(struct unit, unit, &builder.units) {
        if (!unit->use->holder || unit->use->holder == job)
            continue;
        attempt_drop_unit(scheduler->step, unit->use->holder, unit->name);
        ledger_add_previous_holder(scheduler->ledger, unit, unit->use->holder);
        ledger_set_holder(scheduler->ledger, unit, NULL);
    }
    plan->units = builder.units;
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
        assign_units(scheduler->ledger, job, job->record->flavor, &ready);
    job->pending->obstacle = (struct obstacle){WAIT_SLICES, job->record->flavor,
                                               .protected_until_ms = job->pending->protected_until_ms};
    pass_note_decision(pass);
}

/* The largest count that the plan's units make, if there is one. */
static struct plan plan_smaller(struct scheduler *scheduler, const struct job *job, struct plan plan)
{
    size_t slice = plan.units.len ? slice_size(&job->request.shape, plan.units.at[0]) : 1;
    plan.size = wanted_grant(job->request.wanted, slice_count(scheduler->step, slice, &plan.units));
    if (plan.size) {
        choose_slices(scheduler->step, job, &plan.units, (size_t)plan.size);
        plan.grade = GRADE_FIT;
    }
    return plan;
}

/* In order: vacancies beside its slices, a full set elsewhere, a smaller count, the slices of those behind
 * it, a hot swap. The last two are only for its least count. */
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
    if (in_place.grade != GRADE_FIT && anywhere.grade != GRADE_FIT &&
        job_size(job) > wanted_least(job->request.wanted)) {
        in_place = plan_smaller(scheduler, job, in_place);
        if (in_place.grade != GRADE_FIT) {
            attempt_resize(job, wanted_least(job->request.wanted));
            ledger_allocate(scheduler->ledger, &job->allocation, job->allocation.account, job->record->chips);
            retry_rivals(scheduler, job);
            holders_serve(pass, job);
            return;
        }
    }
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
