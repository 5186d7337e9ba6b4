#include "core/admission/plan.h"

#include "core/admission/backfill.h"
#include "core/admission/place.h"
#include "core/admission/preempt.h"

struct vec plan_accounts(struct core *core, const struct job *job)
{
    const struct tpu_queue *queue = job->queue->spec;
    struct vec accounts = {0};
    if (job->spec->flavors.len) {
        LIST_EACH(const char *, flavor, job->spec->flavors) {
            LIST_EACH(struct quota, quota, queue->quotas)
                if (str_eq(quota->flavor, *flavor))
                    keep(core, &accounts, quota_account(core, job->queue, *flavor));
            if (queue->unlimited)
                keep(core, &accounts, quota_account(core, job->queue, *flavor));
        }
    } else if (queue->unlimited) {
        VEC_EACH(struct group, group, &demand_of(core, job)->groups) {
            struct account *account = quota_account(core, job->queue, group->flavor);
            if (!vec_has(&accounts, account))
                keep(core, &accounts, account);
        }
    } else {
        LIST_EACH(struct quota, quota, queue->quotas)
            keep(core, &accounts, quota_account(core, job->queue, quota->flavor));
    }
    return accounts;
}

/* The hardware of one flavor, as a job finds it. */
struct offer {
    bool exists;
    struct vec groups;    /* those that are large enough */
    struct vec vacancies; /* of the best group that has enough of them, if any has */
};

static size_t count_familiar(const struct job *job, const struct vec *slices)
{
    size_t count = 0;
    VEC_EACH(struct slice, slice, slices)
        count += place_is_familiar(job, slice);
    return count;
}

/* The zone that it knows, else the tightest, which leaves room for larger jobs. */
static bool is_better_zone(const struct job *job, const struct vec *vacancies, const struct vec *best)
{
    int order = best->len ? COMPARE(count_familiar(job, vacancies), count_familiar(job, best)) : 1;
    return order ? order > 0 : vacancies->len < best->len;
}

static struct offer survey_offer(struct core *core, const struct job *job, const char *flavor)
{
    struct offer offer = {0};
    size_t needed = (size_t)job->spec->slices;
    VEC_EACH(struct group, group, &demand_of(core, job)->groups) {
        if (!str_eq(group->flavor, flavor))
            continue;
        offer.exists = true;
        if (group->slices.len < needed)
            continue;
        keep(core, &offer.groups, group);
        struct vec vacancies = place_vacancies(core, job, group);
        if (vacancies.len >= needed && is_better_zone(job, &vacancies, &offer.vacancies))
            offer.vacancies = vacancies;
    }
    return offer;
}

static bool is_better(const struct plan *a, const struct plan *b)
{
    if (a->grade != b->grade)
        return a->grade > b->grade;
    return a->grade >= GRADE_NO_VICTIMS && a->level < b->level;
}

/* A job that holds slices preempts only to complete the set that it has. */
static bool may_preempt_in(const struct job *job, const struct group *group)
{
    const struct record *record = &job->record;
    return record->stage == STAGE_IDLE || (str_eq(group->flavor, record->flavor) &&
                                           (!record->slices.len || str_eq(group->zone, record->zone)));
}

static void try_preempting(struct core *core, struct job *job, const struct offer *offer, struct plan *plan)
{
    if (preempt_is_allowed(core, job, plan->account))
        plan->grade = GRADE_NO_VICTIMS;
    else if (!backfill_is_saving_for(core, job))
        return;
    VEC_EACH(struct group, group, &offer->groups) {
        if (!may_preempt_in(job, group))
            continue;
        struct plan found = preempt_search(core, job, plan->account, group);
        int64_t until_ms = found.obstacle.protected_until_ms,
                *soonest_ms = &plan->obstacle.protected_until_ms;
        if (until_ms && (!*soonest_ms || until_ms < *soonest_ms))
            *soonest_ms = until_ms;
        bool fewer = !is_better(plan, &found) && found.victims.len < plan->victims.len;
        if (found.victims.len && (fewer || is_better(&found, plan)))
            *plan = found;
    }
}

static struct plan grade_flavor(struct core *core, struct job *job, struct account *account)
{
    int64_t chips = job->record.chips;
    struct offer offer = survey_offer(core, job, account->flavor);
    struct plan plan = {.account = account, .obstacle = {WAIT_NO_HARDWARE, account->flavor}};
    if (offer.exists && chips > quota_ceiling(account))
        plan.obstacle.wait = WAIT_CEILING;
    if (!offer.groups.len || plan.obstacle.wait == WAIT_CEILING)
        return plan;

    plan.level = quota_borrow_level(account, chips);
    if (chips > quota_available(account, VIEW_DECIDED)) {
        plan.obstacle.wait = WAIT_QUOTA;
    } else if (!offer.vacancies.len) {
        plan.obstacle.ahead = backfill_blocker(core, job, &offer.groups);
        plan.obstacle.wait = plan.obstacle.ahead ? WAIT_TURN : WAIT_SLICES;
    } else if ((plan.obstacle.ahead = backfill_quota_owner(core, job, account))) {
        plan.obstacle.wait = WAIT_TURN;
    } else {
        plan.grade = GRADE_FIT;
        plan.slices = offer.vacancies;
        place_choose(core, job, &plan.slices, (size_t)job->spec->slices);
        return plan;
    }
    try_preempting(core, job, &offer, &plan);
    return plan;
}

/* Hardware that suits the job, in a flavor that it would accept but its queue does not list. */
static const char *unlisted_flavor(struct core *core, const struct job *job, const struct vec *accounts)
{
    text_list wanted = job->spec->flavors;
    VEC_EACH(struct group, group, &demand_of(core, job)->groups) {
        bool listed = false;
        VEC_EACH(struct account, account, accounts)
            listed |= str_eq(account->flavor, group->flavor);
        if (!listed && (int64_t)group->slices.len >= job->spec->slices &&
            (!wanted.len || str_index(group->flavor, wanted.at, wanted.len) >= 0))
            return group->flavor;
    }
    return NULL;
}

struct plan plan_for(struct core *core, struct job *job)
{
    struct plan best = {0};
    struct obstacle nearest = {.wait = WAIT_NO_HARDWARE};
    struct vec accounts = plan_accounts(core, job);
    quota_charge(job->charged, -job->record.chips);
    VEC_EACH(struct account, account, &accounts) {
        struct plan plan = grade_flavor(core, job, account);
        if (plan.obstacle.wait > nearest.wait ||
            (plan.obstacle.protected_until_ms && !nearest.protected_until_ms))
            nearest = plan.obstacle;
        if (is_better(&plan, &best))
            best = plan;
        if (best.grade == GRADE_FIT)
            break;
    }
    quota_charge(job->charged, job->record.chips);

    if (nearest.wait == WAIT_NO_HARDWARE && (nearest.flavor = unlisted_flavor(core, job, &accounts)))
        nearest.wait = WAIT_CEILING;
    best.obstacle = nearest;
    return best;
}
