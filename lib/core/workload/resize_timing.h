/* When a running job that could be resized stops for it, and what its condition says until then. */
#pragma once

#include "core/workload/job.h"

enum resize_obstacle {
    RESIZE_NEEDS_SPEC,
    RESIZE_NEEDS_QUEUE,
    RESIZE_NEEDS_QUOTA,
    RESIZE_NEEDS_SLICES,
    RESIZE_NEEDS_TURN
};

/* Either of these is called in each pass. They visit the job only if they change it. */
void resize_timing_note_obstacle(struct workloads *workloads, struct job *job, enum resize_obstacle obstacle);
bool resize_timing_end_if_due(struct workloads *workloads, struct job *job, int64_t size);
