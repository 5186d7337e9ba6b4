/* Decides which jobs get which units and quota, and who is preempted for them. It reads requests and records,
 * hands each decision to workload/, and neither writes to the cluster nor words a message. */
#pragma once

#include "core/scheduler/entries.h"

struct scheduler {
    struct step *step;
    const struct cache *cache;
    struct workqueue *workqueue;
    struct fleet *fleet;
    struct ledger *ledger;
    struct workloads *workloads;

    struct entries pending; /* of all queues together; only a queue's own say who needs a status */
    size_t waiting_jobs, overdue_jobs, unchecked_jobs;

    /* See retry.h. */
    shape_set due_shapes;
    int64_t retry_all_ms; /* the first time that any inadmissible job, or a backfill reservation, waits for */
    int64_t busy_since_ms; /* since when every pass has gone through all pending jobs, or 0 */

    struct vec backfills, last_backfills; /* in force in this step, and at the end of the last */
    struct arena *backfill_arena;
    bool backfills_are_current;

    /* Each step. */
    struct vec leaving_jobs; /* holders that leave or have outstayed, with a unit that nobody has reserved */
    struct vec next_victims; /* those that jobs will preempt once writes under way are confirmed */
    struct vec provisioners; /* the jobs that have asked for new slices */
    bool cut_short;          /* the pass has left jobs for the next step */
};

/* Why a job is not admitted. Of the last six, a later one is nearer to starting. */
enum wait {
    WAIT_NONE,
    WAIT_NOT_ACCEPTED,
    WAIT_SUSPENDED,
    WAIT_NO_QUEUE,
    WAIT_QUEUE_STOPPED,
    WAIT_NAMESPACE,
    WAIT_BACK_OFF,
    WAIT_VICTIMS,
    WAIT_DEPARTURES, /* of jobs that stop for reasons of their own */
    WAIT_LIMIT,
    WAIT_NO_HARDWARE,
    WAIT_CEILING,
    WAIT_PROVIDER,
    WAIT_QUOTA,
    WAIT_SLICES,
    WAIT_TURN,
    WAIT_COUNT
};

struct obstacle {
    enum wait wait;
    const char *flavor;         /* the one in which it came nearest */
    const struct job *ahead;    /* whose turn it is */
    int64_t protected_until_ms; /* when minRunSeconds will let it preempt */
    bool is_over_budget;        /* it could preempt but for a PodDisruptionBudget */
};

/* What the scheduler keeps of a job. */
struct pending_job {
    struct queue_entry entry;      /* as it stands in its pending queue; zeroed if it does not */
    struct quota_node *counted_in; /* the queue that counts it as pending */
    bool counts_as_waiting;
    bool is_inadmissible; /* it holds part of a set, and nothing has changed since it last tried for the rest
                           */
    bool had_claim, was_leaving; /* at its last visit */
    int64_t protected_until_ms;  /* of the last try to complete the set that it holds */
    bool needs_status;           /* it is to be told why it waits */
    bool is_due;                 /* see struct queue_entry */
    struct obstacle obstacle;    /* each visit */
    struct candidate *candidate; /* in the search for victims that is under way */
};

/* What it keeps of a queue or a cohort. */
struct pending_queue {
    struct entries entries;    /* the jobs that may be admitted */
    size_t needing_status;     /* of those */
    int64_t pending_jobs;      /* with those that may not, unless they are suspended */
    struct head *head;         /* during the pass */
    uint64_t recounts;         /* of a root: how often the pending jobs of its tree have changed in number */
    bool is_due;               /* its jobs are worth another try */
    uint64_t due_tree;         /* of a root: the ledger's tree_revision while that holds for its whole tree */
    int64_t most_unused;       /* chips of one flavor, while backfill reservations are made */
    bool has_positions;        /* those of its entries are up to date */
    struct map running;        /* see job_limits.c */
    uint64_t running_revision; /* the ledger's, under which that holds */
    bool has_backfill;         /* one of its jobs has a backfill reservation */

    uint64_t leaving_revision; /* of a root: the ledger's reset under which one of its jobs was leaving */
    uint64_t lowest_revision;  /* the queue's, under which the next holds */
    int64_t lowest_priority;   /* of its admitted jobs */
    uint64_t bound_revision;   /* the ledger's, under which the next holds */
    int64_t most_reclaimable;  /* the largest request for which it might preempt in other queues */
};

static inline bool tree_has_leaving_jobs(const struct ledger *ledger, const struct quota_node *root)
{
    return root->pending->leaving_revision == ledger->reset_revision;
}
