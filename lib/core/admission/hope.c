#include "core/admission/hope.h"

#include "core/admission/backfill.h"
#include "core/admission/preempt.h"
#include "core/admission/provision.h"
#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/job/record.h"

/* What evicting some jobs could yield. */
struct spoils {
    int64_t chips, slices;
};

/* Of the tenants of one tree, for one group. */
struct loot {
    const struct group *group;
    struct spoils borrowed, leaving;
};

static void add_spoils(struct core *core, struct spoils *spoils, const struct job *victim, const char *flavor,
                       const struct group *group)
{
    const struct record *record = &victim->record;
    if (!str_eq(record_flavor(record), flavor))
        return;
    spoils->chips += record->chips;
    if (!group || !preempt_may_hold_any(core, victim, group))
        return;
    if (!core->divides_slices && !victim->wanted) {
        spoils->slices += (int64_t)record->slices.len;
        return;
    }
    LIST_EACH(struct holding, holding, record->slices) {
        const struct slice *slice = fleet_slice(core, holding->name);
        spoils->slices += slice->reserver && slice->kin.len == 1 ? 0 : (int64_t)slice->kin.len;
    }
}

/* Those of a lower priority than this one's may be evicted. */
static int64_t priority_limit(const struct ticket *ticket)
{
    enum preempt_policy policy = ticket->queue->spec->within_queue;
    if (policy == PREEMPT_NEVER || policy == PREEMPT_ANY)
        return policy == PREEMPT_ANY ? INT64_MAX : INT64_MIN;
    return ticket->rank.priority + (policy == PREEMPT_LOWER_OR_NEWER);
}

static int64_t count_leaving(struct core *core, const struct group *group)
{
    struct spoils spoils = {0};
    VEC_EACH(struct job, leaver, &core->leavers)
        add_spoils(core, &spoils, leaver, group->flavor, group);
    return spoils.slices;
}

static const struct loot *loot_of(struct core *core, struct account *account, const struct group *group)
{
    while (account->parent)
        account = account->parent;
    if (account->looted != core->books)
        account->loot = (struct vec){0};
    account->looted = core->books;
    VEC_EACH(struct loot, loot, &account->loot)
        if (loot->group == group)
            return loot;
    struct loot *loot = arena_copy(core->scratch, &(struct loot){.group = group}, 1, sizeof *loot);
    const struct branch *root = account->branch;
    for (size_t i = 0; i < root->bound_tenants; i++) {
        const struct job *tenant = root->tenants.at[i];
        if (!tenant->charged || tenant->charged->flavor_id != account->flavor_id)
            continue;
        if (quota_is_borrowing(tenant->charged))
            add_spoils(core, &loot->borrowed, tenant, account->flavor, group);
        if (root->had_leavers == core->bindings && preempt_is_leaving(tenant))
            add_spoils(core, &loot->leaving, tenant, account->flavor, NULL);
    }
    keep(core, &account->loot, loot);
    return loot;
}

static struct spoils own_spoils(struct core *core, const struct ticket *ticket, struct account *account,
                                const struct group *group)
{
    const struct branch *queue = ticket->queue;
    if (queue->spec->within_queue == PREEMPT_NEVER && queue->spec->reclaim == PREEMPT_NEVER)
        return (struct spoils){0};
    struct spoils spoils = {.slices = group ? group->vacancies.leaving : 0};
    if (queue->root->had_leavers == core->bindings)
        spoils.chips = loot_of(core, account, group)->leaving.chips;
    int64_t limit = priority_limit(ticket);
    for (size_t i = 0; queue->lowest_priority < limit && i < queue->bound_tenants; i++) {
        const struct job *victim = queue->tenants.at[i];
        if (victim->record.priority < limit)
            add_spoils(core, &spoils, victim, account->flavor, group);
    }
    return spoils;
}

static void count_vacancy(struct vacancies *vacancies, const struct slice *slice)
{
    const struct saving *saving = NULL;
    VEC_EACH(struct slice, kin, &slice->kin) {
        if (kin->holder || kin->reserver || kin->taker)
            return;
        saving = kin->saving ? kin->saving : saving;
    }
    if (slice->survey.flaw || slice->whole->quarantined_until_ms || health_hold(slice) != STOP_NONE ||
        health_stranger(slice, NULL))
        return;
    /* Those of a second saving count as open to all. */
    if (saving && (!vacancies->saving || vacancies->saving == saving)) {
        vacancies->saving = saving;
        vacancies->saved++;
    } else {
        vacancies->open++;
    }
}

static struct vacancies *vacancies_of(struct core *core, struct group *group)
{
    if (group->vacancies.books != core->books) {
        group->vacancies = (struct vacancies){.books = core->books, .leaving = count_leaving(core, group)};
        VEC_EACH(struct slice, slice, demand_unheld(core, group))
            count_vacancy(&group->vacancies, slice);
    }
    return &group->vacancies;
}

/* The most slices within reach in that account, with that many vacant. Without a group they are provisioned.
 */
static int64_t reach_in(struct core *core, const struct ticket *ticket, struct account *account,
                        const struct group *group, int64_t vacant)
{
    const struct tpu_queue *queue = ticket->queue->spec;
    struct spoils own = own_spoils(core, ticket, account, group), borrowed = {0};
    if (queue->reclaim != PREEMPT_NEVER && account->parent)
        borrowed = loot_of(core, account, group)->borrowed;
    if (!vacant && !own.slices && !borrowed.slices)
        return 0;
    int64_t size = MAX(ticket->demand->slice_chips, 1),
            chips = quota_balance(account, VIEW_DECIDED) + own.chips;
    int64_t alone = MIN(chips / size, vacant + own.slices);
    chips += borrowed.chips;
    /* Otherwise a job takes from other queues only what it can use without borrowing from the top. */
    if (!core->options.fair_sharing && queue->borrow_policy == PREEMPT_NEVER)
        chips = MIN(chips, quota_room(account) + own.chips);
    return MAX(alone, MIN(chips / size, vacant + own.slices + borrowed.slices));
}

static void reach_with_provisioning(struct core *core, const struct ticket *ticket, struct reach *reach)
{
    MAP_EACH(struct entry, entry, &core->tables[KIND_FLAVOR].entries) {
        const struct tpu_flavor *flavor = (const struct tpu_flavor *)entry->object;
        struct account *account =
            flavor->provisioning.method
                ? quota_usable(core, ticket->queue, flavor->object.name, str_hash(0, flavor->object.name))
                : NULL;
        int64_t slices = account ? reach_in(core, ticket, account, NULL, INT32_MAX) : 0;
        if (slices > reach->slices && provision_offers_shape(core, flavor, ticket->job))
            reach->slices = slices;
    }
}

/* Jobs of one priority stand together in a line, so each demand remembers its last answer. */
static const struct reach *reach_of(struct core *core, const struct ticket *ticket)
{
    struct reach *reach = &ticket->demand->reach;
    if (reach->books == core->books && reach->queue == ticket->queue &&
        reach->priority == ticket->rank.priority)
        return reach;
    *reach = (struct reach){.books = core->books, .queue = ticket->queue, .priority = ticket->rank.priority};
    VEC_EACH(struct group, group, &ticket->demand->groups) {
        struct account *account = quota_usable(core, ticket->queue, group->flavor, group->flavor_id);
        struct vacancies *vacancies = vacancies_of(core, group);
        vacancies->reach = 0;
        if (!account)
            continue;
        int64_t slices = reach_in(core, ticket, account, group, vacancies->open);
        reach->slices = MAX(reach->slices, slices);
        if (vacancies->saved)
            vacancies->reach = reach_in(core, ticket, account, group, vacancies->open + vacancies->saved);
        reach->with_saved = MAX(reach->with_saved, vacancies->reach);
    }
    if (ticket->demand->most_coming == INT64_MAX)
        reach_with_provisioning(core, ticket, reach);
    return reach;
}

static void measure_queue(struct core *core, struct branch *queue)
{
    queue->measured = core->books;
    queue->lowest_priority = INT64_MAX;
    for (size_t i = 0; queue->spec->within_queue != PREEMPT_NEVER && i < queue->bound_tenants; i++)
        queue->lowest_priority =
            MIN(queue->lowest_priority, ((struct job *)queue->tenants.at[i])->record.priority);
    queue->most_room = 0;
    if (queue->spec->reclaim == PREEMPT_NEVER || !queue->parent)
        return;
    VEC_EACH(struct account, account, &queue->accounts)
        queue->most_room = MAX(queue->most_room, quota_room(account));
    if (core->options.fair_sharing || queue->spec->borrow_policy != PREEMPT_NEVER || queue->spec->unlimited ||
        queue->root->had_leavers == core->bindings)
        queue->most_room = INT64_MAX;
}

static void measure_demand(struct core *core, const struct ticket *ticket)
{
    struct demand *demand = ticket->demand;
    demand_catch_up(core, demand, ticket->job);
    demand->supplied = core->books;
    demand->most_open = demand->most_coming = 0;
    VEC_EACH(struct group, group, &demand->groups) {
        const struct vacancies *vacancies = vacancies_of(core, group);
        demand->most_open = MAX(demand->most_open, vacancies->open + vacancies->leaving);
        demand->most_coming =
            MAX(demand->most_coming, vacancies->open + vacancies->saved + vacancies->leaving);
    }
    MAP_EACH(struct entry, entry, &core->tables[KIND_FLAVOR].entries) {
        const struct tpu_flavor *flavor = (const struct tpu_flavor *)entry->object;
        if (flavor->provisioning.method && provision_offers_shape(core, flavor, ticket->job))
            demand->most_open = demand->most_coming = INT64_MAX;
    }
}

/* The common case on a full fleet: too few slices come free, and there is nobody to evict. */
static bool is_plainly_hopeless(struct core *core, const struct ticket *ticket)
{
    if (ticket->demand->supplied != core->books)
        measure_demand(core, ticket);
    if (ticket->queue->measured != core->books)
        measure_queue(core, ticket->queue);
    const struct demand *demand = ticket->demand;
    const struct branch *queue = ticket->queue;
    if (ticket->slices <= demand->most_open || queue->lowest_priority < priority_limit(ticket) ||
        ticket->slices * demand->slice_chips <= queue->most_room)
        return false;
    for (size_t i = 0; ticket->slices <= demand->most_coming && i < demand->groups.len; i++) {
        const struct saving *saving = ((struct group *)demand->groups.at[i])->vacancies.saving;
        if (saving && !backfill_excludes(core, saving, ticket))
            return false;
    }
    return true;
}

bool hope_remains(struct core *core, const struct ticket *ticket)
{
    /* One that is being saved up for may evict those who outstay, whatever its queue's policies. */
    if (ticket->queue->saved_for == core->books && backfill_is_saving_for(core, ticket->job))
        return true;
    if (is_plainly_hopeless(core, ticket))
        return false;
    const struct reach *reach = reach_of(core, ticket);
    if (ticket->slices <= reach->slices || ticket->slices > reach->with_saved)
        return ticket->slices <= reach->slices;
    VEC_EACH(struct group, group, &ticket->demand->groups)
        if (ticket->slices <= group->vacancies.reach &&
            !backfill_excludes(core, group->vacancies.saving, ticket))
            return true;
    return false;
}
