#include "core/scheduler/search.h"

#include "core/scheduler/backfill.h"
#include "core/scheduler/retry.h"
#include "core/workload/budgets.h"

static struct block_tally *block_of(struct search *search, const struct unit *unit)
{
    uint64_t id = search->slice_size > 1 ? unit->summary.block_id : 0;
    VEC_EACH(struct block_tally, block, &search->blocks)
        if (block->block_id == id)
            return block;
    struct block_tally *block = arena_alloc(search->scheduler->step->scratch, 1, sizeof *block);
    block->block_id = id;
    step_push(search->scheduler->step, &search->blocks, block);
    return block;
}

static void count_unit(struct search *search, struct block_tally *block, bool is_found)
{
    if (is_found)
        search->slices_found += ++block->found % search->slice_size == 0;
    else
        search->slices_found -= block->found-- % search->slice_size == 0;
}

void search_add_vacancy(struct search *search, const struct unit *unit)
{
    struct block_tally *block = block_of(search, unit);
    block->most++;
    block->is_own |= unit->use->holder == search->job;
    count_unit(search, block, true);
}

struct held_unit *search_add_held(struct search *search, struct unit *unit, size_t holders)
{
    struct held_unit *held = arena_alloc(search->scheduler->step->scratch, 1, sizeof *held);
    *held = (struct held_unit){unit, holders, block_of(search, unit)};
    held->block->most++;
    step_push(search->scheduler->step, &search->held_units, held);
    return held;
}

/* What a job that is ahead is about to take of a budget is no longer spare. */
static int64_t spare_pods(struct search *search, const struct disruption_budget *budget)
{
    struct scheduler *scheduler = search->scheduler;
    int64_t taken = 0;
    VEC_EACH(struct job, victim, &scheduler->next_victims)
        taken += budgets_count(budget, victim);
    if (taken) /* that job may yet give up */
        retry_queue(search->job->queue);
    return MAX(budgets_spare(scheduler->workloads, budget) - taken, 0);
}

static struct allowance *allowance_of(struct search *search, const struct disruption_budget *budget)
{
    VEC_EACH(struct allowance, allowance, &search->allowances)
        if (allowance->budget == budget)
            return allowance;
    struct allowance *allowance = arena_alloc(search->scheduler->step->scratch, 1, sizeof *allowance);
    *allowance = (struct allowance){budget, spare_pods(search, budget)};
    step_push(search->scheduler->step, &search->allowances, allowance);
    return allowance;
}

void search_note_budgets(struct search *search, struct candidate *candidate)
{
    struct vec budgets = budgets_of(search->scheduler->workloads, candidate->job);
    VEC_EACH(struct disruption_budget, budget, &budgets)
        step_push(search->scheduler->step, &candidate->allowances, allowance_of(search, budget));
}

bool search_budgets_allow(const struct search *search, const struct candidate *candidate)
{
    VEC_EACH(struct allowance, allowance, &candidate->allowances)
        if (!search->ignores_budgets && budgets_count(allowance->budget, candidate->job) > allowance->pods)
            return false;
    return true;
}

static void set_taken(struct search *search, struct candidate *candidate, bool taken)
{
    candidate->taken = taken;
    const struct candidate *last = taken ? candidate : candidate->previous;
    if (last)
        ledger_keep(search->scheduler->ledger, &candidate->job->allocation,
                    job_chips_at(candidate->job, last->keeps));
    else
        ledger_restore(search->scheduler->ledger, &candidate->job->allocation);
    VEC_EACH(struct allowance, allowance, &candidate->allowances)
        allowance->pods += (taken ? -1 : 1) * budgets_count(allowance->budget, candidate->job);
    VEC_EACH(struct held_unit, held, &candidate->held_units)
        if (taken ? --held->holders_left == 0 : held->holders_left++ == 0)
            count_unit(search, held->block, taken);
}

void search_take(struct search *search, struct candidate *candidate)
{
    if (candidate->previous && !candidate->previous->taken)
        search_take(search, candidate->previous);
    set_taken(search, candidate, true);
    step_push(search->scheduler->step, &search->victims, candidate);
}

int64_t search_chips_freed(const struct candidate *candidate)
{
    const struct job *job = candidate->job;
    return job->allocation.chips - job->allocation.released - job_chips_at(job, candidate->keeps);
}

bool search_fits(const struct search *search, bool may_borrow)
{
    struct account *account = search->account;
    if (search->slices_found < search->slices_needed ||
        search->chips > quota_available(account, VIEW_DECIDED))
        return false;
    return (may_borrow || account->used[VIEW_DECIDED] + search->chips <= account->total) &&
           !backfill_quota_owner(search->scheduler, search->job, account);
}

static bool frees_units(const struct search *search, const struct candidate *candidate)
{
    VEC_EACH(struct held_unit, held, &candidate->held_units)
        if (!search->only_block || held->block == search->only_block)
            return true;
    return false;
}

bool search_can_use(const struct search *search, const struct candidate *candidate)
{
    return !candidate->taken &&
           (frees_units(search, candidate) || search->slices_found >= search->slices_needed) &&
           search_budgets_allow(search, candidate);
}

void search_minimise(struct search *search, bool may_borrow)
{
    for (size_t i = search->victims.len; i-- > 0;) {
        struct candidate *victim = search->victims.at[i];
        if (victim->next && victim->next->taken)
            continue;
        set_taken(search, victim, false);
        if (search_fits(search, may_borrow))
            vec_remove(&search->victims, victim);
        else
            set_taken(search, victim, true);
    }
}

void search_undo(struct search *search)
{
    while (search->victims.len)
        set_taken(search, search->victims.at[--search->victims.len], false);
}
