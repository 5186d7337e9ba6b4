#include "core/scheduler/feasibility.h"

#include "core/fleet/health.h"
#include "core/scheduler/backfill.h"
#include "core/scheduler/preempt.h"
#include "core/workload/flavors.h"
#include "core/workload/occupancy.h"
#include "util/str.h"

/* The units of one group that nobody has. */
struct vacancies {
    int64_t open, reserved /* for `backfill` */, leaving /* whose holders are */;
    struct slice_builder slices; /* of the open and the reserved ones */
    const struct backfill *backfill;
    int64_t bound; /* with the reserved ones, for the jobs of the demand's last bound */
};

/* The most slices that a job of that queue and priority might get, without reserved units and with them. */
struct bound {
    const struct quota_node *queue;
    int64_t priority, slices, with_reserved;
};

/* The most slices that any one group of a demand has vacant or being left: open to all, and in all. */
struct supply {
    int64_t most_open, most_coming;
    struct bound last_bound;
};

/* What preempting some jobs could yield. */
struct preemptible {
    int64_t chips, units;
};

/* Of the admitted jobs of one tree, for one group. */
struct tree_preemptible {
    const struct group *group;
    struct preemptible borrowed, leaving;
};

/* Returns whether its value is new, and so zeroed. */
static bool renew(struct ledger *ledger, struct memo *memo, size_t size)
{
    if (memo->revision == ledger->revision)
        return false;
    *memo = (struct memo){ledger->revision, arena_alloc(ledger->step->scratch, 1, size)};
    return true;
}

static void add_victim(struct fleet *fleet, struct preemptible *sum, const struct job *victim,
                       const char *flavor, const struct group *group)
{
    const struct record *record = victim->record;
    if (!str_eq(record_flavor(record), flavor))
        return;
    sum->chips += record->chips;
    if (!group || !preempt_may_hold_any(fleet, victim, group))
        return;
    if (!fleet->has_subslices && !victim->is_victim) {
        sum->units += (int64_t)record->slices.len;
        return;
    }
    LIST_EACH(struct holding, holding, record->slices) {
        const struct unit *unit = fleet_unit(fleet, holding->name);
        sum->units += unit->use->reserver && unit->overlapping.len == 1 ? 0 : (int64_t)unit->overlapping.len;
    }
}

/* Jobs of its own queue with a lower priority than this may be preempted. */
static int64_t priority_limit(const struct queue_entry *entry)
{
    enum preempt_policy policy = entry->queue->spec->within_queue;
    if (policy == PREEMPT_NEVER || policy == PREEMPT_ANY)
        return policy == PREEMPT_ANY ? INT64_MAX : INT64_MIN;
    return entry->rank.priority + (policy == PREEMPT_LOWER_OR_NEWER);
}

static const struct tree_preemptible *preemptible_in_tree(struct ledger *ledger, struct account *account,
                                                          const struct group *group)
{
    while (account->parent)
        account = account->parent;
    renew(ledger, &account->preemptible, sizeof(struct vec));
    struct vec *by_group = account->preemptible.value;
    VEC_EACH(struct tree_preemptible, known, by_group)
        if (known->group == group)
            return known;
    struct tree_preemptible *sum = arena_alloc(ledger->step->scratch, 1, sizeof *sum);
    sum->group = group;
    const struct quota_node *root = account->node;
    for (size_t i = 0; i < root->stored_count; i++) {
        const struct job *job = root->admitted.at[i];
        const struct account *charged = job->allocation.account;
        if (!charged || charged->flavor_id != account->flavor_id)
            continue;
        if (quota_is_borrowing(charged))
            add_victim(ledger->fleet, &sum->borrowed, job, account->flavor, group);
        if (tree_has_leaving_jobs(ledger, root) && job_is_leaving(job))
            add_victim(ledger->fleet, &sum->leaving, job, account->flavor, NULL);
    }
    step_push(ledger->step, by_group, sum);
    return sum;
}

static void count_vacancy(struct vacancies *vacancies, struct unit *unit)
{
    const struct backfill *backfill = NULL;
    VEC_EACH(struct unit, other, &unit->overlapping) {
        if (other->use->holder || other->use->reserver || other->use->next_holder)
            return;
        backfill = other->use->backfill ? other->use->backfill : backfill;
    }
    if (unit->summary.flaw || unit->parent->quarantined_until_ms || health_hold(unit) != STOP_NONE ||
        unit->summary.foreign_slice || occupancy_foreign_pod(unit, NULL))
        return;
    slice_builder_add(&vacancies->slices, unit);
    /* Those of a second backfill reservation count as open to all. */
    if (backfill && (!vacancies->backfill || vacancies->backfill == backfill)) {
        vacancies->backfill = backfill;
        vacancies->reserved++;
    } else {
        vacancies->open++;
    }
}

static struct vacancies *vacancies_of(struct scheduler *scheduler, struct group *group)
{
    if (renew(scheduler->ledger, &group->vacancies, sizeof(struct vacancies))) {
        struct vacancies *vacancies = group->vacancies.value;
        struct preemptible leaving = {0};
        VEC_EACH(struct job, job, &scheduler->leaving_jobs)
            add_victim(scheduler->fleet, &leaving, job, group->flavor, group);
        vacancies->leaving = leaving.units;
        vacancies->slices = (struct slice_builder){scheduler->step, .size = group->slice_size};
        VEC_EACH(struct unit, unit, ledger_unheld(scheduler->ledger, group))
            count_vacancy(vacancies, unit);
    }
    return group->vacancies.value;
}

/* In its own queue, and from jobs that are leaving anyway. */
static struct preemptible preemptible_at_home(struct scheduler *scheduler, const struct queue_entry *entry,
                                              struct account *account, struct group *group)
{
    const struct quota_node *queue = entry->queue;
    if (queue->spec->within_queue == PREEMPT_NEVER && queue->spec->reclaim == PREEMPT_NEVER)
        return (struct preemptible){0};
    struct preemptible sum = {.units = group ? vacancies_of(scheduler, group)->leaving : 0};
    if (tree_has_leaving_jobs(scheduler->ledger, queue->root))
        sum.chips = preemptible_in_tree(scheduler->ledger, account, group)->leaving.chips;
    int64_t limit = priority_limit(entry);
    for (size_t i = 0; queue->pending->lowest_priority < limit && i < queue->stored_count; i++) {
        const struct job *victim = queue->admitted.at[i];
        if (victim->record->priority < limit)
            add_victim(scheduler->fleet, &sum, victim, account->flavor, group);
    }
    return sum;
}

/* The most slices that it might get in that account, with that many units vacant. Without a group they are
 * provisioned. */
static int64_t bound_in(struct scheduler *scheduler, const struct queue_entry *entry, struct account *account,
                        struct group *group, int64_t vacant)
{
    const struct tpu_queue *queue = entry->queue->spec;
    struct preemptible own = preemptible_at_home(scheduler, entry, account, group), borrowed = {0};
    if (queue->reclaim != PREEMPT_NEVER && account->parent)
        borrowed = preemptible_in_tree(scheduler->ledger, account, group)->borrowed;
    if (!vacant && !own.units && !borrowed.units)
        return 0;
    int64_t size = MAX(entry->demand->slice_chips, 1),
            chips = quota_balance(account, VIEW_DECIDED) + own.chips;
    int64_t units = group ? (int64_t)group->slice_size : 1,
            alone = MIN(chips / size, (vacant + own.units) / units);
    chips += borrowed.chips;
    /* Otherwise a job takes from other queues only what it can use without borrowing from the root. */
    if (!scheduler->step->options.fair_sharing && queue->borrow_policy == PREEMPT_NEVER)
        chips = MIN(chips, quota_unused_below_root(account) + own.chips);
    return MAX(alone, MIN(chips / size, (vacant + own.units + borrowed.units) / units));
}

static void raise_by_provisioning(struct scheduler *scheduler, const struct queue_entry *entry,
                                  struct bound *bound)
{
    MAP_EACH(struct entry, listed, &scheduler->cache->tables[KIND_FLAVOR].entries) {
        const struct tpu_flavor *flavor = (const struct tpu_flavor *)listed->object;
        struct account *account =
            flavor->provisioning.method
                ? quota_usable(entry->queue, flavor->object.name, str_hash(0, flavor->object.name))
                : NULL;
        int64_t slices = account ? bound_in(scheduler, entry, account, NULL, INT32_MAX) : 0;
        if (slices > bound->slices && flavor_offers_shape(scheduler->step, flavor, entry->job))
            bound->slices = slices;
    }
}

/* Jobs of one priority stand together in a pending queue, so each demand remembers its last answer. */
static const struct bound *bound_for(struct scheduler *scheduler, const struct queue_entry *entry,
                                     struct supply *supply)
{
    struct bound *bound = &supply->last_bound;
    if (bound->queue == entry->queue && bound->priority == entry->rank.priority)
        return bound;
    *bound = (struct bound){.queue = entry->queue, .priority = entry->rank.priority};
    VEC_EACH(struct group, group, &entry->demand->groups) {
        struct account *account = quota_usable(entry->queue, group->flavor, group->flavor_id);
        struct vacancies *vacancies = vacancies_of(scheduler, group);
        vacancies->bound = 0;
        if (!account)
            continue;
        int64_t slices = bound_in(scheduler, entry, account, group, vacancies->open);
        bound->slices = MAX(bound->slices, slices);
        if (vacancies->reserved)
            vacancies->bound =
                bound_in(scheduler, entry, account, group, vacancies->open + vacancies->reserved);
        bound->with_reserved = MAX(bound->with_reserved, vacancies->bound);
    }
    if (supply->most_coming == INT64_MAX)
        raise_by_provisioning(scheduler, entry, bound);
    return bound;
}

static void find_lowest_priority(const struct quota_node *queue)
{
    struct pending_queue *pending = queue->pending;
    pending->lowest_revision = queue->revision;
    pending->lowest_priority = INT64_MAX;
    for (size_t i = 0; i < queue->stored_count; i++)
        pending->lowest_priority =
            MIN(pending->lowest_priority, ((struct job *)queue->admitted.at[i])->record->priority);
}

static void measure_queue(struct ledger *ledger, const struct quota_node *queue)
{
    struct pending_queue *pending = queue->pending;
    pending->bound_revision = ledger->revision;
    if (pending->lowest_revision != queue->revision)
        find_lowest_priority(queue);
    pending->most_reclaimable = 0;
    if (queue->spec->reclaim == PREEMPT_NEVER || !queue->parent)
        return;
    VEC_EACH(struct account, account, &queue->accounts)
        pending->most_reclaimable = MAX(pending->most_reclaimable, quota_unused_below_root(account));
    if (ledger->step->options.fair_sharing || queue->spec->borrow_policy != PREEMPT_NEVER ||
        queue->spec->unlimited || tree_has_leaving_jobs(ledger, queue->root))
        pending->most_reclaimable = INT64_MAX;
}

static void measure_supply(struct scheduler *scheduler, const struct queue_entry *entry,
                           struct supply *supply)
{
    demand_catch_up(scheduler->fleet, entry->demand, &entry->job->request);
    VEC_EACH(struct group, group, &entry->demand->groups) {
        const struct vacancies *vacancies = vacancies_of(scheduler, group);
        int64_t open = vacancies->open + vacancies->leaving, size = (int64_t)group->slice_size;
        supply->most_open = MAX(supply->most_open, open / size);
        supply->most_coming = MAX(supply->most_coming, (open + vacancies->reserved) / size);
    }
    MAP_EACH(struct entry, listed, &scheduler->cache->tables[KIND_FLAVOR].entries) {
        const struct tpu_flavor *flavor = (const struct tpu_flavor *)listed->object;
        if (flavor->provisioning.method && flavor_offers_shape(scheduler->step, flavor, entry->job))
            supply->most_open = supply->most_coming = INT64_MAX;
    }
}

/* The common case on a full fleet: too few units come free, and there is nobody to preempt. */
static bool is_plainly_infeasible(struct scheduler *scheduler, const struct queue_entry *entry,
                                  const struct supply *supply)
{
    const struct demand *demand = entry->demand;
    const struct pending_queue *pending = entry->queue->pending;
    if (entry->slices <= supply->most_open || pending->lowest_priority < priority_limit(entry) ||
        entry->slices * demand->slice_chips <= pending->most_reclaimable)
        return false;
    for (size_t i = 0; entry->slices <= supply->most_coming && i < demand->groups.len; i++) {
        const struct backfill *backfill = vacancies_of(scheduler, demand->groups.at[i])->backfill;
        if (backfill && !backfill_excludes(scheduler->step, backfill, entry))
            return false;
    }
    return true;
}

bool may_be_feasible(struct scheduler *scheduler, const struct queue_entry *entry)
{
    /* A job with a backfill reservation may preempt those who outstay it, whatever its queue's policies. */
    if (entry->queue->pending->has_backfill && backfill_of(scheduler, entry->job))
        return true;
    if (renew(scheduler->ledger, &entry->demand->supply, sizeof(struct supply)))
        measure_supply(scheduler, entry, entry->demand->supply.value);
    if (entry->queue->pending->bound_revision != scheduler->ledger->revision)
        measure_queue(scheduler->ledger, entry->queue);
    struct supply *supply = entry->demand->supply.value;
    if (is_plainly_infeasible(scheduler, entry, supply))
        return false;
    const struct bound *bound = bound_for(scheduler, entry, supply);
    if (entry->slices <= bound->slices || entry->slices > bound->with_reserved)
        return entry->slices <= bound->slices;
    VEC_EACH(struct group, group, &entry->demand->groups) {
        const struct vacancies *vacancies = vacancies_of(scheduler, group);
        if (entry->slices <= vacancies->bound &&
            !backfill_excludes(scheduler->step, vacancies->backfill, entry))
            return true;
    }
    return false;
}

enum wait likely_wait(struct scheduler *scheduler, const struct queue_entry *entry)
{
    enum wait nearest = WAIT_NO_HARDWARE;
    int64_t chips = entry->slices * entry->demand->slice_chips;
    demand_catch_up(scheduler->fleet, entry->demand, &entry->job->request);
    VEC_EACH(struct group, group, &entry->demand->groups) {
        const struct account *account = quota_usable(entry->queue, group->flavor, group->flavor_id);
        bool is_large_enough = group->slices >= entry->slices;
        enum wait wait = WAIT_QUOTA;
        if (account ? chips > quota_ceiling(account) : is_large_enough) {
            wait = WAIT_CEILING;
        } else if (!is_large_enough) {
            wait = WAIT_NO_HARDWARE;
        } else if (chips <= quota_available(account, VIEW_DECIDED)) {
            wait = vacancies_of(scheduler, group)->slices.slices < entry->slices ? WAIT_SLICES : WAIT_TURN;
        }
        nearest = MAX(nearest, wait);
    }
    return nearest;
}
