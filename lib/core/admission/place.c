#include "core/admission/place.h"

#include <stdlib.h>

#include "core/admission/backfill.h"
#include "core/fleet/health.h"
#include "core/job/record.h"

bool place_is_sound(struct core *core, const struct job *job, const struct slice *slice)
{
    int64_t left_ms = job_time_left_ms(job);
    int64_t margin_ms = job->spec->template.grace_ms + (left_ms == NEVER_MS ? 0 : left_ms);
    return health_of(core, slice, margin_ms).state == STATE_FREE &&
           !health_stranger(slice, slice->holder ? slice->holder : job);
}

bool place_is_open(struct core *core, const struct job *job, const struct slice *slice)
{
    if (slice->holder == job)
        return true;
    if (slice->reserver || slice->taker)
        return slice->reserver == job || slice->taker == job;
    return place_is_sound(core, job, slice) && backfill_lends_slice(core, job, slice);
}

bool place_is_ready(const struct job *job, const struct slice *slice)
{
    return slice->holder == job || (slice->survey.labelled && (!slice->leaver || slice->leaver == job));
}

struct vec place_vacancies(struct core *core, const struct job *job, const struct group *group)
{
    struct vec vacancies = {0};
    VEC_EACH(struct slice, slice, &group->slices)
        if ((!slice->holder || slice->holder == job) && place_is_open(core, job, slice))
            keep(core, &vacancies, slice);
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
};

/* One bit for each drawback, the gravest highest. */
static unsigned drawbacks_of(const struct job *job, const struct slice *slice)
{
    const bool drawbacks[] = {
        slice->holder != job,
        slice->saving && slice->saving->job != job,
        !place_is_ready(job, slice),
        !place_is_familiar(job, slice),
        slice->losses_ms[0] || slice->accuser,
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
    return order ? order : str_order(a->slice->name, b->slice->name);
}

void place_choose(struct core *core, const struct job *job, struct vec *slices, size_t count)
{
    if (slices->len <= count)
        return;
    struct choice *choices = arena_alloc(core->scratch, slices->len, sizeof *choices);
    VEC_EACH(struct slice, slice, slices)
        choices[slice_index] = (struct choice){slice, drawbacks_of(job, slice)};
    qsort(choices, slices->len, sizeof *choices, choice_order);
    for (slices->len = 0; slices->len < count; slices->len++)
        slices->at[slices->len] = choices[slices->len].slice;
}
