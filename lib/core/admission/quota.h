/* The trees of cohorts and queues, and Kueue's arithmetic on them. The trees last until a spec changes. */
#pragma once

#include "core/model.h"

/* A queue or a cohort. */
struct branch {
    const char *name;
    struct entry *entry;          /* NULL for a cohort that is only named */
    const struct tpu_queue *spec; /* never NULL */
    struct branch *parent, *root;
    bool is_queue, is_unlimited, in_cycle;
    int height; /* the longest path down to a queue */
    struct vec children, accounts;

    struct tickets line;  /* of a queue: the jobs that may be admitted */
    size_t attended_jobs; /* in that line */
    int64_t pending_jobs;
    uint64_t shown_as; /* a digest of what its status shows, or 0 */

    /* Of a queue or a root: the jobs in it that hold slices or provision. First come the settled ones, then
     * the others that are bound, then those of this pass. */
    struct vec tenants;
    size_t settled_tenants, bound_tenants, idle_tenants;

    /* Each step. */

    struct head *head;                  /* of a queue, during the pass */
    uint64_t had_leavers;               /* of a root: the bindings under which some tenant was leaving */
    uint64_t saved_for;                 /* the books under which one of its jobs had a saving */
    uint64_t measured;                  /* the books under which the next two hold */
    int64_t lowest_priority, most_room; /* of its tenants, and of its accounts */
};

/* Usage as decided; with releases that the server has yet to confirm; and of settled stakes alone. */
enum view { VIEW_DECIDED, VIEW_CONFIRMED, VIEW_SETTLED, VIEW_COUNT };

/* One flavor in one branch. */
struct account {
    const char *flavor;
    uint64_t flavor_id; /* a hash of that */
    struct branch *branch;
    struct account *parent;
    const struct quota *quota; /* NULL if the branch does not list the flavor */
    int64_t total;             /* the quota of the whole subtree */
    int64_t kept;              /* the part of it that is never lent */
    int64_t used[VIEW_COUNT];

    struct vec loot; /* of a root: what hope.c has worked out under the books `looted` */
    uint64_t looted;
    struct vec releases; /* of a root, while estimating */
    bool has_releases;
};

/* Begins a step. */
void quota_refresh(struct core *core);
void quota_status_changed(struct core *core, struct entry *entry);
void quota_fini(struct core *core);

/* Made on demand, without any quota of its own. */
struct account *quota_account(struct core *core, struct branch *branch, const char *flavor) NEVER_NULL;

/* NULL unless the queue's jobs may use that flavor, whose hash is `flavor_id`. */
struct account *quota_usable(struct core *core, struct branch *queue, const char *flavor, uint64_t flavor_id);

void quota_add_tenant(struct job *job, bool is_bound);

/* Adds or removes a settled one. quota_clear_usage() must follow. */
void quota_settle_tenant(struct branch *queue, struct job *job, bool is_settled);

/* Negative to take a charge back. */
void quota_charge(struct account *account, int64_t chips);
void quota_charge_view(struct account *account, int64_t chips, enum view view);
void quota_clear_usage(struct core *core);

/* Takes them out of the books with -1, and puts them back with 1, unless a search for victims has them out.
 */
void quota_charge_jobs(const struct vec *jobs, int sign);

int64_t quota_available(const struct account *account, enum view view);

/* The same, but negative while the account or a cohort above it is overdrawn. */
int64_t quota_balance(const struct account *account, enum view view);

/* What would be available with nothing running. */
int64_t quota_ceiling(const struct account *account);

static inline bool quota_is_borrowing(const struct account *account)
{
    return account->used[VIEW_DECIDED] > account->total;
}

/* The lowest account, from this one up, whose own subtree has room for the request, or NULL. */
const struct account *quota_home(const struct account *account, int64_t chips);

/* The largest request that has a home below the root, or in the account itself. */
int64_t quota_room(const struct account *account);

/* 0 within the queue's own quota, else the height of the cohort that it must borrow from. */
int quota_borrow_level(const struct account *account, int64_t chips);

/* The branch's weighted share of what it may borrow, in thousandths. 0 if it borrows nothing. */
double quota_share(struct core *core, struct branch *branch);

/* The child of the lowest common ancestor of `a` and `b` that leads to `a`. They are distinct queues of one
 * tree. */
struct branch *branch_fork(struct branch *a, const struct branch *b);
bool branch_contains(const struct branch *ancestor, const struct branch *branch);
bool branch_is_active(const struct branch *queue);
