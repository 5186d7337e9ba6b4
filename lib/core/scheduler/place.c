#include "core/scheduler/place.h"

#include "core/fleet/health.h"
#include "core/scheduler/backfill.h"
#include "core/scheduler/new_units.h"
#include "core/workload/occupancy.h"
#include "core/workload/provisioning.h"
#include "core/workload/unplaced.h"
#include "util/sort.h"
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
    for (size_t i = 0; i < units->len && vacancies.len < most; i++)
        if (!unit_holder(units->at[i], job) && place_is_open(scheduler, job, units->at[i]))
            step_push(scheduler->step, &vacancies, units->at[i]);
    return vacancies;
}

bool place_is_familiar(const struct job *job, const struct unit *unit)
{
    const struct attempt *last = record_last_attempt(job->record);
    return unit->use->holder == job ||
           (last && str_index(unit->name, last->slices.at, last->slices.len) >= 0);
}

struct choice {
    struct unit *unit;
    unsigned drawbacks;
    int64_t waste;
};

int64_t place_waste(const struct unit *unit)
{
    int64_t chips = 0;
    for (size_t i = 0; unit_is_subslice(unit) && i < unit->overlapping.len; i++) {
        const struct unit *other = unit->overlapping.at[i];
        chips += unit_holder(other, NULL) ? 0 : other->summary.shape.chips;
    }
    return chips;
}

/* One bit for each drawback, the gravest highest. */
static unsigned drawbacks_of(const struct job *job, const struct unit *unit)
{
    const bool drawbacks[] = {
        unit->use->holder != job,
        unit->use->backfill && unit->use->backfill->job != job,
        !place_is_ready(job, unit),
        !place_is_familiar(job, unit),
        unit_is_subslice(unit),
        !provisioning_came_for(job, unit),
        unit->parent->losses_ms[0] || unit->parent->accuser,
        unit->summary.ends_ms != 0,
    };
    unsigned bits = 0;
    for (size_t i = 0; i < ARRAY_LEN(drawbacks); i++)
        bits = bits << 1 | drawbacks[i];
    return bits;
}

static int choice_order(const void *left, const void *right)
{
    const struct choice *a = left, *b = right;
    int order = COMPARE(a->drawbacks, b->drawbacks);
    order = order ? order : COMPARE(a->waste, b->waste);
    return order ? order : str_order(a->unit->name, b->unit->name);
}

void place_choose(struct step *step, const struct job *job, struct vec *units, size_t count)
{
    if (units->len <= count)
        return;
    struct choice *choices = arena_alloc(step->scratch, units->len, sizeof *choices);
    VEC_EACH(struct unit, unit, units)
        choices[unit_index] = (struct choice){unit, drawbacks_of(job, unit), place_waste(unit)};
    sort_first(choices, units->len, sizeof *choices, count, choice_order);
    for (units->len = 0; units->len < count; units->len++)
        units->at[units->len] = choices[units->len].unit;
}
