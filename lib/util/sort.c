#include "util/sort.h"

#include <stdlib.h>
#include <string.h>

#include "util/mem.h"

void sort_first(void *items, size_t count, size_t size, size_t wanted, vec_order_fn *order)
{
    char *first = items;
    wanted = MIN(wanted, count);
    if (!wanted)
        return;
    qsort(first, wanted, size, order);
    char *end = first + wanted * size;
    for (const char *item = end; item < first + count * size; item += size) {
        char *place = end;
        while (place > first && order(item, place - size) < 0)
            place -= size;
        if (place == end)
            continue;
        memmove(place + size, place, (size_t)(end - place) - size);
        memcpy(place, item, size);
    }
}
