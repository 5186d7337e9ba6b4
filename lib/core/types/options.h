/* What the core is told once, when it is made. */
#pragma once

#include "core/types/objects.h"
#include "core/types/stats.h"

struct core_options {
    int64_t host_grace_ms, fence_timeout_ms, stuck_timeout_ms, maintenance_lead_ms, formation_timeout_ms;
    requirement_list node_selector; /* borrowed; other nodes only have our labels taken off */
    int64_t half_life_ms;           /* of past usage under fair sharing; 0 to ignore it */
    bool fair_sharing, reads_logs;
    bool stores_usage;   /* the caller takes ended periods, and calls core_note_usage_stored() */
    bool newest_first;   /* choose victims as Kueue does, ignoring checkpoints; for comparisons */
    bool check_at_once;  /* postpone no dry run; for plans */
    struct stats *stats; /* borrowed; NULL to count nothing */

    /* For tests. */
    bool skip_nothing; /* also visits idle jobs and plans for infeasible ones, which must change no write */
    size_t batch;      /* how many jobs a step decides on or takes from a backlog; 0 for the default */
};
