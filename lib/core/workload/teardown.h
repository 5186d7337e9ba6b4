/* Deletes each Slice of ours that no record names, that no job is about to take over, and on which no pod
 * runs. It needs no job, so none leaks when one goes. */
#pragma once

#include "core/workload/job.h"

/* For the Slices whose cubes have been visited in this step, and those that were left open. */
void teardown_converge(struct workloads *workloads);
