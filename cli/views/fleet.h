/* Both take a list of struct tpu_slice, sorted by name. */
#pragma once

#include "core/types/objects.h"
#include "ui/page.h"
#include "util/json.h"
#include "util/vec.h"

/* A row for each flavor and shape, with a cell for each host or, in a large fleet, for each slice. */
void fleet_draw_map(struct page *page, const struct vec *slices);

/* With `only_troubled`, the first few of those that are neither free nor serving a job well. */
void fleet_draw_list(struct page *page, const struct vec *slices, bool only_troubled);

cJSON *fleet_slice_to_json(struct arena *arena, const struct tpu_slice *slice) NEVER_NULL;

int64_t fleet_chips(struct arena *arena, const struct slice_status *status);
const char *fleet_cell(enum slice_state state);

/* A job has one colour in the map and in the list. */
const char *fleet_style(const struct slice_status *status);
