/* Grades a job against each of its flavors, and picks the best way to run it. */
#pragma once

#include "core/admission/demand.h"
#include "core/admission/quota.h"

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
    struct vec slices; /* with those that it holds; the full set, unless it provisions */
    struct vec victims;
    bool provisions;          /* its victims free only quota */
    struct obstacle obstacle; /* below GRADE_PREEMPT */
};

/* The queue's accounts that the job may use, in the order to try them. */
struct vec plan_accounts(struct core *core, const struct job *job);

/* Changes nothing. The job's own charge, if it has one, does not count against it. Without hope it
 * looks for no victims. */
struct plan plan_for(struct core *core, struct job *job, bool has_hope);
