/* The trees of cohorts and queues, and Kueue's arithmetic on them. Usage is changed only through ledger.h. */
#pragma once

#include "core/cache/cache.h"

/* A queue or a cohort. */
struct quota_node {
    /* What higher layers keep of it. */
    struct pending_queue *pending; /* scheduler/pending.h */
    struct queue_report *report;   /* report/queue_status.h */

    char *name;
    struct entry *entry;          /* NULL for a cohort that is only named */
    const struct tpu_queue *spec; /* never NULL */
    struct quota_node *parent, *root;
    bool is_queue, is_unlimited;
    enum stop_policy stop_policy; /* that is in force */
    bool has_min_run;             /* of a root: some queue of its tree sets minRunSeconds */
    bool in_cycle, was_in_cycle;  /* now, and before the trees were last built */
    int height;                   /* the longest path down to a queue */
    struct vec children;
    struct vec accounts; /* the flavors that it lists come first, in its order */

    /* Of a queue or a root: the jobs in it that hold units or provision. The first `idle_count` are idle
     * holders, and those past `stored_count` have been admitted by the present pass. */
    struct vec admitted;
    size_t idle_count, stored_count;
    size_t provisioning_count; /* those that hold nothing yet */
    bool is_touched;           /* since the ledger was last reset */
    uint64_t revision;         /* the ledger's, when its usage may last have changed */
};

enum view {
    VIEW_DECIDED,   /* by the latest decisions */
    VIEW_CONFIRMED, /* the same, but a release counts only once the server has stored it */
    VIEW_IDLE,      /* by idle holders alone */
    VIEW_COUNT
};

/* The quota and usage of one flavor in one node, in chips. */
struct account {
    char *flavor;
    uint64_t flavor_id; /* a hash of that */
    struct quota_node *node;
    struct account *parent;
    bool is_listed;          /* in the node's spec */
    int64_t borrowing_limit; /* or UNSET */
    int64_t total;           /* the quota of the whole subtree */
    int64_t kept;            /* the part of it that is never lent */
    int64_t used[VIEW_COUNT];
    struct memo preemptible, releases; /* of a root: scheduler/feasibility.c, report/estimate.c */
};

/* Made on demand, without any quota of its own. */
struct account *quota_account(struct quota_node *node, const char *flavor) NEVER_NULL;

/* NULL unless the queue's jobs may use that flavor, whose hash is `flavor_id`. */
struct account *quota_usable(struct quota_node *queue, const char *flavor, uint64_t flavor_id);

/* The part of an account's usage that its parent is charged for. */
static inline int64_t quota_passed_up(const struct account *account, enum view view)
{
    return MAX(account->used[view] - account->kept, 0);
}

int64_t quota_available(const struct account *account, enum view view);

/* The same, but negative while the account or a cohort above it is overdrawn. */
int64_t quota_balance(const struct account *account, enum view view);

/* What would be available with nothing running. */
int64_t quota_ceiling(const struct account *account);

static inline bool quota_is_borrowing(const struct account *account)
{
    return account->used[VIEW_DECIDED] > account->total;
}

/* The lowest account, from this one up, whose own subtree has enough unused quota for the request, or NULL.
 */
const struct account *quota_lender(const struct account *account, int64_t chips);

/* The largest request that needs nothing from the root, unless the account is the root. */
int64_t quota_unused_below_root(const struct account *account);

/* 0 within the queue's own quota, else the height of the cohort that it must borrow from. */
int quota_borrow_level(const struct account *account, int64_t chips);

/* The node's weighted share of what it may borrow, in thousandths. 0 if it borrows nothing. */
double quota_share(struct quota_node *node);

/* The mean of the chips in use, in which each moment counts half as much for every half-life since. */
double quota_past_chips(const struct step *step, const struct quota_status *status);

/* That of all queues under the node, as a weighted share. */
double quota_past_share(const struct step *step, struct quota_node *node);

/* The child of the lowest common ancestor of `a` and `b` that leads to `a`. They are distinct queues of one
 * tree. */
struct quota_node *quota_node_fork(struct quota_node *a, const struct quota_node *b);
bool quota_node_contains(const struct quota_node *ancestor, const struct quota_node *node);
bool quota_node_is_active(const struct quota_node *queue);

#define UNLIMITED_CHIPS (INT64_C(1) << 50)
