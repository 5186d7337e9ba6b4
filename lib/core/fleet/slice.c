#include "core/fleet/slice.h"

slice_list slices_of(struct fleet *fleet, const struct record *record)
{
    struct slice *slices = arena_alloc(fleet->step->scratch, record->slices.len, sizeof *slices);
    size_t count = 0;
    LIST_EACH(struct holding, holding, record->slices) {
        if (!count || slices[count - 1].holdings->index != holding->index)
            slices[count++].holdings = holding;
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

bool slice_can_use(const struct shape *shape, const struct unit *unit)
{
    const struct shape *own = &unit->summary.shape;
    if (!unit->summary.needs_forming || unit_is_subslice(unit))
        return own->topology && shape_equal(own, shape);
    return own->host_chips == shape->host_chips && shape_cubes(shape);
}

struct left_over {
    uint64_t block_id;
    struct vec units;
};

static struct vec *left_over_in(struct slice_builder *builder, uint64_t block_id)
{
    for (size_t i = builder->blocks.len; i-- > 0;)
        if (((struct left_over *)builder->blocks.at[i])->block_id == block_id)
            return &((struct left_over *)builder->blocks.at[i])->units;
    struct left_over *block = arena_alloc(builder->step->scratch, 1, sizeof *block);
    block->block_id = block_id;
    step_push(builder->step, &builder->blocks, block);
    return &block->units;
}

int64_t slice_builder_add(struct slice_builder *builder, struct unit *unit)
{
    if (builder->size == 1) {
        step_push(builder->step, &builder->units, unit);
        return ++builder->slices;
    }
    struct vec *units = left_over_in(builder, unit->summary.block_id);
    step_push(builder->step, units, unit);
    if (units->len < builder->size)
        return builder->slices;
    VEC_EACH(struct unit, member, units)
        step_push(builder->step, &builder->units, member);
    units->len = 0;
    return ++builder->slices;
}

int64_t slice_count(struct step *step, size_t size, const struct vec *units)
{
    if (size == 1)
        return (int64_t)units->len;
    struct slice_builder builder = {step, .size = size};
    VEC_EACH(struct unit, unit, units)
        slice_builder_add(&builder, unit);
    return builder.slices;
}
