#include "core/admission/tickets.h"

#include <stdlib.h>
#include <string.h>

#include "util/mem.h"

int rank_order(const struct rank *a, const struct rank *b)
{
    if (a->priority != b->priority)
        return COMPARE(b->priority, a->priority);
    if (a->created_ms != b->created_ms)
        return COMPARE(a->created_ms, b->created_ms);
    return a->arrival != b->arrival ? COMPARE(a->arrival, b->arrival)
                                    : COMPARE(a->tie_breaker, b->tie_breaker);
}

static int ticket_order(const void *a, const void *b)
{
    return rank_order(&((const struct ticket *)a)->rank, &((const struct ticket *)b)->rank);
}

void tickets_add(struct tickets *tickets, const struct ticket *ticket)
{
    if (tickets->len == tickets->cap) {
        tickets->cap = MAX(tickets->cap * 2, 4);
        tickets->at = xreallocarray(tickets->at, tickets->cap, sizeof *tickets->at);
    }
    tickets->at[tickets->len++] = *ticket;
}

/* How many of the first `count` go before it. */
static size_t count_ahead(const struct ticket *sorted, size_t count, const struct ticket *ticket)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (ticket_order(&sorted[middle], ticket) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

struct ticket *tickets_find(const struct tickets *tickets, const struct ticket *ticket)
{
    struct ticket *found = tickets->at + count_ahead(tickets->at, tickets->sorted, ticket);
    while (found->job != ticket->job)
        found++;
    return found;
}

void tickets_remove(struct tickets *tickets, const struct ticket *ticket)
{
    tickets_find(tickets, ticket)->job = NULL;
    tickets->holes++;
}

static void close_holes(struct tickets *tickets)
{
    size_t kept = 0;
    for (size_t start = 0, end = 0; start < tickets->len; start = ++end) {
        while (end < tickets->len && tickets->at[end].job)
            end++;
        if (kept < start)
            memmove(tickets->at + kept, tickets->at + start, (end - start) * sizeof *tickets->at);
        kept += end - start;
    }
    tickets->len = kept;
    tickets->sorted -= tickets->holes;
    tickets->holes = 0;
}

/* From the back, so that each of the others moves once at most. */
static void merge_newcomers(struct tickets *tickets)
{
    size_t count = tickets->len - tickets->sorted, others = tickets->sorted, size = sizeof *tickets->at;
    struct ticket *newcomers = memcpy(xreallocarray(NULL, count, size), tickets->at + others, count * size);
    qsort(newcomers, count, size, ticket_order);
    while (count-- > 0) {
        size_t ahead = count_ahead(tickets->at, others, &newcomers[count]);
        memmove(tickets->at + ahead + count + 1, tickets->at + ahead, (others - ahead) * size);
        tickets->at[ahead + count] = newcomers[count];
        others = ahead;
    }
    free(newcomers);
    tickets->sorted = tickets->len;
}

void tickets_settle(struct tickets *tickets)
{
    if (tickets->holes)
        close_holes(tickets);
    if (tickets->sorted < tickets->len)
        merge_newcomers(tickets);
}

void tickets_fini(struct tickets *tickets)
{
    free(tickets->at);
    *tickets = (struct tickets){0};
}
