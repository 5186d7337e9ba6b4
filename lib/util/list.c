#include "util/list.h"

#include <string.h>

#include "util/mem.h"

void *list_grown(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count + 1, size);
    return count ? memcpy(copy, items, count * size) : copy;
}
