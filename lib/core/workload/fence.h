/* Stops what belongs to attempts that are over, by force where a host cannot confirm it. */
#pragma once

#include "core/workload/job.h"

/* Follows the stored record only: stopping destroys the evidence. */
void fence_job(struct drivers *drivers, struct job *job);
