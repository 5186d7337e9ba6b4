/* The jobs of the benchmarks that replay a month. docs/simulation.md describes them. */
#pragma once

#include "manifests.h"

#define MONTH_MS (30 * DAY_MS)

struct submission {
    const struct shape *shape;
    int64_t slices, work_ms, max_run_ms, checkpoint_ms;
    number_list slice_counts;
    bool urgent;
};

/* Draws all but its shape and slices. Jobs of a larger `size` run longer, and are never urgent. */
struct submission month_draw_job(struct random *random, int64_t size);

/* The same for a run time that is known. */
struct submission month_job_of(struct random *random, int64_t size, int64_t work_ms);

/* The subject is a submission. */
action_fn month_submit;
