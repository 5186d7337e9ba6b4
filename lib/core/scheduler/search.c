#include "core/scheduler/search.h"

#include "core/scheduler/backfill.h"
#include "core/workload/budgets.h"

static struct allowance *allowance_of(struct search *search, const struct disruption_budget *budget)
{
    VEC_EACH(struct allowance, allowance, &search->allowances)
        if (allowance->budget == budget)
            return allowance;
    struct allowance *allowance = arena_alloc(search->scheduler->step->scratch, 1, sizeof *allowance);
    *allowance = (struct allowance){budget, budgets_spare(search->scheduler->workloads, budget)};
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
    if (taken)
        ledger_release(search->scheduler->ledger, &candidate->job->allocation);
    else
        ledger_restore(search->scheduler->ledger, &candidate->job->allocation);
    VEC_EACH(struct allowance, allowance, &candidate->allowances)
        allowance->pods += (taken ? -1 : 1) * budgets_count(allowance->budget, candidate->job);
    VEC_EACH(struct held_unit, held, &candidate->held_units) {
        if (taken)
            search->units_found += --held->holders_left == 0;
        else
            search->units_found -= held->holders_left++ == 0;
    }
}

void search_take(struct search *search, struct candidate *candidate)
{
    set_taken(search, candidate, true);
    step_push(search->scheduler->step, &search->victims, candidate);
}

bool search_fits(const struct search *search, bool may_borrow)
{
    struct account *account = search->account;
    if (search->units_found < search->units_needed || search->chips > quota_available(account, VIEW_DECIDED))
        return false;
    return (may_borrow || account->used[VIEW_DECIDED] + search->chips <= account->total) &&
           !backfill_quota_owner(search->scheduler, search->job, account);
}

bool search_can_use(const struct search *search, const struct candidate *candidate)
{
    return !candidate->taken && (candidate->held_units.len || search->units_found >= search->units_needed) &&
           search_budgets_allow(search, candidate);
}

void search_minimise(struct search *search, bool may_borrow)
{
    for (size_t i = search->victims.len; i-- > 0;) {
        struct candidate *victim = search->victims.at[i];
        set_taken(search, victim, false);
        if (search_fits(search, may_borrow))
            vec_remove(&search->victims, victim);
        else
            set_taken(search, victim, true);
    }
}

void search_undo(struct search *search)
{
    VEC_EACH(struct candidate, victim, &search->victims)
        set_taken(search, victim, false);
    search->victims.len = 0;
}
