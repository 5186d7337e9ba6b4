/* Kueue's fair sharing: which job is next, and whose jobs make room. */
#pragma once

#include "core/scheduler/plan.h"
#include "core/scheduler/search.h"

/* The next job of a queue, and what can be done for it. */
struct head {
    struct job *job; /* NULL once the queue has nothing more to offer */
    struct plan plan;
    size_t next; /* among the queue's entries; it also counts the cycles that Kueue would have spent on it */
    uint64_t graded;         /* how many decisions had been taken when it was graded */
    struct vec inadmissible; /* jobs for which nothing could be done, one of each kind */
    bool lacks_plan;         /* it has only been found feasible so far */
    bool competes;
    bool is_due; /* all the queue's jobs are worth another try, whatever their shapes */
};

/* The winner of a tournament among the competing heads of that tree, or NULL. */
struct head *fair_winner(struct ledger *ledger, struct quota_node *node);

/* Leaves the victims taken if it succeeds. */
bool fair_search(struct search *search);
