#pragma once

#include "util/json.h"
#include "util/layout.h"

/* The caller deletes the result. */
cJSON *layout_to_json(const struct layout *layout, const void *value) NEVER_NULL;

/* Sets every field of `value` that the layout lists, from `json`, which may be NULL. */
void layout_from_json(const struct layout *layout, void *value, struct json_reader *reader,
                      const cJSON *json);

/* Reads the array at `path` into the LIST_OF() at `list`. */
void layout_read_list(const struct layout *items, void *list, struct json_reader *reader, const cJSON *json,
                      const char *path);
