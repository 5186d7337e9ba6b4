/* Building and reading JSON on cJSON. Keys are matched by exact case, unlike cJSON's default. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/mem.h"

/* Building. Containers take over their values and leave out those that are NULL, so an optional field
 * needs no branch:  JSON_OBJECT({"name", json_string(name)}, {"count", json_int(3)}). */
struct json_member {
    const char *key; /* copied */
    cJSON *value;
};
#define JSON_OBJECT(...) json_object_of((const struct json_member[]){__VA_ARGS__, {NULL, NULL}})
#define JSON_ARRAY(...)                                                                                      \
    json_array_of((cJSON *[]){__VA_ARGS__}, sizeof((cJSON *[]){__VA_ARGS__}) / sizeof(cJSON *))
cJSON *json_object_of(const struct json_member *members) NEVER_NULL;
cJSON *json_array_of(cJSON *const *items, size_t count) NEVER_NULL;
cJSON *json_object(void) NEVER_NULL;
cJSON *json_array(void) NEVER_NULL;
cJSON *json_null(void) NEVER_NULL;
cJSON *json_bool(bool value) NEVER_NULL;
cJSON *json_int(int64_t value) NEVER_NULL;
cJSON *json_number(double value) NEVER_NULL;
cJSON *json_string(const char *text); /* NULL for NULL */
cJSON *json_time(int64_t time_ms);    /* NULL for 0 */
cJSON *json_copy(const cJSON *item);  /* NULL for NULL */

/* Both take over `value`, and do nothing if it is NULL. json_set() replaces a member of that name. */
void json_set(cJSON *object, const char *key, cJSON *value);
void json_push(cJSON *array, cJSON *value);

/* The member of that name, which is added, or replaces a value of another type, if need be. */
cJSON *json_edit_map(cJSON *parent, const char *key) NEVER_NULL;
cJSON *json_edit_list(cJSON *parent, const char *key) NEVER_NULL;

/* Applies a JSON merge patch. */
void json_merge(cJSON *target, const cJSON *patch);

/* Compact text, which the caller frees. json_finish() also deletes the tree. */
char *json_print(const cJSON *item) NEVER_NULL;
char *json_finish(cJSON *item) NEVER_NULL;

/* NULL unless the bytes are exactly one JSON value. A NUL must follow them. The caller deletes the result. */
cJSON *json_parse(const char *text, size_t length);

/* From now on trees are made in the arena, and deleting them does nothing; NULL goes back to the heap.
 * Returns the previous choice. A tree must be edited and deleted under the choice that it was made under.
 * Loop thread only. */
struct arena *json_allocate_in(struct arena *arena);

/* Like json_parse(), but faster, and the tree goes with the arena. Loop thread only. */
const cJSON *json_parse_in(struct arena *arena, const char *text, size_t length);

/* Reading. All accept NULL and return NULL for what is absent or null. Results are borrowed from the tree.
 * A path is keys joined by dots, and "" is the item itself; json_get() takes one key, dots and all. */
cJSON *json_get(const cJSON *object, const char *key);
cJSON *json_at(const cJSON *item, const char *path);
const char *json_text_at(const cJSON *item, const char *path); /* NULL unless it is a string */

/* Typed getters. An absent value gives the fallback (or NULL, false, 0). So does one of the wrong type,
 * and the first of those is described in `error`. Strings are copied into the arena. */
struct json_reader {
    struct arena *arena;
    const char *error;
};
void json_complain(struct json_reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
const char *json_read_string(struct json_reader *reader, const cJSON *item, const char *path);
bool json_read_bool(struct json_reader *reader, const cJSON *item, const char *path);
int64_t json_read_int(struct json_reader *reader, const cJSON *item, const char *path, int64_t fallback);
double json_read_number(struct json_reader *reader, const cJSON *item, const char *path, double fallback);
int64_t json_read_time(struct json_reader *reader, const cJSON *item, const char *path);
const cJSON *json_read_array(struct json_reader *reader, const cJSON *item, const char *path);
const cJSON *json_read_object(struct json_reader *reader, const cJSON *item, const char *path);
