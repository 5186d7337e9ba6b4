#include "core/scheduler/choose.h"

#include <stdlib.h>

#include "core/fleet/cubes.h"
#include "core/scheduler/backfill.h"
#include "core/scheduler/place.h"
#include "core/workload/provisioning.h"
#include "util/sort.h"
#include "util/str.h"

/* The gravest first. Those up to DRAWBACK_NEW_SLICE also decide between blocks. */
enum drawback {
    DRAWBACK_NOT_HELD,
    DRAWBACK_RESERVED,
    DRAWBACK_DEGRADED,
    DRAWBACK_NEW_SLICE,
    DRAWBACK_VACANT_CUBE, /* it would stand idle until the victims have left */
    DRAWBACK_NOT_READY,
    DRAWBACK_OLD_SLICE,
    DRAWBACK_UNFAMILIAR,
    DRAWBACK_SUBSLICE,
    DRAWBACK_NOT_ORDERED,
    DRAWBACK_SUSPECT,
    DRAWBACK_ENDING,
    DRAWBACK_COUNT
};

struct choice {
    struct unit *unit;
    unsigned drawbacks;    /* a bit for each, the gravest highest */
    const char *gke_slice; /* that it could stay in */
    int64_t waste;
};

static bool has_drawback(const struct choice *choice, enum drawback drawback)
{
    return choice->drawbacks >> (DRAWBACK_COUNT - 1 - drawback) & 1;
}

static struct choice choice_of(const struct job *job, struct unit *unit)
{
    const struct known_slice *reusable = cubes_reusable_slice(unit, &job->request.shape);
    const bool drawbacks[DRAWBACK_COUNT] = {
        [DRAWBACK_NOT_HELD] = unit->use->holder != job,
        [DRAWBACK_RESERVED] = unit->use->backfill && unit->use->backfill->job != job,
        [DRAWBACK_DEGRADED] = unit->summary.is_degraded,
        [DRAWBACK_NEW_SLICE] = !reusable,
        [DRAWBACK_VACANT_CUBE] = unit->summary.needs_forming && !unit_holder(unit, NULL),
        [DRAWBACK_NOT_READY] = !place_is_ready(job, unit),
        [DRAWBACK_OLD_SLICE] = !reusable && cubes_slice_on(unit),
        [DRAWBACK_UNFAMILIAR] = !place_is_familiar(job, unit),
        [DRAWBACK_SUBSLICE] = unit_is_subslice(unit),
        [DRAWBACK_NOT_ORDERED] = !provisioning_came_for(job, unit),
        [DRAWBACK_SUSPECT] = unit->parent->losses_ms[0] || unit->parent->accuser,
        [DRAWBACK_ENDING] = unit->summary.ends_ms != 0,
    };
    struct choice choice = {unit, .gke_slice = reusable ? reusable->name : NULL, .waste = place_waste(unit)};
    for (size_t i = 0; i < DRAWBACK_COUNT; i++)
        choice.drawbacks = choice.drawbacks << 1 | drawbacks[i];
    return choice;
}

static int choice_order(const void *left, const void *right)
{
    const struct choice *a = left, *b = right;
    int order = COMPARE(a->unit->summary.block_id, b->unit->summary.block_id);
    order = order ? order : COMPARE(a->drawbacks, b->drawbacks);
    order = order ? order : COMPARE(a->waste, b->waste);
    order = order || a->gke_slice == b->gke_slice ? order : str_order(a->gke_slice, b->gke_slice);
    return order ? order : str_order(a->unit->name, b->unit->name);
}

/* The choices that are left in one block, best first. */
struct block {
    const struct choice *next, *end;
};

/* Of the next slice from a block. Less is better, and earlier counts more. */
struct cost {
    int64_t is_incomplete, drawbacks[DRAWBACK_NEW_SLICE + 1], waste, vacancies;
};

static struct cost cost_of(const struct block *block, size_t size)
{
    int64_t vacancies = block->end - block->next, taken = MIN(vacancies, (int64_t)size);
    struct cost cost = {taken < (int64_t)size, {(int64_t)size - taken}, .vacancies = vacancies};
    for (const struct choice *choice = block->next; choice < block->next + taken; choice++) {
        for (enum drawback drawback = 0; drawback <= DRAWBACK_NEW_SLICE; drawback++)
            cost.drawbacks[drawback] += has_drawback(choice, drawback);
        cost.waste += choice->waste;
    }
    return cost;
}

/* In the end the tightest fit wins, which leaves large blocks whole. */
static bool is_cheaper(const struct block *a, const struct block *b, size_t size)
{
    struct cost of_a = cost_of(a, size), of_b = cost_of(b, size);
    int order = COMPARE(of_a.is_incomplete, of_b.is_incomplete);
    for (size_t i = 0; i < ARRAY_LEN(of_a.drawbacks); i++)
        order = order ? order : COMPARE(of_a.drawbacks[i], of_b.drawbacks[i]);
    order = order ? order : COMPARE(of_a.waste, of_b.waste);
    order = order ? order : COMPARE(of_a.vacancies, of_b.vacancies);
    return (order ? order : str_order(a->next->unit->name, b->next->unit->name)) < 0;
}

static bool is_worth_taking(const struct block *block, size_t size)
{
    return block->next < block->end &&
           ((size_t)(block->end - block->next) >= size || !has_drawback(block->next, DRAWBACK_NOT_HELD));
}

static void choose_in_blocks(struct step *step, struct choice *choices, struct vec *units, size_t count,
                             size_t size)
{
    qsort(choices, units->len, sizeof *choices, choice_order);
    struct vec blocks = {0};
    for (const struct choice *start = choices, *end = start; start < choices + units->len; start = end) {
        while (end < choices + units->len && end->unit->summary.block_id == start->unit->summary.block_id)
            end++;
        step_push(step, &blocks,
                  arena_copy(step->scratch, &(struct block){start, end}, 1, sizeof(struct block)));
    }
    for (units->len = 0; count; count--) {
        struct block *best = NULL;
        VEC_EACH(struct block, block, &blocks)
            if (is_worth_taking(block, size) && (!best || is_cheaper(block, best, size)))
                best = block;
        for (size_t i = 0; best && i < size && best->next < best->end; i++)
            units->at[units->len++] = best->next++->unit;
    }
}

void choose_slices(struct step *step, const struct job *job, struct vec *units, size_t count)
{
    size_t size = units->len ? slice_size(&job->request.shape, units->at[0]) : 1;
    if (size == 1 && units->len <= count)
        return;
    struct choice *choices = arena_alloc(step->scratch, units->len, sizeof *choices);
    VEC_EACH(struct unit, unit, units)
        choices[unit_index] = choice_of(job, unit);
    if (choices->unit->summary.needs_forming) {
        choose_in_blocks(step, choices, units, count, size);
        return;
    }
    sort_first(choices, units->len, sizeof *choices, count, choice_order);
    for (units->len = 0; units->len < count; units->len++)
        units->at[units->len] = choices[units->len].unit;
}
