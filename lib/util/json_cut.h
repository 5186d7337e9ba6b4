/* Leaves parts of JSON text unparsed. Stepping over a part costs a small fraction of building its tree. */
#pragma once

#include "util/buf.h"
#include "util/json.h"

/* A list of these ends with a NULL key. It applies to a map, or to each map in a list. */
struct json_cut {
    const char *key;
    const struct json_cut *inside; /* NULL: all of the member's value */
};
#define JSON_CUTS(...) ((const struct json_cut[]){__VA_ARGS__, {NULL, NULL}})

/* Appends the text with null in place of each map, list or string that is cut. What is cut is not checked,
 * but text that stops short still does. A NUL must follow the text. */
void json_cut(struct buf *out, const char *text, size_t length, const struct json_cut *cuts);

/* json_parse_in() of what is left. `cuts` may be NULL. */
const cJSON *json_parse_cut(struct arena *arena, const char *text, size_t length,
                            const struct json_cut *cuts);
