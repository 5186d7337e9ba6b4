#include "core/admission/preempt.h"

#include "core/admission/backfill.h"
#include "core/admission/fair.h"
#include "core/admission/place.h"
#include "core/admission/trial.h"
#include "core/fleet/fleet.h"
#include "core/job/record.h"

#define BRIEF_ATTEMPT_MS (10 * MINUTE_MS) /* beyond minRunSeconds */
enum { BRIEF_ATTEMPTS_FOR_LOOP = 3 };

bool preempt_is_allowed(struct core *core, const struct job *job, const struct account *account)
{
    const struct tpu_queue *queue = job->queue->spec;
    int64_t chips = job->record.chips;
    const struct account *home = quota_home(account, chips);
    bool only_slices_are_short = chips <= quota_available(account, VIEW_DECIDED);
    return chips <= account->total || (home && home->parent) || only_slices_are_short ||
           queue->borrow_policy != PREEMPT_NEVER ||
           (core->options.fair_sharing && queue->reclaim != PREEMPT_NEVER);
}

bool preempt_is_leaving(const struct job *job)
{
    enum cause cause = job->record.ending.cause;
    bool for_good = cause_is_deliberate(cause) && cause != CAUSE_REQUESTED;
    return job->wanted || for_good || job_is_departing(job);
}

void preempt_note_leaver(struct core *core, struct job *job)
{
    int64_t until_ms = job->record.borrowed_until_ms;
    if (!preempt_is_leaving(job) && !(until_ms && until_ms <= core->now_ms))
        return;
    if (job->queue)
        job->queue->root->had_leavers = core->bindings;
    bool has_spare = false;
    LIST_EACH(struct holding, holding, job->record.slices)
        has_spare |= !fleet_slice(core, holding->name)->reserver;
    if (has_spare)
        keep(core, &core->leavers, job);
}

static bool policy_allows(enum preempt_policy policy, const struct job *preemptor, const struct job *victim)
{
    int order = COMPARE(victim->record.priority, preemptor->record.priority);
    if (policy == PREEMPT_LOWER_OR_NEWER && order == 0)
        return job_age_rank(preemptor, victim) < 0;
    return policy == PREEMPT_ANY || (policy != PREEMPT_NEVER && order < 0);
}

/* Whether the victim's queue, and each cohort above it that does not also hold the preemptor, borrows. */
static bool borrows_from(const struct job *victim, const struct branch *preemptor, bool all_the_way)
{
    for (const struct account *account = victim->charged; !branch_contains(account->branch, preemptor);
         account = account->parent) {
        if (!quota_is_borrowing(account))
            return false;
        if (!all_the_way)
            break;
    }
    return true;
}

/* Evictions can go round in a circle: a small job evicts a large one, others fill the gap, and the large one
 * evicts them all. A borrower that keeps being preempted at once therefore leaves other queues alone. */
static bool is_in_a_loop(const struct trial *trial)
{
    const struct record *record = &trial->job->record;
    size_t count = record->history.len;
    /* Those that never had a JobSet were brief too. */
    int64_t brief =
        record->attempt - (count ? record->history.at[count - 1].number : 0) + record->provisioning.failures;
    for (size_t i = count; i-- > 0; brief++) {
        const struct attempt *attempt = &record->history.at[i];
        if (attempt->cause != CAUSE_PREEMPTED ||
            attempt->ended_ms - attempt->started_ms > trial->job->queue->spec->min_run_ms + BRIEF_ATTEMPT_MS)
            break;
    }
    return brief >= BRIEF_ATTEMPTS_FOR_LOOP && quota_borrow_level(trial->account, trial->chips) > 0;
}

static bool may_evict(const struct trial *trial, const struct job *victim)
{
    const struct job *job = trial->job;
    /* One that has evicted others must get to start, or they stopped in vain. */
    if (!branch_is_active(victim->queue) || victim->record.reservation.victims.len)
        return false;
    if (victim->queue == job->queue)
        return policy_allows(job->queue->spec->within_queue, job, victim);
    return policy_allows(job->queue->spec->reclaim, job, victim) && !is_in_a_loop(trial) &&
           borrows_from(victim, job->queue, !trial->core->options.fair_sharing);
}

static enum standing standing_of(const struct trial *trial, const struct job *victim)
{
    if (victim->queue == trial->job->queue)
        return STANDING_OWN_QUEUE;
    const struct account *home = quota_home(trial->account, trial->chips);
    bool has_advantage = home && !branch_contains(home->branch, victim->queue);
    return has_advantage || trial->core->options.fair_sharing ? STANDING_OUTRANKED : STANDING_BORROWER;
}

static int64_t unsaved_ms(const struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    if (core->options.newest_first)
        return core->now_ms - record->since_ms;
    if (record->stage != STAGE_STARTED)
        return 0;
    bool has_saved = record->progress.checkpoint_attempt == record->attempt;
    return core->now_ms - MAX(record->since_ms, has_saved ? record->progress.checkpoint_ms : 0);
}

static int64_t protected_until_ms(const struct job *job)
{
    return record_is_live(&job->record) && job->queue && !preempt_is_leaving(job)
               ? job->record.since_ms + job->queue->spec->min_run_ms
               : 0;
}

static int candidate_order(const void *left, const void *right)
{
    const struct candidate *a = *(struct candidate *const *)left, *b = *(struct candidate *const *)right;
    int order = COMPARE(preempt_is_leaving(b->job), preempt_is_leaving(a->job));
    order = order ? order : COMPARE(b->forfeit, a->forfeit);
    order = order ? order : COMPARE(a->standing, b->standing);
    order = order ? order : COMPARE(a->job->record.priority, b->job->record.priority);
    order = order ? order : COMPARE(a->unsaved_ms, b->unsaved_ms);
    return order ? order : job_age_rank(b->job, a->job);
}

static void consider(struct trial *trial, struct job *victim, const struct group *group, bool by_policy)
{
    struct core *core = trial->core;
    bool in_tree = victim->queue && victim->queue->root == trial->job->queue->root;
    bool forfeit =
        (by_policy && preempt_is_leaving(victim)) || backfill_has_outstayed(core, victim, trial->job);
    if (victim == trial->job || victim->candidate ||
        !str_eq(record_flavor(&victim->record), trial->account->flavor) ||
        (!group && victim->record.stage != STAGE_IDLE) ||
        !(forfeit || (by_policy && in_tree && may_evict(trial, victim))))
        return;
    struct candidate *candidate = arena_alloc(core->scratch, 1, sizeof *candidate);
    *candidate = (struct candidate){.job = victim,
                                    .standing = standing_of(trial, victim),
                                    .forfeit = forfeit,
                                    .unsaved_ms = unsaved_ms(core, victim)};
    victim->candidate = candidate;
    keep(core, &trial->candidates, candidate);
}

static void add_prize(struct trial *trial, struct slice *slice)
{
    size_t holders = 0;
    VEC_EACH(struct slice, kin, &slice->kin) {
        if (kin->holder && !kin->holder->candidate)
            return;
        holders += kin->holder != NULL;
    }
    if (!holders || !place_is_open(trial->core, trial->job, slice))
        return;
    struct prize *prize = arena_copy(trial->core->scratch, &(struct prize){slice, holders}, 1, sizeof *prize);
    keep(trial->core, &trial->prizes, prize);
    VEC_EACH(struct slice, kin, &slice->kin)
        if (kin->holder)
            keep(trial->core, &kin->holder->candidate->prizes, prize);
}

bool preempt_may_hold_any(const struct core *core, const struct job *job, const struct group *group)
{
    const struct slice *sample = group->slices.at[0];
    return str_eq(job->record.zone, group->zone) &&
           (core->divides_slices || str_eq(job->record.topology, sample->survey.shape.topology));
}

static void add_prizes(struct trial *trial, const struct group *group)
{
    struct vec slices = {0};
    VEC_EACH(struct candidate, candidate, &trial->candidates) {
        if (!preempt_may_hold_any(trial->core, candidate->job, group))
            continue;
        LIST_EACH(struct holding, holding, candidate->job->record.slices) {
            const struct slice *held = fleet_slice(trial->core, holding->name);
            VEC_EACH(struct slice, kin, &held->kin)
                if (demand_lists(group, kin))
                    keep(trial->core, &slices, kin);
        }
    }
    vec_sort(&slices, fleet_slice_order);
    VEC_EACH(struct slice, slice, &slices)
        if (!slice_index || slice != slices.at[slice_index - 1])
            add_prize(trial, slice);
}

static bool has_policy(const struct branch *queue)
{
    return queue->spec->within_queue != PREEMPT_NEVER || queue->spec->reclaim != PREEMPT_NEVER;
}

static void find_candidates(struct trial *trial, const struct group *group)
{
    struct core *core = trial->core;
    const struct job *job = trial->job;
    bool by_policy = has_policy(job->queue) && preempt_is_allowed(core, job, trial->account);
    if (!by_policy && !backfill_is_saving_for(core, job))
        return;
    const struct branch *root = job->queue->root;
    bool looks_abroad =
        root->had_leavers == core->bindings || (by_policy && job->queue->spec->reclaim != PREEMPT_NEVER);
    const struct branch *branch = looks_abroad ? root : job->queue;
    for (size_t i = 0; i < branch->bound_tenants; i++)
        consider(trial, branch->tenants.at[i], group, by_policy);
    VEC_EACH(struct job, leaver, &core->leavers)
        consider(trial, leaver, group, by_policy);
    if (group)
        add_prizes(trial, group);
    VEC_EACH(struct candidate, candidate, &trial->candidates)
        candidate->job->candidate = NULL;
    vec_sort(&trial->candidates, candidate_order);
}

/* A borrower may evict another borrower only as borrowWithinCohort allows. */
static bool is_barred_to_borrowers(const struct trial *trial, const struct candidate *candidate)
{
    const struct tpu_queue *queue = trial->job->queue->spec;
    int64_t priority = candidate->job->record.priority;
    bool allowed = queue->borrow_policy != PREEMPT_NEVER && priority < trial->job->record.priority &&
                   priority <= queue->borrow_threshold;
    return candidate->standing == STANDING_BORROWER && !allowed;
}

static bool is_still_fair_game(const struct trial *trial, const struct candidate *candidate, bool may_borrow)
{
    if (candidate->forfeit || candidate->standing == STANDING_OWN_QUEUE)
        return true;
    return !(may_borrow && is_barred_to_borrowers(trial, candidate)) &&
           borrows_from(candidate->job, trial->job->queue, true);
}

/* The first round finds the slices, and the second any quota that is still missing. */
static bool try_mode(struct trial *trial, bool may_borrow)
{
    for (int round = 0; round < 2; round++) {
        VEC_EACH(struct candidate, candidate, &trial->candidates) {
            if (round == 0 && trial->slices_found >= trial->slices_needed)
                break;
            if (!trial_can_use(trial, candidate) || !is_still_fair_game(trial, candidate, may_borrow))
                continue;
            trial_take(trial, candidate);
            if (trial_fits(trial, may_borrow)) {
                trial_minimise(trial, may_borrow);
                return true;
            }
        }
    }
    trial_undo(trial);
    return false;
}

static bool search_classic(struct trial *trial)
{
    bool any[STANDING_OWN_QUEUE + 1] = {false};
    VEC_EACH(struct candidate, candidate, &trial->candidates)
        any[candidate->standing] |= !candidate->forfeit;
    bool may_not_borrow = trial->job->queue->spec->borrow_policy == PREEMPT_NEVER;
    bool at_nominal = trial->account->used[VIEW_DECIDED] >= trial->account->total;
    if ((!any[STANDING_OUTRANKED] && !any[STANDING_BORROWER]) || (may_not_borrow && at_nominal))
        return try_mode(trial, true);
    bool borrow_first = !may_not_borrow || any[STANDING_OUTRANKED];
    return try_mode(trial, borrow_first) || try_mode(trial, !borrow_first);
}

static bool search(struct trial *trial)
{
    return trial->candidates.len &&
           (trial->core->options.fair_sharing ? fair_search(trial) : search_classic(trial));
}

/* Its own slices and the victims' come first, so that no more is kept idle than it must be. */
static struct vec slices_for(struct trial *trial, struct vec vacancies)
{
    struct vec slices = {0};
    VEC_EACH(struct slice, slice, &vacancies)
        if (slice->holder == trial->job)
            keep(trial->core, &slices, slice);
    size_t held = slices.len;
    VEC_EACH(struct prize, prize, &trial->prizes)
        if (!prize->holders_left)
            keep(trial->core, &slices, prize->slice);
    place_choose(trial->core, trial->job, &slices, trial->slices_needed);

    place_choose(trial->core, trial->job, &vacancies, trial->slices_needed - slices.len + held);
    VEC_EACH(struct slice, slice, &vacancies)
        if (slice->holder != trial->job)
            keep(trial->core, &slices, slice);
    return slices;
}

static struct plan plan_of(struct trial *trial, struct vec vacancies)
{
    struct plan plan = {.grade = GRADE_RECLAIM,
                        .level = quota_borrow_level(trial->account, trial->chips),
                        .account = trial->account,
                        .slices = slices_for(trial, vacancies)};
    VEC_EACH(struct candidate, victim, &trial->victims) {
        keep(trial->core, &plan.victims, victim->job);
        if (victim->standing == STANDING_OWN_QUEUE)
            plan.grade = GRADE_PREEMPT;
    }
    return plan;
}

struct plan preempt_search(struct core *core, struct job *job, struct account *account, struct group *group)
{
    struct trial trial = {.core = core,
                          .job = job,
                          .account = account,
                          .chips = job->record.chips,
                          .slices_needed = group ? (size_t)job->spec->slices : 0};
    struct plan plan = {0};
    find_candidates(&trial, group);
    if (!trial.candidates.len)
        return plan;
    struct vec vacancies = group ? place_vacancies(core, job, group, SIZE_MAX) : (struct vec){0},
               everyone = trial.candidates;
    trial.slices_found = vacancies.len;
    trial.candidates = (struct vec){0};
    VEC_EACH(struct candidate, candidate, &everyone)
        if (core_due(core, protected_until_ms(candidate->job)))
            keep(core, &trial.candidates, candidate);

    if (search(&trial)) {
        plan = plan_of(&trial, vacancies);
    } else if (trial.candidates.len < everyone.len) {
        trial.candidates = everyone;
        search(&trial);
        VEC_EACH(struct candidate, victim, &trial.victims)
            plan.obstacle.protected_until_ms =
                MAX(plan.obstacle.protected_until_ms, protected_until_ms(victim->job));
    }
    trial_undo(&trial);
    return plan;
}
