#include "core/scheduler/place.h"

#include "core/fleet/health.h"
#include "core/scheduler/backfill.h"
#include "core/scheduler/new_units.h"
#include "core/workload/occupancy.h"
#include "core/workload/provisioning.h"
#include "core/workload/unplaced.h"
#include "util/str.h"

bool place_is_sound(struct step *step, const struct job *job, const struct unit *unit)
{
    int64_t left_ms = job_time_left_ms(job);
    int64_t margin_ms =
        job->request.grace_ms + (left_ms == NEVER_MS || provisioning_came_for(job, unit) ? 0 : left_ms);
    return health_of(step, unit, margin_ms).state == STATE_FREE && !occupancy_foreign_pod(unit, job) &&
           !unplaced_avoids(job, unit);
}

bool place_is_open(struct scheduler *scheduler, const struct job *job, const struct unit *unit)
{
    if (unit->use->holder == job)
        return true;
    VEC_EACH(struct unit, other, &unit->overlapping)
        if ((other->use->reserver && other->use->reserver != job) ||
            (other->use->next_holder && other->use->next_holder != job))
            return false;
    if (unit->use->reserver || unit->use->next_holder)
        return true;
    return place_is_sound(scheduler->step, job, unit) && !backfill_against(scheduler->step, job, unit) &&
           !new_units_withhold(scheduler, job, unit);
}

bool place_is_ready(const struct job *job, const struct unit *unit)
{
    return unit->use->holder == job || (unit->summary.labelled && !unit_previous_holder(unit, job));
}

struct vec place_vacancies(struct scheduler *scheduler, const struct job *job, struct group *group,
                           size_t most)
{
    struct vec vacancies = {0};
    const struct vec *units =
        job->record->slices.len ? &group->units : ledger_unheld(scheduler->ledger, group);
    struct slice_builder builder = {scheduler->step, .size = group->slice_size};
    for (size_t i = 0; i < units->len && (size_t)builder.slices < most; i++) {
        if (unit_holder(units->at[i], job) || !place_is_open(scheduler, job, units->at[i]))
            continue;
        step_push(scheduler->step, &vacancies, units->at[i]);
        slice_builder_add(&builder, units->at[i]);
    }
    return vacancies;
}

bool place_may_complete_in(const struct job *job, const char *flavor, const struct group *group)
{
    const struct record *record = job->record;
    bool is_alike =
        group ? str_eq(group->zone, record->zone) && group->needs_forming == record_is_on_cubes(record)
              : !record_is_on_cubes(record);
    return record->stage == STAGE_IDLE ||
           (str_eq(flavor, record->flavor) && (is_alike || !record->slices.len));
}

bool place_is_familiar(const struct job *job, const struct unit *unit)
{
    const struct attempt *last = record_last_attempt(job->record);
    return unit->use->holder == job ||
           (last && (str_index(unit->name, last->slices.at, last->slices.len) >= 0 ||
                     str_index(unit->name, last->cubes.at, last->cubes.len) >= 0));
}

int64_t place_waste(const struct unit *unit)
{
    int64_t chips = 0;
    for (size_t i = 0; unit_is_subslice(unit) && i < unit->overlapping.len; i++) {
        const struct unit *other = unit->overlapping.at[i];
        chips += unit_holder(other, NULL) ? 0 : other->summary.shape.chips;
    }
    return chips;
}
