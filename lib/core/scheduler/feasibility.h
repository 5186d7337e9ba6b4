/* Tells from its queue entry alone that nothing can be done for a job. It counts generously what a job could
 * be given or could preempt, so it may pass a job for which plan_for() finds nothing, but never the reverse.
 */
#pragma once

#include "core/scheduler/scheduler.h"

/* False only if the job would be graded below GRADE_PREEMPT, now and once minRunSeconds protects nobody. */
bool may_be_feasible(struct scheduler *scheduler, const struct queue_entry *entry);

/* What plan_for() would find in the job's way, unless its template or its own list of flavors says more. */
enum wait likely_wait(struct scheduler *scheduler, const struct queue_entry *entry);
