#include "core/admission/plan.h"

#include "core/admission/backfill.h"
#include "core/admission/place.h"
#include "core/admission/preempt.h"
#include "core/admission/provision.h"
#include "core/job/unplaced.h"

static void add_account(struct core *core, struct vec *accounts, const struct job *job, const char *flavor)
{
    struct account *account = quota_account(core, job->queue, flavor);
    if (!vec_has(accounts, account))
        keep(core, accounts, account);
}

static int flavor_order(const void *left, const void *right)
{
    const struct tpu_flavor *a = *(struct tpu_flavor *const *)left, *b = *(struct tpu_flavor *const *)right;
    return a->capacity != b->capacity ? COMPARE(a->capacity, b->capacity)
                                      : str_order(a->object.name, b->object.name);
}

static bool flavor_exists(struct core *core, const struct job *job, const char *flavor)
{
    VEC_EACH(struct group, group, &demand_of(core, job)->groups)
        if (str_eq(group->flavor, flavor))
            return true;
    return model_entry(core, KIND_FLAVOR, flavor) != NULL;
}

struct vec plan_accounts(struct core *core, const struct job *job)
{
    const struct tpu_queue *queue = job->queue->spec;
    struct vec accounts = {0};
    if (job->spec->flavors.len) {
        LIST_EACH(const char *, flavor, job->spec->flavors) {
            LIST_EACH(struct quota, quota, queue->quotas)
                if (str_eq(quota->flavor, *flavor))
                    add_account(core, &accounts, job, *flavor);
            /* An account lasts, so none is opened for a name that is only a job's. */
            if (queue->unlimited && flavor_exists(core, job, *flavor))
                add_account(core, &accounts, job, *flavor);
        }
    } else if (queue->unlimited) {
        VEC_EACH(struct group, group, &demand_of(core, job)->groups)
            add_account(core, &accounts, job, group->flavor);
        struct vec providers = {0};
        MAP_EACH(struct entry, entry, &core->tables[KIND_FLAVOR].entries)
            if (provision_flavor(core, job, entry->object->name))
                keep(core, &providers, entry->object);
        vec_sort(&providers, flavor_order);
        VEC_EACH(struct object, flavor, &providers)
            add_account(core, &accounts, job, flavor->name);
    } else {
        LIST_EACH(struct quota, quota, queue->quotas)
            add_account(core, &accounts, job, quota->flavor);
    }
    return accounts;
}

/* The vacancies of one zone that a job would take. */
struct pick {
    struct vec slices;
    size_t vacancies, familiar, refusals;
    int64_t waste;
};

/* The hardware of one flavor, as a job finds it. */
struct offer {
    bool exists, can_provision;
    struct vec groups; /* those that are large enough */
    struct pick best;
};

static struct pick pick_from(struct core *core, const struct job *job, struct group *group, size_t most)
{
    struct pick pick = {.slices = place_vacancies(core, job, group, most)};
    pick.vacancies = pick.slices.len;
    for (size_t i = 0; job->record.unplaced.slices.len && i < group->slices.len; i++)
        pick.refusals += unplaced_avoids(job, group->slices.at[i]);
    place_choose(core, job, &pick.slices, (size_t)job->spec->slices);
    VEC_EACH(struct slice, slice, &pick.slices) {
        pick.familiar += place_is_familiar(job, slice) || slice->reserver == job;
        pick.waste += place_waste(slice);
    }
    return pick;
}

/* The fullest set, away from what the scheduler has refused, in the zone that it knows, else in the tightest,
 * which leaves room for larger jobs. */
static bool is_better_pick(const struct pick *a, const struct pick *b)
{
    int order = COMPARE(a->slices.len, b->slices.len);
    order = order ? order : COMPARE(b->refusals, a->refusals);
    order = order ? order : COMPARE(a->familiar, b->familiar);
    order = order ? order : COMPARE(b->waste, a->waste);
    return order ? order > 0 : a->vacancies < b->vacancies;
}

/* A job that holds slices preempts or provisions only to complete the set that it has. */
static bool may_complete_in(const struct job *job, const char *flavor, const struct group *group)
{
    const struct record *record = &job->record;
    bool in_zone = !group || !record->slices.len || str_eq(group->zone, record->zone);
    return record->stage == STAGE_IDLE || (str_eq(flavor, record->flavor) && in_zone);
}

/* It looks at no more than `most` vacancies of each zone. */
static struct offer survey_offer(struct core *core, const struct job *job, const char *flavor, size_t most)
{
    struct offer offer = {.can_provision =
                              may_complete_in(job, flavor, NULL) && provision_flavor(core, job, flavor)};
    offer.exists = offer.can_provision;
    VEC_EACH(struct group, group, &demand_of(core, job)->groups) {
        if (!str_eq(group->flavor, flavor))
            continue;
        offer.exists = true;
        if ((int64_t)group->slices.len >= job->spec->slices)
            keep(core, &offer.groups, group);
        else if (!offer.can_provision)
            continue;
        struct pick pick = pick_from(core, job, group, most);
        bool is_full = (int64_t)pick.slices.len == job->spec->slices;
        if ((is_full || may_complete_in(job, flavor, group)) && is_better_pick(&pick, &offer.best))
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

static void try_preempting(struct core *core, struct job *job, const struct offer *offer, struct plan *plan,
                           bool has_hope)
{
    if (preempt_is_allowed(core, job, plan->account))
        plan->grade = GRADE_NO_VICTIMS;
    else if (!backfill_is_saving_for(core, job))
        return;
    VEC_EACH(struct group, group, &offer->groups) {
        if (!has_hope || !may_complete_in(job, group->flavor, group))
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

static void try_displacing(struct core *core, struct job *job, const struct offer *offer, struct plan *plan)
{
    struct plan found = preempt_search(core, job, plan->account, NULL);
    if (!found.victims.len)
        return;
    found.slices = offer->best.slices;
    found.provisions = true;
    *plan = found;
}

static struct plan grade_flavor(struct core *core, struct job *job, struct account *account, bool has_hope)
{
    int64_t chips = job->record.chips;
    struct offer offer = survey_offer(core, job, account->flavor, (size_t)job->spec->slices);
    struct plan plan = {.account = account,
                        .obstacle = {.wait = WAIT_NO_HARDWARE, .flavor = account->flavor}};
    if (offer.exists && chips > quota_ceiling(account))
        plan.obstacle.wait = WAIT_CEILING;
    if ((!offer.groups.len && !offer.can_provision) || plan.obstacle.wait == WAIT_CEILING)
        return plan;

    /* Once it has asked for slices, its quota is its own, and it asks nowhere else. */
    bool has_asked = job->record.reservation.method, has_asked_here = has_asked && account == job->charged;
    bool may_ask =
        has_asked ? has_asked_here : offer.can_provision && !provision_is_passed_over(job, account->flavor);
    bool is_full = (int64_t)offer.best.slices.len == job->spec->slices;
    plan.level = quota_borrow_level(account, chips);
    if (!has_asked_here && chips > quota_available(account, VIEW_DECIDED)) {
        plan.obstacle.wait = WAIT_QUOTA;
    } else if (!is_full && !may_ask) {
        plan.obstacle.ahead = backfill_blocker(core, job, &offer.groups);
        plan.obstacle.wait = plan.obstacle.ahead ? WAIT_TURN : offer.groups.len ? WAIT_SLICES : WAIT_PROVIDER;
    } else if (backfill_quota_owner(core, job, account)) {
        plan.obstacle.ahead = backfill_quota_owner(core, job, account);
        plan.obstacle.wait = WAIT_TURN;
    } else {
        plan.grade = is_full ? GRADE_FIT : GRADE_PROVISION;
        plan.slices = is_full ? (struct vec){0} : offer.best.slices;
        return plan;
    }
    if (job->record.unplaced.may_not_evict)
        return plan;
    if (!has_asked)
        try_preempting(core, job, &offer, &plan, has_hope);
    if (has_hope && may_ask && plan.obstacle.wait == WAIT_QUOTA && !plan.victims.len && !is_full)
        try_displacing(core, job, &offer, &plan);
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

struct plan plan_for(struct core *core, struct job *job, bool has_hope)
{
    struct plan best = {0};
    struct obstacle nearest = {.wait = WAIT_NO_HARDWARE};
    struct vec accounts = plan_accounts(core, job);
    quota_charge(job->charged, -job->record.chips);
    VEC_EACH(struct account, account, &accounts) {
        struct plan plan = grade_flavor(core, job, account, has_hope);
        if (plan.obstacle.wait > nearest.wait ||
            (plan.obstacle.protected_until_ms && !nearest.protected_until_ms))
            nearest = plan.obstacle;
        if (is_better(&plan, &best))
            best = plan;
        /* Slices that are free now beat those that must be provisioned, unless the job has its own order. */
        if (best.grade == GRADE_FIT || (best.grade == GRADE_PROVISION && job->spec->flavors.len))
            break;
    }
    quota_charge(job->charged, job->record.chips);

    if (nearest.wait == WAIT_NO_HARDWARE) {
        nearest.flavor = unlisted_flavor(core, job, &accounts);
        nearest.wait = nearest.flavor ? WAIT_CEILING : WAIT_NO_HARDWARE;
    }
    best.obstacle = nearest;
    return best;
}

struct plan plan_with_slices(struct core *core, const struct job *job, struct plan plan)
{
    if (plan.grade != GRADE_FIT || plan.slices.len)
        return plan;
    quota_charge(job->charged, -job->record.chips);
    plan.slices = survey_offer(core, job, plan.account->flavor, SIZE_MAX).best.slices;
    quota_charge(job->charged, job->record.chips);
    return plan;
}
