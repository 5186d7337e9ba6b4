#include "core/workload/assign.h"

#include <stdlib.h>

#include "core/fleet/cubes.h"
#include "core/types/names.h"
#include "core/workload/record.h"
#include "util/str.h"

static int64_t former_index(const struct record *record, const struct unit *unit)
{
    const struct holding *holding = record_holding(record, unit->name);
    const struct attempt *last = record_last_attempt(record);
    if (holding)
        return holding->index;
    return last ? str_index(unit->name, last->slices.at, last->slices.len) : -1;
}

struct cube {
    struct unit *unit;
    const char *gke_slice; /* that it could stay in */
    uint64_t index;        /* of the slice in which it is held; the highest if it is not */
};

static int cube_order(const void *left, const void *right)
{
    const struct cube *a = left, *b = right;
    int order = COMPARE(a->unit->summary.block_id, b->unit->summary.block_id);
    order = order ? order : COMPARE(a->index, b->index);
    order = order ? order : str_order(a->gke_slice, b->gke_slice);
    return order ? order : str_order(a->unit->name, b->unit->name);
}

static struct cube cube_for(const struct job *job, struct unit *unit)
{
    const struct holding *holding = unit->use->holder == job ? record_holding(job->record, unit->name) : NULL;
    const struct known_slice *known = cubes_reusable_slice(unit, &job->request.shape);
    if (holding)
        return (struct cube){unit, holding->gke_slice, (uint64_t)holding->index};
    return (struct cube){unit, known ? known->name : NULL, UINT64_MAX};
}

static struct vec *add_slice(struct step *step, struct vec *slices)
{
    struct vec *slice = arena_alloc(step->scratch, 1, sizeof *slice);
    step_push(step, slices, slice);
    return slice;
}

/* A vec of units for each slice, held ones first. The last slice of a block may be incomplete. */
static struct vec group_cubes(struct step *step, const struct job *job, const struct vec *units, size_t size)
{
    struct cube *cubes = arena_alloc(step->scratch, units->len, sizeof *cubes);
    VEC_EACH(struct unit, unit, units)
        cubes[unit_index] = cube_for(job, unit);
    qsort(cubes, units->len, sizeof *cubes, cube_order);
    struct vec slices = {0}, *open = NULL;
    for (size_t i = 0; i < units->len;) {
        if (cubes[i].gke_slice && i + size <= units->len &&
            str_eq(cubes[i].gke_slice, cubes[i + size - 1].gke_slice)) {
            for (struct vec *whole = add_slice(step, &slices); whole->len < size;)
                step_push(step, whole, cubes[i++].unit);
            continue;
        }
        if (!open || open->len == size ||
            ((struct unit *)open->at[0])->summary.block_id != cubes[i].unit->summary.block_id)
            open = add_slice(step, &slices);
        step_push(step, open, cubes[i++].unit);
    }
    return slices;
}

static struct vec group_units(struct step *step, const struct job *job, const struct vec *units, size_t size)
{
    if (size > 1)
        return group_cubes(step, job, units, size);
    struct vec slices = {0};
    for (size_t i = 0; i < units->len; i++)
        *add_slice(step, &slices) = (struct vec){&units->at[i], 1, 1};
    return slices;
}

/* Those that it holds choose first, then those that it ran on, and the rest fill the gaps. */
static struct vec **assign_indexes(struct step *step, const struct job *job, const struct vec *slices)
{
    int64_t count = job_size(job), gap = 0;
    struct vec **by_index = arena_alloc(step->scratch, (size_t)count, sizeof(struct vec *));
    bool *has_index = arena_alloc(step->scratch, slices->len, sizeof *has_index);
    for (int turn = 0; turn < 3; turn++) {
        VEC_EACH(struct vec, slice, slices) {
            const struct unit *unit = slice->at[0];
            if (has_index[slice_index] || (turn == 0 && unit->use->holder != job))
                continue;
            while (turn == 2 && gap < count && by_index[gap])
                gap++;
            int64_t index = turn == 2 ? gap : former_index(job->record, unit);
            if (index >= 0 && index < count && !by_index[index]) {
                by_index[index] = slice;
                has_index[slice_index] = true;
            }
        }
    }
    return by_index;
}

static const char *gke_slice_of(struct step *step, const struct job *job, const struct vec *units,
                                size_t size)
{
    if (units->len < size || !((struct unit *)units->at[0])->summary.needs_forming)
        return NULL;
    const char **ids = arena_alloc(step->scratch, size, sizeof *ids);
    VEC_EACH(struct unit, unit, units)
        ids[unit_index] = unit->summary.partition;
    return names_gke_slice(step->scratch, job->request.shape.topology, (text_list){ids, size});
}

void assign_units(struct ledger *ledger, struct job *job, const char *flavor, const struct vec *units)
{
    struct step *step = ledger->step;
    struct record *record = record_edit(job);
    size_t size = slice_size(&job->request.shape, units->at[0]), count = 0;
    struct vec slices = group_units(step, job, units, size), **by_index = assign_indexes(step, job, &slices);
    struct holding *holdings = arena_alloc(step->scratch, units->len, sizeof *holdings);
    for (int64_t index = 0; index < job_size(job); index++) {
        if (!by_index[index])
            continue;
        vec_sort(by_index[index], unit_order);
        const char *gke_slice = gke_slice_of(step, job, by_index[index], size);
        VEC_EACH(struct unit, unit, by_index[index]) {
            const struct unit_summary *summary = &unit->summary;
            holdings[count++] = (struct holding){index,
                                                 unit->name,
                                                 summary->pool,
                                                 summary->digest,
                                                 .partition = summary->partition,
                                                 .gke_slice = gke_slice};
            ledger_set_holder(ledger, unit, job);
            fleet_note_new_claim(unit);
            record->zone = summary->zone;
        }
    }
    record->slices.at = holdings;
    record->slices.len = count;
    record->flavor = arena_strdup(step->scratch, flavor);
}
