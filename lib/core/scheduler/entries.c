#include "core/scheduler/entries.h"

#include <stdlib.h>
#include <string.h>

static int entry_order(const void *a, const void *b)
{
    return rank_order(&((const struct queue_entry *)a)->rank, &((const struct queue_entry *)b)->rank);
}

void entries_add(struct entries *entries, const struct queue_entry *entry)
{
    if (entries->len == entries->cap) {
        entries->cap = MAX(entries->cap * 2, 4);
        entries->at = xreallocarray(entries->at, entries->cap, sizeof *entries->at);
    }
    entries->at[entries->len++] = *entry;
}

/* How many of the first `count` go before it. */
static size_t count_ahead(const struct queue_entry *sorted, size_t count, const struct queue_entry *entry)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (entry_order(&sorted[middle], entry) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

struct queue_entry *entries_find(const struct entries *entries, const struct queue_entry *entry)
{
    struct queue_entry *found = entries->at + count_ahead(entries->at, entries->sorted, entry);
    while (found->job != entry->job)
        found++;
    return found;
}

void entries_remove(struct entries *entries, const struct queue_entry *entry)
{
    entries_find(entries, entry)->job = NULL;
    entries->holes++;
}

static void close_holes(struct entries *entries)
{
    size_t kept = 0;
    for (size_t start = 0, end = 0; start < entries->len; start = ++end) {
        while (end < entries->len && entries->at[end].job)
            end++;
        if (kept < start)
            memmove(entries->at + kept, entries->at + start, (end - start) * sizeof *entries->at);
        kept += end - start;
    }
    entries->len = kept;
    entries->sorted -= entries->holes;
    entries->holes = 0;
}

/* From the back, so that each of the others moves once at most. */
static void merge_newcomers(struct entries *entries)
{
    size_t count = entries->len - entries->sorted, others = entries->sorted, size = sizeof *entries->at;
    struct queue_entry *newcomers =
        memcpy(xreallocarray(NULL, count, size), entries->at + others, count * size);
    qsort(newcomers, count, size, entry_order);
    while (count-- > 0) {
        size_t ahead = count_ahead(entries->at, others, &newcomers[count]);
        memmove(entries->at + ahead + count + 1, entries->at + ahead, (others - ahead) * size);
        entries->at[ahead + count] = newcomers[count];
        others = ahead;
    }
    free(newcomers);
    entries->sorted = entries->len;
}

void entries_sort(struct entries *entries)
{
    if (entries->holes)
        close_holes(entries);
    if (entries->sorted < entries->len)
        merge_newcomers(entries);
}

void entries_fini(struct entries *entries)
{
    free(entries->at);
    *entries = (struct entries){0};
}
