#include "core/scheduler/fair.h"

struct entrant {
    struct head *head;
    bool borrows;
    double share;
};

/* The share of a node if the head that it puts forward were admitted. */
static struct entrant enter(struct ledger *ledger, struct quota_node *node, struct head *head)
{
    struct account *account = head->plan.account;
    size_t mark = ledger_begin(ledger);
    ledger_charge(ledger, account, plan_chips(&head->plan, head->job));
    struct entrant entrant = {head, quota_is_borrowing(quota_account(node, account->flavor)),
                              quota_share(node) + quota_past_share(ledger->step, node)};
    ledger_rollback(ledger, mark);
    return entrant;
}

static bool beats(const struct entrant *a, const struct entrant *b)
{
    int order = COMPARE(a->borrows, b->borrows);
    order = order ? order : COMPARE(a->share, b->share);
    return (order ? order : job_rank(a->head->job, b->head->job)) < 0;
}

struct head *fair_winner(struct ledger *ledger, struct quota_node *node)
{
    if (node->is_queue)
        return node->pending->head && node->pending->head->competes ? node->pending->head : NULL;
    struct entrant best = {0};
    VEC_EACH(struct quota_node, child, &node->children) {
        struct head *head = fair_winner(ledger, child);
        struct entrant entrant = head ? enter(ledger, child, head) : best;
        if (head && (!best.head || beats(&entrant, &best)))
            best = entrant;
    }
    return best.head;
}

struct target {
    struct candidate *first;
    size_t position; /* of that candidate among all */
    double share;
    bool via_cohort;
};

/* With the preemptor's request added. */
static double share_of(struct search *search, struct quota_node *node)
{
    size_t mark = ledger_begin(search->scheduler->ledger);
    ledger_charge(search->scheduler->ledger, search->account, search->chips);
    double share = quota_share(node);
    ledger_rollback(search->scheduler->ledger, mark);
    return share;
}

static struct target first_of_queue(const struct search *search, const struct quota_node *queue,
                                    bool set_aside)
{
    VEC_EACH(struct candidate, candidate, &search->candidates)
        if (candidate->job->queue == queue && candidate->set_aside == set_aside &&
            search_can_use(search, candidate))
            return (struct target){.first = candidate, .position = candidate_index};
    return (struct target){0};
}

static bool is_better_target(const struct target *a, const struct target *b)
{
    int order = COMPARE(a->share, b->share);
    order = order ? order : COMPARE(a->via_cohort, b->via_cohort);
    return order ? order > 0 : a->position < b->position;
}

/* Descends towards the highest share that has candidates left. */
static struct target next_target(struct search *search, struct quota_node *node, bool set_aside)
{
    if (node->is_queue)
        return first_of_queue(search, node, set_aside);
    struct target best = {0};
    VEC_EACH(struct quota_node, child, &node->children) {
        double share = share_of(search, child);
        if (share <= 0 && !quota_node_contains(child, search->job->queue))
            continue;
        struct target target = next_target(search, child, set_aside);
        target.share = share;
        target.via_cohort = !child->is_queue;
        if (target.first && (!best.first || is_better_target(&target, &best)))
            best = target;
    }
    return best;
}

/* The preemptor's side of the tree against the victim's, which `departed` chips have left. */
static int compare_sides(struct search *search, const struct job *victim, int64_t departed)
{
    struct quota_node *own = search->job->queue;
    double ours = share_of(search, quota_node_fork(own, victim->queue));
    size_t mark = ledger_begin(search->scheduler->ledger);
    ledger_charge(search->scheduler->ledger, victim->allocation.account, -departed);
    double theirs = share_of(search, quota_node_fork(victim->queue, own));
    ledger_rollback(search->scheduler->ledger, mark);
    return COMPARE(ours, theirs);
}

/* LessThanOrEqualToFinalShare */
static bool take_by_final_share(struct search *search, bool within_nominal)
{
    struct quota_node *own = search->job->queue;
    for (struct candidate *next; (next = next_target(search, own->root, false).first);) {
        const struct job *victim = next->job;
        next->set_aside = victim->queue != own && !within_nominal &&
                          compare_sides(search, victim, search_chips_freed(next)) > 0;
        if (next->set_aside)
            continue;
        search_take(search, next);
        if (search_fits(search, true))
            return true;
    }
    return false;
}

/* LessThanInitialShare, for the first job of each queue that was set aside. */
static bool take_by_initial_share(struct search *search)
{
    for (struct candidate *next; (next = next_target(search, search->job->queue->root, true).first);) {
        if (compare_sides(search, next->job, 0) < 0)
            search_take(search, next);
        if (search_fits(search, true))
            return true;
        VEC_EACH(struct candidate, candidate, &search->candidates)
            candidate->set_aside &= candidate->job->queue != next->job->queue;
    }
    return false;
}

static bool take_unprotected(struct search *search)
{
    VEC_EACH(struct candidate, candidate, &search->candidates) {
        candidate->set_aside = false;
        if (candidate->is_unprotected && !candidate->taken && search_budgets_allow(search, candidate) &&
            !search_fits(search, true))
            search_take(search, candidate);
    }
    return search_fits(search, true);
}

bool fair_search(struct search *search)
{
    bool within_nominal = search->account->used[VIEW_DECIDED] + search->chips <= search->account->total;
    bool found = take_unprotected(search) || take_by_final_share(search, within_nominal) ||
                 take_by_initial_share(search);
    if (found)
        search_minimise(search, true);
    else
        search_undo(search);
    return found;
}
