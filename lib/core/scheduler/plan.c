#include "core/scheduler/plan.h"

#include "core/scheduler/backfill.h"
#include "core/scheduler/choose.h"
#include "core/scheduler/place.h"
#include "core/scheduler/preempt.h"
#include "core/workload/flavors.h"
#include "core/workload/provisioning.h"
#include "core/workload/unplaced.h"
#include "util/str.h"

/* The vacancies of one zone that a job would take. */
struct pick {
    struct vec units;
    size_t vacancies, familiar, refusals, degraded;
    int64_t slices, waste;
    bool needs_forming;
};

/* The hardware of one flavor, as a job finds it. */
struct offer {
    bool exists, can_provision;
    struct vec groups; /* those that are large enough */
    struct pick best;
};

static struct pick pick_from(struct scheduler *scheduler, const struct job *job, struct group *group,
                             size_t most)
{
    struct pick pick = {.units = place_vacancies(scheduler, job, group, most)};
    pick.vacancies = pick.units.len;
    for (size_t i = 0; job->record->unplaced.slices.len && i < group->units.len; i++)
        pick.refusals += unplaced_avoids(job, group->units.at[i]);
    choose_slices(scheduler->step, job, &pick.units, (size_t)job_size(job));
    pick.slices = slice_count(scheduler->step, group->slice_size, &pick.units);
    pick.needs_forming = group->needs_forming;
    VEC_EACH(struct unit, unit, &pick.units) {
        pick.familiar += place_is_familiar(job, unit) || unit->use->reserver == job;
        pick.degraded += unit->summary.is_degraded;
        pick.waste += place_waste(unit);
    }
    return pick;
}

/* The fullest set, away from what the scheduler has refused, in the zone that it knows, else on fixed slices
 * and in the tightest zone, which both leave room for other jobs. */
static bool is_better_pick(const struct pick *a, const struct pick *b)
{
    int order = COMPARE(a->slices, b->slices);
    order = order ? order : COMPARE(b->refusals, a->refusals);
    order = order ? order : COMPARE(a->familiar, b->familiar);
    order = order ? order : COMPARE(b->degraded, a->degraded);
    order = order ? order : COMPARE(b->waste, a->waste);
    order = order ? order : COMPARE(b->needs_forming, a->needs_forming);
    return order ? order > 0 : a->vacancies < b->vacancies;
}

/* It looks at the vacancies for no more than `most` slices in each zone. */
static struct offer find_offer(struct scheduler *scheduler, const struct job *job, const char *flavor,
                               size_t most)
{
    struct offer offer = {.can_provision = place_may_complete_in(job, flavor, NULL) &&
                                           flavor_if_provisions(scheduler->workloads, job, flavor)};
    offer.exists = offer.can_provision;
    VEC_EACH(struct group, group, &job_demand(scheduler->fleet, job)->groups) {
        if (!str_eq(group->flavor, flavor))
            continue;
        offer.exists = true;
        if (group->slices >= job_size(job))
            step_push(scheduler->step, &offer.groups, group);
        else if (!offer.can_provision)
            continue;
        struct pick pick = pick_from(scheduler, job, group, most);
        bool is_full = pick.slices >= job_size(job);
        bool may_be_completed = !group->needs_forming && place_may_complete_in(job, flavor, group);
        if ((is_full || may_be_completed) && is_better_pick(&pick, &offer.best))
            offer.best = pick;
    }
    return offer;
}

static bool is_better(const struct plan *a, const struct plan *b)
{
    if (a->grade != b->grade)
        return a->grade > b->grade;
    return a->grade >= GRADE_NO_VICTIMS && a->grade != GRADE_PROVISION && a->level < b->level;
}

/* Wherever a job came nearest, it is told of whatever keeps it from preempting elsewhere. */
static void add_protection(struct obstacle *sum, const struct obstacle *other)
{
    if (other->protected_until_ms &&
        (!sum->protected_until_ms || other->protected_until_ms < sum->protected_until_ms))
        sum->protected_until_ms = other->protected_until_ms;
    sum->is_over_budget |= other->is_over_budget;
}

static void try_preempting(struct scheduler *scheduler, struct job *job, const struct offer *offer,
                           struct plan *plan, bool may_preempt)
{
    if (preempt_is_allowed(scheduler->step, job, plan->account))
        plan->grade = GRADE_NO_VICTIMS;
    else if (!backfill_of(scheduler, job))
        return;
    VEC_EACH(struct group, group, &offer->groups) {
        if (!may_preempt || !place_may_complete_in(job, group->flavor, group))
            continue;
        struct plan found = preempt_search(scheduler, job, plan->account, group);
        add_protection(&plan->obstacle, &found.obstacle);
        bool fewer = !is_better(plan, &found) && found.victims.len < plan->victims.len;
        if (found.victims.len && (fewer || is_better(&found, plan)))
            *plan = found;
    }
}

static void try_displacing(struct scheduler *scheduler, struct job *job, const struct offer *offer,
                           struct plan *plan)
{
    struct plan found = preempt_search(scheduler, job, plan->account, NULL);
    add_protection(&plan->obstacle, &found.obstacle);
    if (!found.victims.len)
        return;
    found.units = offer->best.units;
    found.provisions = true;
    *plan = found;
}

static struct plan grade_flavor(struct scheduler *scheduler, struct job *job, struct account *account,
                                bool may_preempt)
{
    int64_t chips = job->record->chips;
    struct offer offer = find_offer(scheduler, job, account->flavor, (size_t)job_size(job));
    struct plan plan = {.account = account,
                        .obstacle = {.wait = WAIT_NO_HARDWARE, .flavor = account->flavor}};
    if (offer.exists && chips > quota_ceiling(account))
        plan.obstacle.wait = WAIT_CEILING;
    if ((!offer.groups.len && !offer.can_provision) || plan.obstacle.wait == WAIT_CEILING)
        return plan;

    /* Once it has asked for slices, its quota is its own, and it asks nowhere else. */
    bool has_asked = job->record->reservation.method,
         has_asked_here = has_asked && account == job->allocation.account;
    bool may_ask = has_asked ? has_asked_here
                             : offer.can_provision && !provisioning_is_passed_over(job, account->flavor);
    bool is_full = offer.best.slices >= job_size(job);
    plan.level = quota_borrow_level(account, chips);
    if (!has_asked_here && chips > quota_available(account, VIEW_DECIDED)) {
        plan.obstacle.wait = WAIT_QUOTA;
    } else if (!is_full && !may_ask) {
        plan.obstacle.ahead = backfill_blocker(scheduler, job, &offer.groups);
        plan.obstacle.wait = plan.obstacle.ahead ? WAIT_TURN : offer.groups.len ? WAIT_SLICES : WAIT_PROVIDER;
    } else if (backfill_quota_owner(scheduler, job, account)) {
        plan.obstacle.ahead = backfill_quota_owner(scheduler, job, account);
        plan.obstacle.wait = WAIT_TURN;
    } else {
        plan.grade = is_full ? GRADE_FIT : GRADE_PROVISION;
        plan.units = is_full ? (struct vec){0} : offer.best.units;
        return plan;
    }
    if (job->record->unplaced.may_not_evict)
        return plan;
    if (!has_asked)
        try_preempting(scheduler, job, &offer, &plan, may_preempt);
    if (may_preempt && may_ask && plan.obstacle.wait == WAIT_QUOTA && !plan.victims.len && !is_full)
        try_displacing(scheduler, job, &offer, &plan);
    return plan;
}

/* Hardware that suits the job, in a flavor that it would accept but its queue does not list. */
static const char *unlisted_flavor(struct fleet *fleet, const struct job *job, const struct vec *accounts)
{
    VEC_EACH(struct group, group, &job_demand(fleet, job)->groups) {
        bool listed = false;
        VEC_EACH(struct account, account, accounts)
            listed |= str_eq(account->flavor, group->flavor);
        if (!listed && group->slices >= job_size(job) && request_accepts_flavor(&job->request, group->flavor))
            return group->flavor;
    }
    return NULL;
}

static struct plan plan_at_size(struct scheduler *scheduler, struct job *job, bool may_preempt)
{
    struct plan best = {0};
    struct obstacle nearest = {.wait = WAIT_NO_HARDWARE};
    struct vec accounts = flavors_accounts(scheduler->workloads, job);
    size_t mark = ledger_begin(scheduler->ledger);
    ledger_charge(scheduler->ledger, job->allocation.account, -job->allocation.chips);
    VEC_EACH(struct account, account, &accounts) {
        struct plan plan = grade_flavor(scheduler, job, account, may_preempt);
        if (plan.obstacle.wait > nearest.wait) {
            nearest.wait = plan.obstacle.wait;
            nearest.flavor = plan.obstacle.flavor;
            nearest.ahead = plan.obstacle.ahead;
        }
        add_protection(&nearest, &plan.obstacle);
        if (is_better(&plan, &best))
            best = plan;
        /* Slices that are free now beat those that must be provisioned, unless the job has its own order. */
        if (best.grade == GRADE_FIT || (best.grade == GRADE_PROVISION && job->request.flavors.len))
            break;
    }
    ledger_rollback(scheduler->ledger, mark);

    if (nearest.wait == WAIT_NO_HARDWARE) {
        nearest.flavor = unlisted_flavor(scheduler->fleet, job, &accounts);
        nearest.wait = nearest.flavor ? WAIT_CEILING : WAIT_NO_HARDWARE;
    }
    best.obstacle = nearest;
    return best;
}

struct plan plan_for(struct scheduler *scheduler, struct job *job, bool may_preempt)
{
    const struct record *record = job->record;
    struct plan plan = plan_at_size(scheduler, job, may_preempt);
    if (plan.grade != GRADE_FIT || record_has_claim(record))
        return plan;
    int64_t least = job_size(job);
    for (int64_t size = job->request.wanted.most; size > least && !plan.size;
         size = wanted_grant(job->request.wanted, size - 1)) {
        struct record resized = *record;
        resized.chips = job_chips_at(job, size);
        job->record = &resized;
        struct plan larger = plan_at_size(scheduler, job, false);
        job->record = record;
        larger.size = size;
        plan = larger.grade == GRADE_FIT ? larger : plan;
    }
    return plan;
}

struct plan plan_with_units(struct scheduler *scheduler, const struct job *job, struct plan plan)
{
    if (plan.grade != GRADE_FIT || plan.units.len)
        return plan;
    size_t mark = ledger_begin(scheduler->ledger);
    ledger_charge(scheduler->ledger, job->allocation.account, -job->allocation.chips);
    plan.units = find_offer(scheduler, job, plan.account->flavor, SIZE_MAX).best.units;
    ledger_rollback(scheduler->ledger, mark);
    return plan;
}

void jobs_release(struct ledger *ledger, const struct vec *jobs)
{
    VEC_EACH(struct job, job, jobs)
        ledger_release(ledger, &job->allocation);
}
