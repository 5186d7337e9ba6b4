/* The trees of cohorts and queues, and Kueue's arithmetic on them. All of it is rebuilt each step. */
#pragma once

#include "core/model.h"

/* A queue or a cohort. */
struct branch {
    const char *name;
    struct entry *entry;          /* NULL for a cohort that is only named */
    const struct tpu_queue *spec; /* never NULL */
    struct branch *parent, *root;
    bool is_queue, in_cycle;
    int height; /* the longest path down to a queue */
    struct vec children, accounts;

    struct vec tenants; /* of a root: the jobs that hold slices in its tree */
    struct vec line;    /* of a queue: the jobs that may be admitted, in order */
    int64_t pending_jobs, admitted_jobs;
    struct head *head; /* of a queue, during the pass */
};

/* Usage is counted twice: as decided, and with releases that the server has yet to confirm. */
enum view { VIEW_DECIDED, VIEW_CONFIRMED, VIEW_COUNT };

/* One flavor in one branch. */
struct account {
    const char *flavor;
    struct branch *branch;
    struct account *parent;
    const struct quota *quota; /* NULL if the branch does not list the flavor */
    int64_t total;             /* the quota of the whole subtree */
    int64_t kept;              /* the part of it that is never lent */
    int64_t used[VIEW_COUNT];
    struct vec users; /* the jobs that were charged to it when claims were last bound */
};

void quota_build(struct core *core);
void quota_fini(struct core *core);

/* Made on demand, without any quota of its own. */
struct account *quota_account(struct core *core, struct branch *branch, const char *flavor) NEVER_NULL;

/* Negative to take a charge back. */
void quota_charge(struct account *account, int64_t chips);
void quota_charge_view(struct account *account, int64_t chips, enum view view);
void quota_clear_usage(struct core *core);

int64_t quota_available(const struct account *account, enum view view);

/* What would be available with nothing running. */
int64_t quota_ceiling(const struct account *account);

static inline bool quota_is_borrowing(const struct account *account)
{
    return account->used[VIEW_DECIDED] > account->total;
}

/* The lowest account, from this one up, whose own subtree has room for the request, or NULL. */
const struct account *quota_home(const struct account *account, int64_t chips);

/* 0 within the queue's own quota, else the height of the cohort that it must borrow from. */
int quota_borrow_level(const struct account *account, int64_t chips);

/* The branch's weighted share of what it may borrow, in thousandths. 0 if it borrows nothing. */
double quota_share(struct core *core, struct branch *branch);

/* The child of the lowest common ancestor of `a` and `b` that leads to `a`. They are distinct queues of one
 * tree. */
struct branch *branch_fork(struct branch *a, const struct branch *b);
bool branch_contains(const struct branch *ancestor, const struct branch *branch);
bool branch_is_active(const struct branch *queue);
