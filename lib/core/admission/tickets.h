/* A line of waiting jobs, in order. It holds what a pass needs to know of each side by side, so that going
 * through tens of thousands touches none of the jobs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rank {
    int64_t priority, created_ms, arrival;
    uint64_t tie_breaker;
};

/* Higher priority first, then the older job. */
int rank_order(const struct rank *a, const struct rank *b);

struct ticket {
    struct job *job;
    struct branch *queue;
    struct demand *demand;
    struct rank rank;
    int64_t slices, stay_ms /* the longest that it would keep them, or NEVER_MS */;
    bool overdue;  /* it has waited long enough to be saved up for */
    bool attended; /* it is graded even if it has no hope */
};

struct tickets {
    struct ticket *at;
    size_t len, cap;
    size_t sorted, holes; /* the rest have been added, and that many removed, since tickets_settle() */
};

void tickets_add(struct tickets *tickets, const struct ticket *ticket);

/* These take a ticket that was there at the last tickets_settle(). */
struct ticket *tickets_find(const struct tickets *tickets, const struct ticket *ticket);
void tickets_remove(struct tickets *tickets, const struct ticket *ticket);

/* Must follow any changes before the line is read. */
void tickets_settle(struct tickets *tickets);
void tickets_fini(struct tickets *tickets);

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here.
#define TICKET_EACH(item, tickets)                                                                           \
    for (const struct ticket *item = (tickets)->at;                                                          \
         (tickets)->len && item != (tickets)->at + (tickets)->len; item++)
// NOLINTEND(bugprone-macro-parentheses)
