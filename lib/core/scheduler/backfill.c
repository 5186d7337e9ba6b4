#include "core/scheduler/backfill.h"

#include "core/ledger/tree.h"
#include "core/scheduler/backfill_draft.h"
#include "core/scheduler/job_limits.h"
#include "core/scheduler/place.h"
#include "core/scheduler/retry.h"
#include "core/workload/flavors.h"
#include "util/hash.h"
#include "util/str.h"

int64_t backfill_stay_ms(const struct job *job)
{
    int64_t left_ms = job_time_left_ms(job), min_run_ms = job->queue ? job->queue->spec->min_run_ms : 0;
    return left_ms == NEVER_MS ? NEVER_MS : MAX(left_ms, min_run_ms) + job->request.grace_ms;
}

/* One job at a time has a reservation on the same hardware, and cubes are the same for every shape. */
static bool group_has_backfill(const struct scheduler *scheduler, const struct job *job,
                               const struct group *group)
{
    VEC_EACH(struct backfill, backfill, &scheduler->backfills)
        if (str_eq(backfill->account->flavor, group->flavor) &&
            backfill->is_on_cubes == group->needs_forming &&
            (group->needs_forming || shape_equal(&backfill->job->request.shape, &job->request.shape)))
            return true;
    return false;
}

static uint64_t digest_of(const struct backfill *backfill)
{
    uint64_t digest = hash_fold(hash_fold(backfill->job->work.serial, backfill->account->flavor_id),
                                (uint64_t)backfill->start_ms);
    digest = hash_fold(hash_fold(digest, backfill->borrows), (uint64_t)backfill->rank.priority);
    digest = hash_fold(digest, (uint64_t)backfill->job->record->chips);
    VEC_EACH(struct unit, unit, &backfill->units)
        digest = hash_fold(digest, unit->serial);
    VEC_EACH(struct job, awaited, &backfill->awaited)
        digest = hash_fold(digest, awaited->work.serial);
    return digest;
}

static struct vec copy_vec(struct arena *arena, const struct vec *vec)
{
    struct vec copy = {0};
    VEC_EACH(void, item, vec)
        vec_push_in(arena, &copy, item);
    return copy;
}

static struct backfill *keep(struct scheduler *scheduler, struct backfill backfill)
{
    struct arena *arena = scheduler->backfill_arena;
    backfill.rank = job_rank_of(backfill.job);
    backfill.units = copy_vec(arena, &backfill.units);
    backfill.awaited = copy_vec(arena, &backfill.awaited);
    backfill.queue = arena_strdup(arena, backfill.job->queue->name);
    backfill.shapes = retry_shapes_of(scheduler->fleet, backfill.job);
    backfill.digest = digest_of(&backfill);
    struct backfill *kept = arena_copy(arena, &backfill, 1, sizeof backfill);
    vec_push_in(arena, &scheduler->backfills, kept);
    return kept;
}

static void set_in_force(struct ledger *ledger, struct backfill *backfill, bool is_in_force)
{
    backfill->account->node->pending->has_backfill = is_in_force;
    VEC_EACH(struct unit, unit, &backfill->units)
        ledger_set_backfill(ledger, unit, is_in_force ? backfill : NULL);
}

static void reserve_for(struct scheduler *scheduler, struct job *job, bool may_borrow)
{
    struct backfill best = {0};
    struct vec accounts = flavors_accounts(scheduler->workloads, job);
    VEC_EACH(struct account, account, &accounts) {
        int64_t chips = job->record->chips;
        if (chips > quota_ceiling(account) || (!may_borrow && quota_borrow_level(account, chips)))
            continue;
        VEC_EACH(struct group, group, &job_demand(scheduler->fleet, job)->groups) {
            if (!str_eq(group->flavor, account->flavor) || group->slices < job_size(job) ||
                group_has_backfill(scheduler, job, group))
                continue;
            struct backfill backfill = backfill_draft(scheduler->ledger, job, account, group);
            if (backfill.job && (!best.job || backfill_is_sooner(&backfill, &best)))
                best = backfill;
        }
    }
    if (!best.job)
        return;
    best.borrows = may_borrow;
    set_in_force(scheduler->ledger, keep(scheduler, best), true);
}

/* How many slices of a demand could still get a backfill reservation: at most, and in each of its groups. */
struct unreserved {
    bool may_borrow;
    int64_t most, in_group[];
};

static const struct unreserved *count_unreserved(struct scheduler *scheduler, const struct queue_entry *entry,
                                                 bool may_borrow, int64_t most_chips)
{
    struct demand *demand = entry->demand;
    struct unreserved *count = demand->backfill.value;
    if (demand->backfill.revision == scheduler->ledger->revision && count->may_borrow == may_borrow)
        return count;
    demand_catch_up(scheduler->fleet, demand, &entry->job->request);
    count = arena_alloc(scheduler->step->scratch, 1,
                        sizeof *count + demand->groups.len * sizeof *count->in_group);
    count->may_borrow = may_borrow;
    VEC_EACH(struct group, group, &demand->groups) {
        count->in_group[group_index] = group_has_backfill(scheduler, entry->job, group) ? 0 : group->slices;
        count->most = MAX(count->most, count->in_group[group_index]);
    }
    count->most = MIN(count->most, most_chips / MAX(demand->slice_chips, 1));
    demand->backfill = (struct memo){scheduler->ledger->revision, count};
    return count;
}

/* False only if reserve_for() would make nothing. */
static bool may_get_backfill(struct scheduler *scheduler, const struct queue_entry *entry, bool may_borrow,
                             int64_t most_chips)
{
    const struct unreserved *unreserved = count_unreserved(scheduler, entry, may_borrow, most_chips);
    if (entry->slices > unreserved->most)
        return false;
    int64_t chips = entry->slices * entry->demand->slice_chips;
    if (!may_borrow && chips > entry->queue->pending->most_unused)
        return false;
    VEC_EACH(struct group, group, &entry->demand->groups) {
        const struct account *account = entry->slices <= unreserved->in_group[group_index]
                                            ? quota_usable(entry->queue, group->flavor, group->flavor_id)
                                            : NULL;
        if (account &&
            (may_borrow || !account->parent || account->used[VIEW_DECIDED] + chips <= account->total) &&
            chips <= quota_ceiling(account))
            return true;
    }
    return false;
}

/* Notes the largest request that each queue could grant without borrowing, and returns the largest of all. */
static int64_t measure_unused_quota(const struct ledger *ledger)
{
    int64_t most = 0;
    VEC_EACH(struct quota_node, queue, &ledger->nodes) {
        if (!queue->pending->entries.len)
            continue;
        int64_t chips = queue->is_unlimited ? INT64_MAX : 0;
        VEC_EACH(struct account, account, &queue->accounts)
            chips = MAX(chips, account->total - (account->parent ? account->used[VIEW_DECIDED] : 0));
        queue->pending->most_unused = chips;
        most = MAX(most, chips);
    }
    return most;
}

void backfill_end_step(struct scheduler *scheduler)
{
    VEC_EACH(struct backfill, backfill, &scheduler->backfills)
        set_in_force(scheduler->ledger, backfill, false);
    scheduler->last_backfills = scheduler->backfills;
    scheduler->backfills = (struct vec){0};
}

bool backfill_is_touched(const struct scheduler *scheduler, const struct job *job, const struct plan *plan)
{
    if (plan->grade != GRADE_FIT || job->allocation.account)
        return true;
    VEC_EACH(struct backfill, backfill, &scheduler->backfills)
        if (job->queue && backfill->account->node->root == job->queue->root)
            return true;
    /* Once the job holds a slice, its pods there no longer keep that from being reserved for another. */
    VEC_EACH(struct unit, unit, &plan->units)
        if (backfill_reserves(unit) || unit->overlapping.len > 1 || unit->summary.needs_forming ||
            unit->summary.occupants.len)
            return true;
    return false;
}

static void reserve_anew(struct scheduler *scheduler)
{
    /* A reservation that borrows quota binds fewer jobs, so it must not crowd out that of a job within its
     * quota. */
    for (int may_borrow = 0; scheduler->overdue_jobs && may_borrow < 2; may_borrow++) {
        int64_t most_chips = may_borrow ? INT64_MAX : measure_unused_quota(scheduler->ledger);

        ENTRY_EACH(entry, &scheduler->pending) {
            if (!entry->overdue || !(may_get_backfill(scheduler, entry, may_borrow, most_chips) ||
                                     scheduler->step->options.skip_nothing))
                continue;
            struct job *job = entry->job;
            if (!job->allocation.account && !job->deferred && !backfill_of(scheduler, job) &&
                !entry_is_at_limit(scheduler, entry))
                reserve_for(scheduler, job, may_borrow);
        }
    }
}

/* The jobs that a reservation of `some` binds get another try, unless it is among `others` too. */
static void retry_where_different(struct scheduler *scheduler, const struct vec *some,
                                  const struct vec *others)
{
    VEC_EACH(struct backfill, backfill, some) {
        bool is_shared = false;
        VEC_EACH(struct backfill, other, others)
            is_shared |= other->digest == backfill->digest;
        if (is_shared)
            continue;
        retry_tree(scheduler, tree_node(scheduler->ledger, KIND_QUEUE, backfill->queue));
        retry_shapes(scheduler, backfill->shapes);
    }
}

static void replace_last(struct scheduler *scheduler)
{
    struct arena *old_arena = scheduler->backfill_arena;
    scheduler->backfill_arena = arena_new();
    reserve_anew(scheduler);
    retry_where_different(scheduler, &scheduler->last_backfills, &scheduler->backfills);
    retry_where_different(scheduler, &scheduler->backfills, &scheduler->last_backfills);
    scheduler->last_backfills = (struct vec){0};
    arena_free(old_arena);
}

bool backfill_will_try_all(const struct scheduler *scheduler)
{
    return !scheduler->backfills_are_current && scheduler->overdue_jobs;
}

void backfill_begin_pass(struct scheduler *scheduler)
{
    if (scheduler->backfills_are_current && !scheduler->step->options.skip_nothing) {
        scheduler->backfills = scheduler->last_backfills;
        VEC_EACH(struct backfill, backfill, &scheduler->backfills)
            set_in_force(scheduler->ledger, backfill, true);
    } else {
        replace_last(scheduler);
    }
    scheduler->backfills_are_current = true;
}

void backfill_renew(struct scheduler *scheduler)
{
    backfill_end_step(scheduler);
    if (!workqueue_is_behind(scheduler->workqueue))
        replace_last(scheduler);
}

const struct backfill *backfill_of(const struct scheduler *scheduler, const struct job *job)
{
    VEC_EACH(struct backfill, backfill, &scheduler->backfills)
        if (backfill->job == job)
            return backfill;
    return NULL;
}

static bool binds_newcomer(const struct backfill *backfill, struct quota_node *queue, struct rank rank,
                           int64_t chips)
{
    bool later = rank_order(&backfill->rank, &rank) < 0;
    if (later != backfill->borrows)
        return later;
    return queue && (later || queue->root == backfill->account->node->root) &&
           quota_borrow_level(quota_account(queue, backfill->account->flavor), chips);
}

static bool binds(const struct backfill *backfill, const struct job *job)
{
    if (job == backfill->job || job->record->reservation.method ||
        (job->record->stage == STAGE_HOLDING && job->record->priority >= backfill->job->record->priority))
        return false;
    return binds_newcomer(backfill, job->queue, job_rank_of(job), job->record->chips);
}

static bool ends_in_time(const struct step *step, const struct backfill *backfill, const struct job *job)
{
    return backfill_stay_ms(job) <= backfill->start_ms - step->now_ms;
}

bool backfill_excludes(struct step *step, const struct backfill *backfill, const struct queue_entry *entry)
{
    return entry->job != backfill->job && entry->stay_ms > backfill->start_ms - step->now_ms &&
           binds_newcomer(backfill, entry->queue, entry->rank, entry->slices * entry->demand->slice_chips);
}

const struct backfill *backfill_against(struct step *step, const struct job *job, const struct unit *unit)
{
    VEC_EACH(struct unit, other, &unit->overlapping)
        if (other->use->backfill && binds(other->use->backfill, job) &&
            !ends_in_time(step, other->use->backfill, job))
            return other->use->backfill;
    return NULL;
}

const struct job *backfill_blocker(struct scheduler *scheduler, const struct job *job,
                                   const struct vec *groups)
{
    for (size_t i = 0; scheduler->backfills.len && i < groups->len; i++) {
        const struct vec *unheld = ledger_unheld(scheduler->ledger, groups->at[i]);
        const struct job *owner = NULL;
        struct slice_builder vacant = {scheduler->step, .size = ((struct group *)groups->at[i])->slice_size};
        VEC_EACH(struct unit, unit, unheld) {
            if (backfill_occupier(unit) || !place_is_sound(scheduler->step, job, unit))
                continue;
            slice_builder_add(&vacant, unit);
            const struct backfill *backfill = backfill_against(scheduler->step, job, unit);
            owner = backfill ? backfill->job : owner;
        }
        if (vacant.slices >= job_size(job))
            return owner;
    }
    return NULL;
}

/* Whether the job would take quota that the reservation's job is going to need. */
static bool needs_reserved_quota(struct ledger *ledger, const struct backfill *backfill,
                                 const struct job *job, struct account *account)
{
    if (!account || account->node->root != backfill->account->node->root ||
        !str_eq(account->flavor, backfill->account->flavor) || !binds(backfill, job))
        return false;
    size_t mark = ledger_begin(ledger);
    jobs_release(ledger, &backfill->awaited);
    ledger_charge(ledger, account, job->record->chips);
    bool short_of_quota = !backfill_has_quota(backfill);
    ledger_rollback(ledger, mark);
    return short_of_quota;
}

const struct job *backfill_quota_owner(struct scheduler *scheduler, const struct job *job,
                                       struct account *account)
{
    VEC_EACH(struct backfill, backfill, &scheduler->backfills)
        if (!ends_in_time(scheduler->step, backfill, job) &&
            needs_reserved_quota(scheduler->ledger, backfill, job, account))
            return backfill->job;
    return NULL;
}

int64_t backfill_deadline_ms(struct scheduler *scheduler, const struct job *job, const struct plan *plan)
{
    int64_t start_ms = NEVER_MS;
    VEC_EACH(struct backfill, backfill, &scheduler->backfills) {
        bool borrows = needs_reserved_quota(scheduler->ledger, backfill, job, plan->account);
        VEC_EACH(struct unit, unit, &plan->units)
            VEC_EACH(struct unit, other, &unit->overlapping)
                borrows |=
                    other->use->backfill == backfill && unit->use->holder != job && binds(backfill, job);
        if (borrows && ends_in_time(scheduler->step, backfill, job))
            start_ms = MIN(start_ms, backfill->start_ms);
    }
    return start_ms == NEVER_MS ? 0 : start_ms - job->request.grace_ms;
}

bool backfill_has_outstayed(struct scheduler *scheduler, const struct job *holder, const struct job *job)
{
    int64_t until_ms = holder->record->borrowed_until_ms;
    return until_ms && backfill_of(scheduler, job) && job_rank(job, holder) < 0 &&
           due_or_requeue(scheduler->step, until_ms);
}
