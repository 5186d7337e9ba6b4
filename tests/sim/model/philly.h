/* Reads an extract of Microsoft's Philly trace. docs/simulation.md credits it, and says how GPUs become
 * slices. */
#pragma once

#include <stdint.h>

#include "util/list.h"

struct trace_job {
    int64_t submitted_ms /* since the first */, work_ms, slices;
};
typedef LIST_OF(struct trace_job) trace_job_list;

/* Returns NULL, or what is wrong with the file. */
const char *philly_read(struct arena *arena, const char *path, trace_job_list *jobs);
