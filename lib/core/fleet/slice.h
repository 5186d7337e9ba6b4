/* A slice is what one replica of a job runs on: one unit, or several of one block that their provider joins.
 * Node pools and sub-slices are complete by themselves, and so is a cube for a slice of its own size. */
#pragma once

#include "core/fleet/fleet.h"

struct slice {
    const struct holding *holdings; /* one for each unit; they all have the slice's index */
    struct vec units;
};
typedef LIST_OF(struct slice) slice_list;

/* The slices that a record holds, whole or not, by rising index. They last until the next step. */
slice_list slices_of(struct fleet *fleet, const struct record *record);

/* Whether workers can start on it: its units have no flaw, and their chips add up to the shape. */
bool slice_is_ready(const struct slice *slice, const struct shape *shape);

/* Whether a slice of that shape can be made of such units, and how many it then takes. */
bool slice_can_use(const struct shape *shape, const struct unit *unit);
static inline size_t slice_size(const struct shape *shape, const struct unit *unit)
{
    return unit->summary.needs_forming && shape->chips > CUBE_CHIPS ? (size_t)shape->chips / CUBE_CHIPS : 1;
}

/* Makes slices of units in the order in which they come. A zeroed one with the first two members is empty. */
struct slice_builder {
    struct step *step;
    size_t size;
    struct vec units; /* of the slices that are complete */
    int64_t slices;
    struct vec blocks; /* each a vec of its units that are left over */
};

/* Returns how many slices are complete. */
int64_t slice_builder_add(struct slice_builder *builder, struct unit *unit);

/* How many slices of `size` units these make. */
int64_t slice_count(struct step *step, size_t size, const struct vec *units);
