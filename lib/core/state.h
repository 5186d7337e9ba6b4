/* The whole core: one struct for each layer, each of which points only at those before it. */
#pragma once

#include "core/report/reporter.h"

struct core {
    struct step step;
    struct cache cache;
    struct outbox outbox;
    struct workqueue workqueue;
    struct fleet fleet;
    struct ledger ledger;
    struct drivers drivers;
    struct workloads workloads;
    struct scheduler scheduler;
    struct reporter reporter;

    struct requeue requeue; /* of whatever belongs to no job or unit */
    bool has_small_jobs;    /* some job has asked for less than a cube */
    bool has_everything_changed;
    struct map edited_queues, edited_cohorts; /* since the trees were last built */
    uint64_t fleet_revision;                  /* that has been marked */

    int64_t next_hold_ms; /* when a hold next begins or ends; 0 if that has to be worked out */

    /* After a list, see load_part(). */
    bool is_loading;
    size_t claims_to_load;
    uint64_t unit_in_turn; /* the highest serial whose labels are looked at */

    bool has_deferred; /* some job, in this step */
};

#define JOB_EACH(job, core) MAP_EACH(struct job, job, &(core)->cache.tables[KIND_JOB].entries)
