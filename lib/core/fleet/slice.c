#include "core/fleet/slice.h"

slice_list slices_of(struct fleet *fleet, const struct record *record)
{
    struct slice *slices = arena_alloc(fleet->step->scratch, record->slices.len, sizeof *slices);
    size_t count = 0;
    LIST_EACH(struct holding, holding, record->slices) {
        if (!count || slices[count - 1].index != holding->index)
            slices[count++].index = holding->index;
        step_push(fleet->step, &slices[count - 1].units, fleet_unit(fleet, holding->name));
    }
    return (slice_list){slices, count};
}

bool slice_is_ready(const struct slice *slice, const struct shape *shape)
{
    int64_t chips = 0;
    VEC_EACH(struct unit, unit, &slice->units) {
        if (unit->summary.flaw)
            return false;
        chips += unit->summary.shape.chips;
    }
    return chips == shape->chips;
}
