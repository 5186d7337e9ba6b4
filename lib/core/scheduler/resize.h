/* Gives more slices to jobs that have fewer than spec.slices, and takes them from jobs that have more. Only
 * what no waiting job can use is given: nobody is preempted and nothing is provisioned for it. */
#pragma once

#include "core/scheduler/plan.h"

/* For a job that is about to claim the plan's units, where growing loses no work. Returns the units to claim.
 */
struct vec resize_at_claim(struct scheduler *scheduler, struct job *job, const struct plan *plan);

/* After all others have been served: ends the attempts whose time to resize has come, with their new slices
 * reserved, and tells the rest what they wait for. Returns whether any has ended. */
bool resize_running_jobs(struct scheduler *scheduler);
