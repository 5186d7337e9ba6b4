/* Lists that never change once made, in an arena or in static storage. Editing one means making another. */
#pragma once

#include <stddef.h>

#define LIST_OF(type)                                                                                        \
    struct {                                                                                                 \
        type const *at;                                                                                      \
        size_t len;                                                                                          \
    }

/* Declares `type const *item`. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` are declared here.
#define LIST_EACH(type, item, list)                                                                          \
    for (type const *item = (list).at; (list).len && item != (list).at + (list).len; item++)
// NOLINTEND(bugprone-macro-parentheses)

/* Points `list` at a copy in `arena` with one more item, and yields that zeroed item. */
#define LIST_GROW(arena, list)                                                                               \
    ((list).at = list_grown(arena, (list).at, (list).len++, sizeof *(list).at),                              \
     (void *)&(list).at[(list).len - 1])

/* Points `list` at a copy in `arena`, and yields the copy for editing. */
#define LIST_EDIT(arena, list)                                                                               \
    ((void *)((list).at = arena_copy(arena, (list).at, (list).len, sizeof *(list).at)))

struct arena;
void *list_grown(struct arena *arena, const void *items, size_t count, size_t size);

typedef LIST_OF(const char *) text_list;
