/* A core with a cluster that does at once whatever it is asked, and a stopwatch on each step. Unlike the
 * simulation it keeps no history and judges nothing, so it can be as large as GKE allows. */
#pragma once

#include "core/core.h"
#include "util/map.h"
#include "util/vec.h"

struct harness {
    struct core *core;
    struct map objects[KIND_COUNT];
    struct vec facts; /* that the core has yet to be told */
    struct arena *arena;
    int64_t now_ms, due_ms, version, writes;

    double *steps_ms; /* the processor time of each step since harness_lap(), with the facts that led to it */
    size_t steps, steps_cap;
    double unstepped_ms;

    /* Since harness_lap(): when a waiting job last got a new reason, how many did, and how many were told
     * anything else before that; and how many steps came before the first new JobSet, or 0. */
    int64_t reason_ms, new_reasons, details, details_before;
    size_t steps_to_jobset;
};

/* A zeroed harness needs an arena and a time. */
void harness_fini(struct harness *harness);

/* Both give an object to fill in or edit, which harness_put() takes over, stores and will tell the core of.
 */
void *harness_blank(struct harness *harness, enum kind kind, const char *namespace,
                    const char *name) NEVER_NULL;
void *harness_draft(const struct harness *harness, enum kind kind, const char *key) NEVER_NULL;
void harness_put(struct harness *harness, void *draft);
void harness_remove(struct harness *harness, enum kind kind, const char *key);

/* Replaces the core by a new leader that has listed everything, but not stepped. */
void harness_elect(struct harness *harness, const struct core_options *options);

/* Steps and serves writes until there are none, and nothing is due within that time. */
void harness_run(struct harness *harness, int64_t duration_ms);

/* Forgets the steps so far. */
void harness_lap(struct harness *harness);
