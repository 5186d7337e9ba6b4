/* Strings to non-NULL pointers, in order of insertion. It copies keys and does not own values.
 * A zeroed map is empty. */
#pragma once

#include <stddef.h>

struct map_node;
struct map {
    struct map_node *head;
};

void *map_get(const struct map *map, const char *key); /* NULL if absent, or if the key is NULL */
void map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key); /* returns the old value */
size_t map_len(const struct map *map);
void map_fini(struct map *map); /* leaves it empty and usable */

/* Returns the value at the cursor and moves on, or returns NULL at the end. */
void *map_next(struct map *cursor);

/* Declares `type *item`. The body may remove the current item, but no other. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` are declared here.
#define MAP_EACH(type, item, table)                                                                          \
    for (struct map item##_cursor = *(table); item##_cursor.head; item##_cursor.head = NULL)                 \
        for (type * item; (item = map_next(&item##_cursor));)
// NOLINTEND(bugprone-macro-parentheses)
