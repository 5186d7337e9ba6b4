/* A group's job outlasts its pods, so that it keeps its slices, its place in line and its history while its
 * owner makes them again. It goes once they will not come back. */
#pragma once

#include "core/workload/job.h"

/* Sets `is_scaled_down`, at the start of each visit. */
void scale_down_review(struct workloads *workloads, struct job *job);
