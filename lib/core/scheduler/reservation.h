/* What is being freed for a job. It binds others as a claim does, and it alone lets victims be evicted. */
#pragma once

#include "core/scheduler/plan.h"

void reservation_make(struct scheduler *scheduler, struct job *job, const struct plan *plan);

/* Drops a reservation that can no longer be met. Otherwise it marks the victims that are still there. */
void reservation_review(struct scheduler *scheduler, struct job *job);

/* How many of its victims have yet to leave. Names one in `*example` unless that is NULL. */
size_t reservation_victims_left(struct scheduler *scheduler, const struct job *job,
                                const struct job **example);

/* Whether all its victims were stopping anyway. */
bool reservation_evicts_nobody(struct scheduler *scheduler, const struct job *job);

/* Holds only once every reservation has been reviewed, since it counts on all victims to leave. */
bool reservation_will_have_quota(struct ledger *ledger, const struct job *job);

/* GRADE_FIT once the job can claim what it reserved, GRADE_PREEMPT until then, and GRADE_NO_FIT if it never
 * will. */
struct plan reservation_plan(struct scheduler *scheduler, struct job *job);
