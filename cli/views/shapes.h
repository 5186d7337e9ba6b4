/* Shapes as the command line names them. */
#pragma once

#include "cli.h"
#include "core/types/shape.h"

/* Every generation and alias. */
text_list shapes_names(struct arena *arena);

/* By any of its names, sized ones too. */
bool shapes_find_family(struct arena *arena, const char *accelerator, struct shape_family *out);

/* "v5p-128" */
const char *shapes_sized_name(struct arena *arena, const struct shape_family *family,
                              const struct shape *shape);

/* Says that there is no such accelerator, and which may be meant. */
const char *shapes_unknown(struct arena *arena, const char *accelerator) NEVER_NULL;

/* Returns NULL, or what is wrong in terms of flags. `out` has a topology if only the tables object. */
const char *shapes_read(struct arena *arena, const char *accelerator, const char *topology,
                        int64_t host_chips, struct shape *out);

cJSON *shapes_to_json(struct arena *arena, const struct shape_family *family,
                      const struct shape *shape) NEVER_NULL;
