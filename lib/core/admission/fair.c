#include "core/admission/fair.h"

#include "core/job/record.h"

struct entrant {
    struct head *head;
    bool borrows;
    double share;
};

/* How `branch` would stand with its nominee admitted. */
static struct entrant enter(struct core *core, struct branch *branch, struct head *head)
{
    struct account *account = head->plan.account;
    quota_charge(account, head->job->record.chips);
    struct entrant entrant = {head, quota_is_borrowing(quota_account(core, branch, account->flavor)),
                              quota_share(core, branch)};
    quota_charge(account, -head->job->record.chips);
    return entrant;
}

static bool beats(const struct entrant *a, const struct entrant *b)
{
    int order = COMPARE(a->borrows, b->borrows);
    order = order ? order : COMPARE(a->share, b->share);
    return (order ? order : job_rank(a->head->job, b->head->job)) < 0;
}

struct head *fair_winner(struct core *core, struct branch *branch)
{
    if (branch->is_queue)
        return branch->head && branch->head->competes ? branch->head : NULL;
    struct entrant best = {0};
    VEC_EACH(struct branch, child, &branch->children) {
        struct head *head = fair_winner(core, child);
        struct entrant entrant = head ? enter(core, child, head) : best;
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
static double share_of(struct trial *trial, struct branch *branch)
{
    quota_charge(trial->account, trial->chips);
    double share = quota_share(trial->core, branch);
    quota_charge(trial->account, -trial->chips);
    return share;
}

static struct target first_of_queue(const struct trial *trial, const struct branch *queue, bool set_aside)
{
    VEC_EACH(struct candidate, candidate, &trial->candidates)
        if (candidate->job->queue == queue && candidate->set_aside == set_aside &&
            trial_can_use(trial, candidate))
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
static struct target next_target(struct trial *trial, struct branch *branch, bool set_aside)
{
    if (branch->is_queue)
        return first_of_queue(trial, branch, set_aside);
    struct target best = {0};
    VEC_EACH(struct branch, child, &branch->children) {
        double share = share_of(trial, child);
        if (share <= 0 && !branch_contains(child, trial->job->queue))
            continue;
        struct target target = next_target(trial, child, set_aside);
        target.share = share;
        target.via_cohort = !child->is_queue;
        if (target.first && (!best.first || is_better_target(&target, &best)))
            best = target;
    }
    return best;
}

/* The preemptor's side of the tree against the victim's, which `departed` chips have left. */
static int compare_sides(struct trial *trial, const struct job *victim, int64_t departed)
{
    struct branch *own = trial->job->queue;
    double ours = share_of(trial, branch_fork(own, victim->queue));
    quota_charge(victim->charged, -departed);
    double theirs = share_of(trial, branch_fork(victim->queue, own));
    quota_charge(victim->charged, departed);
    return COMPARE(ours, theirs);
}

/* LessThanOrEqualToFinalShare */
static bool take_by_final_share(struct trial *trial, bool within_nominal)
{
    struct branch *own = trial->job->queue;
    for (struct candidate *next; (next = next_target(trial, own->root, false).first);) {
        const struct job *victim = next->job;
        next->set_aside =
            victim->queue != own && !within_nominal && compare_sides(trial, victim, victim->record.chips) > 0;
        if (next->set_aside)
            continue;
        trial_take(trial, next);
        if (trial_fits(trial, true))
            return true;
    }
    return false;
}

/* LessThanInitialShare, for the first job of each queue that was set aside. */
static bool take_by_initial_share(struct trial *trial)
{
    for (struct candidate *next; (next = next_target(trial, trial->job->queue->root, true).first);) {
        if (compare_sides(trial, next->job, 0) < 0)
            trial_take(trial, next);
        if (trial_fits(trial, true))
            return true;
        VEC_EACH(struct candidate, candidate, &trial->candidates)
            candidate->set_aside &= candidate->job->queue != next->job->queue;
    }
    return false;
}

static bool take_forfeit(struct trial *trial)
{
    VEC_EACH(struct candidate, candidate, &trial->candidates) {
        candidate->set_aside = false;
        if (candidate->forfeit && !trial_fits(trial, true))
            trial_take(trial, candidate);
    }
    return trial_fits(trial, true);
}

bool fair_search(struct trial *trial)
{
    bool within_nominal = trial->account->used[VIEW_DECIDED] + trial->chips <= trial->account->total;
    bool found =
        take_forfeit(trial) || take_by_final_share(trial, within_nominal) || take_by_initial_share(trial);
    if (found)
        trial_minimise(trial, true);
    else
        trial_undo(trial);
    return found;
}
