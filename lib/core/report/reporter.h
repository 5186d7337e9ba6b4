/* Tells what has been decided: conditions, estimates, Events, metrics and the statuses of our other
 * resources. Nothing here changes who runs where. */
#pragma once

#include "core/scheduler/scheduler.h"

/* Goes through the pending jobs a few at a time, to bring what each is told up to date. */
struct sweep {
    bool is_under_way;
    size_t queue, entry; /* the next job, by its place in the ledger's nodes and in that queue */
    uint64_t changes;
    int64_t next_ms, again_ms /* when a message that it had to leave may be renewed, or 0 */;
    size_t messages_left; /* each step */
};

/* See reasons.h. */
struct reason_scan {
    bool is_wanted, is_under_way;
    shape_set old_shapes; /* for the next scan */
    size_t queue, entry;
    int64_t next_ms;
};

struct reporter {
    struct step *step;
    const struct cache *cache;
    struct outbox *outbox;
    struct workqueue *workqueue;
    struct fleet *fleet;
    struct ledger *ledger;
    struct workloads *workloads;
    struct scheduler *scheduler;

    struct sweep sweep;
    struct reason_scan scan;
    size_t first_statuses; /* of new jobs, in this step */
    int64_t deferring_ms;  /* since when some job has been deferred in every step */

    uint64_t estimated_changes;
    int64_t estimated_ms;
    struct schedule *schedule; /* that is being worked out, or NULL */
    uint64_t estimates,
        complete_estimates; /* the serials of the last schedule, and of the last complete one */
    bool has_estimates;

    struct map flavors;        /* that any unit has */
    uint64_t flavors_revision; /* the fleet's, for which those and the TpuFlavors' counts hold */
    uint64_t counted_revision;
    uint64_t flavors_digest;
};

/* What it keeps of a job. */
struct job_report {
    int64_t estimate_ms;
    uint64_t estimates;     /* the serial of the schedule that gave that */
    int64_t interrupted_ms; /* when its present recovery began, if this leader saw that */
};

/* Of a unit. */
struct unit_report {
    int64_t free_at_ms; /* while estimating */

    bool shown_free;
    bool warned; /* that its hold names nothing */
};

/* Of a queue or a cohort. */
struct queue_report {
    uint64_t shown_as; /* a digest of what its status shows, or 0 */
    uint64_t
        reviewed_as; /* of a root: a digest of the revisions for which its tree's statuses are right, or 0 */
    bool has_old_reasons;     /* for the next scan */
    uint64_t old_tree;        /* of a root: the ledger's tree_revision while that holds for its whole tree */
    shape_set scanned_shapes; /* by the present one */
};

/* The entry of a TpuFlavor. */
struct flavor_entry {
    struct entry entry;
    struct flavor_status counts;
};
