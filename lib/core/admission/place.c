#include "core/admission/place.h"

#include "core/admission/backfill.h"
#include "core/admission/provision.h"
#include "core/fleet/health.h"
#include "core/fleet/parts.h"
#include "core/job/record.h"
#include "core/job/unplaced.h"
#include "util/sort.h"

bool place_is_sound(struct core *core, const struct job *job, const struct slice *slice)
{
    int64_t left_ms = job_time_left_ms(job);
    int64_t margin_ms =
        job_grace_ms(job) + (left_ms == NEVER_MS || provision_came_for(job, slice) ? 0 : left_ms);
    return health_of(core, slice, margin_ms).state == STATE_FREE && !health_stranger(slice, job) &&
           !unplaced_avoids(job, slice);
}

bool place_is_open(struct core *core, const struct job *job, const struct slice *slice)
{
    if (slice->holder == job)
        return true;
    VEC_EACH(struct slice, kin, &slice->kin)
        if ((kin->reserver && kin->reserver != job) || (kin->taker && kin->taker != job))
            return false;
    if (slice->reserver || slice->taker)
        return true;
    return place_is_sound(core, job, slice) && !backfill_saving_against(core, job, slice) &&
           !provision_withholds(core, job, slice);
}

bool place_is_ready(const struct job *job, const struct slice *slice)
{
    return slice->holder == job || (slice->survey.labelled && !parts_leaver(slice, job));
}

struct vec place_vacancies(struct core *core, const struct job *job, struct group *group, size_t most)
{
    struct vec vacancies = {0};
    const struct vec *slices = job->record.slices.len ? &group->slices : demand_unheld(core, group);
    for (size_t i = 0; i < slices->len && vacancies.len < most; i++)
        if (!parts_holder(slices->at[i], job) && place_is_open(core, job, slices->at[i]))
            keep(core, &vacancies, slices->at[i]);
    return vacancies;
}

bool place_is_familiar(const struct job *job, const struct slice *slice)
{
    const struct attempt *last = record_last_attempt(&job->record);
    return slice->holder == job || (last && str_index(slice->name, last->slices.at, last->slices.len) >= 0);
}

struct choice {
    struct slice *slice;
    unsigned drawbacks;
    int64_t waste;
};

int64_t place_waste(const struct slice *slice)
{
    int64_t chips = 0;
    for (size_t i = 0; slice_is_part(slice) && i < slice->kin.len; i++) {
        const struct slice *kin = slice->kin.at[i];
        chips += parts_holder(kin, NULL) ? 0 : kin->survey.shape.chips;
    }
    return chips;
}

/* One bit for each drawback, the gravest highest. */
static unsigned drawbacks_of(const struct job *job, const struct slice *slice)
{
    const bool drawbacks[] = {
        slice->holder != job,
        slice->saving && slice->saving->job != job,
        !place_is_ready(job, slice),
        !place_is_familiar(job, slice),
        slice_is_part(slice),
        !provision_came_for(job, slice),
        slice->whole->losses_ms[0] || slice->whole->accuser,
        slice->survey.ends_ms != 0,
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
    return order ? order : str_order(a->slice->name, b->slice->name);
}

void place_choose(struct core *core, const struct job *job, struct vec *slices, size_t count)
{
    if (slices->len <= count)
        return;
    struct choice *choices = arena_alloc(core->scratch, slices->len, sizeof *choices);
    VEC_EACH(struct slice, slice, slices)
        choices[slice_index] = (struct choice){slice, drawbacks_of(job, slice), place_waste(slice)};
    sort_first(choices, slices->len, sizeof *choices, count, choice_order);
    for (slices->len = 0; slices->len < count; slices->len++)
        slices->at[slices->len] = choices[slices->len].slice;
}
