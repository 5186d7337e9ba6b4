/* A core with a cluster that does at once whatever it is asked, and a stopwatch on each step. Unlike the
 * simulation it keeps no history and judges nothing, so it can be as large as GKE allows. */
#pragma once

#include "core/core.h"
#include "util/map.h"
#include "util/vec.h"

struct rig {
    struct core *core;
    struct map objects[KIND_COUNT];
    struct vec news; /* facts that the core has yet to be told */
    struct arena *arena;
    int64_t now_ms, due_ms, version, writes;

    double *steps_ms; /* the processor time of each step since rig_lap(), with the news that led to it */
    size_t steps, steps_cap;
    double unstepped_ms;
};

/* A zeroed rig needs an arena and a time. */
void rig_fini(struct rig *rig);

/* Both give an object to fill in or edit, which rig_put() takes over, stores and will tell the core of. */
void *rig_blank(struct rig *rig, enum kind kind, const char *namespace, const char *name) NEVER_NULL;
void *rig_draft(const struct rig *rig, enum kind kind, const char *key) NEVER_NULL;
void rig_put(struct rig *rig, void *draft);
void rig_remove(struct rig *rig, enum kind kind, const char *key);

/* Replaces the core by a new leader that has listed everything, but not stepped. */
void rig_elect(struct rig *rig, const struct core_options *options);

/* Steps and serves writes until there are none, and nothing is due within that time. */
void rig_run(struct rig *rig, int64_t duration_ms);

/* Forgets the steps so far. */
void rig_lap(struct rig *rig);
