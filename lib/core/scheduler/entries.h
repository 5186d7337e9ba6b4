/* A pending queue's entries, in order. They hold what a pass needs to know of each job side by side, so that
 * going through tens of thousands touches none of the jobs. */
#pragma once

#include "core/workload/job.h"

struct queue_entry {
    struct job *job;
    struct quota_node *queue;
    struct demand *demand;
    struct rank rank;
    int64_t slices;            /* the least that it wants */
    int64_t stay_ms;           /* the longest that it would keep them, or NEVER_MS */
    uint32_t hardware;         /* the same for jobs that compete for the same slices */
    uint32_t position;         /* see pending_position() */
    bool is_limited;           /* see job_limits.h */
    bool cannot_run;           /* as it was last told, whatever others give up */
    unsigned char likely_wait; /* an enum wait: see pending_new_likely_wait() */
    bool awaits_check;         /* its dry run has been postponed */
    bool overdue;              /* it has waited long enough for a backfill reservation */
    bool needs_status;         /* it gets a plan even if it is infeasible */
    bool is_due; /* it needs one because the job itself has changed, so it may not be inadmissible any more */
};

struct entries {
    struct queue_entry *at;
    size_t len, cap;
    size_t sorted, holes; /* the rest have been added, and that many removed, since entries_sort() */
};

void entries_add(struct entries *entries, const struct queue_entry *entry);

/* These take an entry that was there at the last entries_sort(). */
struct queue_entry *entries_find(const struct entries *entries, const struct queue_entry *entry);
void entries_remove(struct entries *entries, const struct queue_entry *entry);

/* Must follow any changes before the entries are read. */
void entries_sort(struct entries *entries);
void entries_fini(struct entries *entries);

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here.
#define ENTRY_EACH(item, entries)                                                                            \
    for (const struct queue_entry *item = (entries)->at;                                                     \
         (entries)->len && item != (entries)->at + (entries)->len; item++)
// NOLINTEND(bugprone-macro-parentheses)
