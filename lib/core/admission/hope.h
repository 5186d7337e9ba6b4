/* Tells from its ticket alone that nothing can be done for a job. It counts generously what a job could be
 * given or take by force, so it may see hope where plan_for() finds none, but never the reverse. */
#pragma once

#include "core/admission/plan.h"

/* False only if the job would be graded below GRADE_PREEMPT, now and once minRunSeconds protects nobody. */
bool hope_remains(struct core *core, const struct ticket *ticket);
