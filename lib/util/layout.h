/* Tables that describe plain structs. One table gives copying, comparing and (in layout_json.h) both
 * directions of JSON, so a new field cannot be missed by one of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/list.h"
#include "util/mem.h"

enum field_type {
    FIELD_TEXT,   /* const char *; left out when NULL */
    FIELD_FLAG,   /* bool; left out when false */
    FIELD_NUMBER, /* int64_t, in units of 1/scale */
    FIELD_TIME,   /* int64_t milliseconds; left out when 0 */
    FIELD_ENUM,   /* an enum that indexes `names`; left out where the name is NULL */
    FIELD_LIST,   /* LIST_OF(items); left out when empty */
};

struct field {
    const char *path; /* keys joined by dots; "" for a list's bare item */
    size_t offset;
    enum field_type type;
    int64_t scale;  /* 0 counts as 1 */
    int64_t absent; /* a number's value when it is missing */
    bool always;    /* write the number even then */
    bool is_shared; /* a text that many objects have, which is read into one copy */
    const char *const *names;
    size_t name_count;
    const struct layout *items;
};

struct layout {
    size_t size;
    const struct field *fields;
    size_t count;
};

#define LAYOUT(type, table) {sizeof(type), table, ARRAY_LEN(table)}
#define FIELD(owner, member, json_path, ...)                                                                 \
    {.path = (json_path), .offset = offsetof(owner, member), .type = __VA_ARGS__}
#define ENUM_OF(table) FIELD_ENUM, .names = (table), .name_count = ARRAY_LEN(table)

/* The items of a text_list and of a list of times. */
extern const struct layout text_layout, time_layout;

/* Gives every field its absent value. */
void layout_clear(const struct layout *layout, void *value);

/* A deep copy in `arena`. */
void *layout_clone(const struct layout *layout, const void *value, struct arena *arena) NEVER_NULL;

bool layout_equal(const struct layout *layout, const void *a, const void *b);

/* What any LIST_OF() looks like; reach one only through memcpy(). */
struct any_list {
    const char *at;
    size_t len;
};
