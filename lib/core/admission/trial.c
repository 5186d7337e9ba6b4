#include "core/admission/trial.h"

#include "core/admission/backfill.h"

static void set_taken(struct trial *trial, struct candidate *candidate, bool taken)
{
    int64_t chips = candidate->job->record.chips;
    candidate->taken = taken;
    quota_charge(candidate->job->charged, taken ? -chips : chips);
    candidate->job->charged_off = taken;
    VEC_EACH(struct prize, prize, &candidate->prizes) {
        if (taken)
            trial->slices_found += --prize->holders_left == 0;
        else
            trial->slices_found -= prize->holders_left++ == 0;
    }
}

void trial_take(struct trial *trial, struct candidate *candidate)
{
    set_taken(trial, candidate, true);
    keep(trial->core, &trial->victims, candidate);
}

bool trial_fits(const struct trial *trial, bool may_borrow)
{
    struct account *account = trial->account;
    if (trial->slices_found < trial->slices_needed || trial->chips > quota_available(account, VIEW_DECIDED))
        return false;
    return (may_borrow || account->used[VIEW_DECIDED] + trial->chips <= account->total) &&
           !backfill_quota_owner(trial->core, trial->job, account);
}

bool trial_can_use(const struct trial *trial, const struct candidate *candidate)
{
    return !candidate->taken && (candidate->prizes.len || trial->slices_found >= trial->slices_needed);
}

void trial_minimise(struct trial *trial, bool may_borrow)
{
    for (size_t i = trial->victims.len; i-- > 0;) {
        struct candidate *victim = trial->victims.at[i];
        set_taken(trial, victim, false);
        if (trial_fits(trial, may_borrow))
            vec_remove(&trial->victims, victim);
        else
            set_taken(trial, victim, true);
    }
}

void trial_undo(struct trial *trial)
{
    VEC_EACH(struct candidate, victim, &trial->victims)
        set_taken(trial, victim, false);
    trial->victims.len = 0;
}
