#include "util/vec.h"

#include <stdlib.h>
#include <string.h>

#include "util/mem.h"

void vec_push(struct vec *vec, void *item)
{
    if (vec->len == vec->cap) {
        vec->cap = MAX(vec->cap * 2, 2);
        vec->at = xreallocarray(vec->at, vec->cap, sizeof *vec->at);
    }
    vec->at[vec->len++] = item;
}

void vec_push_in(struct arena *arena, struct vec *vec, void *item)
{
    if (vec->len == vec->cap) {
        vec->cap = MAX(vec->cap * 2, 4);
        void **grown = arena_alloc(arena, vec->cap, sizeof *grown);
        vec->at = vec->len ? memcpy(grown, vec->at, vec->len * sizeof *grown) : grown;
    }
    vec->at[vec->len++] = item;
}

void vec_insert_sorted(struct vec *vec, void *item, vec_order_fn *order)
{
    size_t low = 0, high = vec->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (order(&vec->at[middle], &item) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    vec_push(vec, item);
    memmove(&vec->at[low + 1], &vec->at[low], (vec->len - 1 - low) * sizeof *vec->at);
    vec->at[low] = item;
}

static size_t index_of(const struct vec *vec, const void *item)
{
    size_t index = 0;
    while (index < vec->len && vec->at[index] != item)
        index++;
    return index;
}

void vec_remove(struct vec *vec, const void *item)
{
    size_t index = index_of(vec, item);
    if (index == vec->len)
        return;
    vec->len--;
    memmove(&vec->at[index], &vec->at[index + 1], (vec->len - index) * sizeof *vec->at);
}

bool vec_has(const struct vec *vec, const void *item)
{
    return index_of(vec, item) < vec->len;
}

void vec_sort(struct vec *vec, vec_order_fn *order)
{
    /* Many lists are sorted again after little or no change. */
    size_t sorted = 1;
    while (sorted < vec->len && order(&vec->at[sorted - 1], &vec->at[sorted]) <= 0)
        sorted++;
    if (sorted < vec->len)
        qsort(vec->at, vec->len, sizeof *vec->at, order);
}

void vec_fini(struct vec *vec)
{
    free(vec->at);
    *vec = (struct vec){0};
}
