/* A slice is what one replica of a job runs on: one unit, or several that their provider has joined. Node
 * pools and sub-slices are complete by themselves, so with them every slice has exactly one unit. */
#pragma once

#include "core/fleet/fleet.h"

struct slice {
    int64_t index; /* among the job's slices */
    struct vec units;
};
typedef LIST_OF(struct slice) slice_list;

/* The slices that a record holds, by rising index. They last until the next step. */
slice_list slices_of(struct fleet *fleet, const struct record *record);

/* Whether workers can start on it: its units have no flaw, and their chips add up to the shape. */
bool slice_is_ready(const struct slice *slice, const struct shape *shape);
