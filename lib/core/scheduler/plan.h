/* Grades a job against each of its flavors, and picks the best way to run it. */
#pragma once

#include "core/scheduler/scheduler.h"

enum grade {
    GRADE_NO_FIT,
    GRADE_NO_VICTIMS, /* it might preempt, but finds nobody */
    GRADE_PREEMPT,    /* some victim is in its own queue */
    GRADE_RECLAIM,
    GRADE_PROVISION, /* it has the quota, and can ask for the slices that it lacks */
    GRADE_FIT,
};

struct plan {
    enum grade grade;
    int level; /* how far up the tree it borrows */
    struct account *account;
    struct vec units; /* with those that it holds; the full set, unless it provisions */
    int64_t size;     /* the count of slices, if the job must be resized first */
    struct vec victims;
    const int64_t *kept;      /* how many slices each of them keeps */
    bool provisions;          /* its victims free only quota */
    struct obstacle obstacle; /* below GRADE_PREEMPT */
};

/* Changes nothing. The job's own charge, if it has one, does not count against it. Without `may_preempt` it
 * looks for no victims. A waiting job gets the largest count that fits. A plan that fits names no slices yet,
 * since most never get their turn. */
struct plan plan_for(struct scheduler *scheduler, struct job *job, bool may_preempt);

/* With the best slices, if it has none. The ledger must be as it was when it was made. */
struct plan plan_with_units(struct scheduler *scheduler, const struct job *job, struct plan plan);

static inline int64_t plan_chips(const struct plan *plan, const struct job *job)
{
    return plan->size ? job_chips_at(job, plan->size) : job->record->chips;
}

/* For a what-if: takes all their charges off. */
void jobs_release(struct ledger *ledger, const struct vec *jobs);
