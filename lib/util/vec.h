/* A growing list of non-NULL pointers that it does not own. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct vec {
    void **at;
    size_t len, cap;
};

/* Gets pointers to two elements, as qsort() does. */
typedef int vec_order_fn(const void *a, const void *b);

void vec_push(struct vec *vec, void *item);

/* For a list that lives in the arena, and so takes neither vec_push() nor vec_fini(). */
struct arena;
void vec_push_in(struct arena *arena, struct vec *vec, void *item);

void vec_insert_sorted(struct vec *vec, void *item, vec_order_fn *order);
void vec_remove(struct vec *vec, const void *item); /* keeps the order; the item may be absent */
bool vec_has(const struct vec *vec, const void *item);
void vec_sort(struct vec *vec, vec_order_fn *order);
void vec_fini(struct vec *vec); /* leaves it empty and usable */

static inline void *vec_get(const struct vec *vec, size_t index)
{
    return index < vec->len ? vec->at[index] : NULL;
}

/* Declares `type *item` and `size_t item_index`. The body may push to the list, but not remove from it. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` are declared here.
#define VEC_EACH(type, item, vec)                                                                            \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                             \
        for (type * item; (item = vec_get(vec, item##_index)); item##_index++)
// NOLINTEND(bugprone-macro-parentheses)
