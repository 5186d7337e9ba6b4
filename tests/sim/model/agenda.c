#include "agenda.h"

#include <stdbool.h>
#include <stdlib.h>

#include "util/mem.h"
#include "util/timefmt.h"

static bool is_before(const struct appointment *a, const struct appointment *b)
{
    return a->time_ms != b->time_ms ? a->time_ms < b->time_ms : a->serial < b->serial;
}

void agenda_add(struct agenda *agenda, int64_t time_ms, action_fn *action, void *subject)
{
    if (agenda->len == agenda->cap) {
        agenda->cap = MAX(2 * agenda->cap, 64);
        agenda->heap = xreallocarray(agenda->heap, agenda->cap, sizeof *agenda->heap);
    }
    struct appointment added = {time_ms, agenda->serial++, action, subject};
    size_t hole = agenda->len++;
    for (; hole && is_before(&added, &agenda->heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        agenda->heap[hole] = agenda->heap[(hole - 1) / 2];
    agenda->heap[hole] = added;
}

int64_t agenda_next_ms(const struct agenda *agenda)
{
    return agenda->len ? agenda->heap[0].time_ms : NEVER_MS;
}

struct appointment agenda_take(struct agenda *agenda)
{
    struct appointment *heap = agenda->heap, first = heap[0], last = heap[--agenda->len];
    size_t hole = 0;
    for (size_t child = 1; child < agenda->len; hole = child, child = 2 * hole + 1) {
        if (child + 1 < agenda->len && is_before(&heap[child + 1], &heap[child]))
            child++;
        if (!is_before(&heap[child], &last))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    return first;
}

void agenda_fini(struct agenda *agenda)
{
    free(agenda->heap);
    *agenda = (struct agenda){0};
}
