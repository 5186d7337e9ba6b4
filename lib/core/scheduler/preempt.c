#include "core/scheduler/preempt.h"

#include "core/scheduler/backfill.h"
#include "core/scheduler/choose.h"
#include "core/scheduler/fair.h"
#include "core/scheduler/place.h"
#include "core/scheduler/search.h"
#include "util/str.h"

#define BRIEF_ATTEMPT_MS (10 * MINUTE_MS) /* beyond minRunSeconds */
enum { BRIEF_ATTEMPTS_FOR_LOOP = 3 };

bool preempt_is_allowed(struct step *step, const struct job *job, const struct account *account)
{
    const struct tpu_queue *queue = job->queue->spec;
    int64_t chips = job->record->chips;
    const struct account *lender = quota_lender(account, chips);
    bool only_slices_are_short = chips <= quota_available(account, VIEW_DECIDED);
    return chips <= account->total || (lender && lender->parent) || only_slices_are_short ||
           queue->borrow_policy != PREEMPT_NEVER ||
           (step->options.fair_sharing && queue->reclaim != PREEMPT_NEVER);
}

void preempt_note_leaving(struct scheduler *scheduler, struct job *job)
{
    int64_t until_ms = job->record->borrowed_until_ms;
    if (!job_is_leaving(job) && !(until_ms && until_ms <= scheduler->step->now_ms))
        return;
    if (job->queue)
        job->queue->root->pending->leaving_revision = scheduler->ledger->reset_revision;
    bool has_spare = false;
    LIST_EACH(struct holding, holding, job->record->slices)
        has_spare |= !fleet_unit(scheduler->fleet, holding->name)->use->reserver;
    if (has_spare)
        step_push(scheduler->step, &scheduler->leaving_jobs, job);
}

static bool policy_allows(enum preempt_policy policy, const struct job *preemptor, const struct job *victim)
{
    int order = COMPARE(victim->record->priority, preemptor->record->priority);
    if (policy == PREEMPT_LOWER_OR_NEWER && order == 0)
        return job_age_rank(preemptor, victim) < 0;
    return policy == PREEMPT_ANY || (policy != PREEMPT_NEVER && order < 0);
}

/* Whether the victim's queue, and each cohort above it that does not also hold the preemptor, borrows. */
static bool borrows_from(const struct job *victim, const struct quota_node *preemptor, bool all_the_way)
{
    for (const struct account *account = victim->allocation.account;
         !quota_node_contains(account->node, preemptor); account = account->parent) {
        if (!quota_is_borrowing(account))
            return false;
        if (!all_the_way)
            break;
    }
    return true;
}

/* Evictions can go round in a circle: a small job evicts a large one, others fill the gap, and the large one
 * evicts them all. A borrower that keeps being preempted at once therefore leaves other queues alone. */
static bool is_in_a_loop(const struct search *search)
{
    const struct record *record = search->job->record;
    size_t count = record->history.len;
    /* Those that never had a JobSet were brief too. */
    int64_t brief =
        record->attempt - (count ? record->history.at[count - 1].number : 0) + record->provisioning.failures;
    for (size_t i = count; i-- > 0; brief++) {
        const struct attempt *attempt = &record->history.at[i];
        if (attempt->cause != CAUSE_PREEMPTED ||
            attempt->ended_ms - attempt->started_ms > search->job->queue->spec->min_run_ms + BRIEF_ATTEMPT_MS)
            break;
    }
    return brief >= BRIEF_ATTEMPTS_FOR_LOOP && quota_borrow_level(search->account, search->chips) > 0;
}

static bool may_evict(const struct search *search, const struct job *victim)
{
    const struct job *job = search->job;
    /* One that has evicted others must get to start, or they stopped in vain. */
    if (!quota_node_is_active(victim->queue) || victim->record->reservation.victims.len)
        return false;
    if (victim->queue == job->queue)
        return policy_allows(job->queue->spec->within_queue, job, victim);
    return policy_allows(job->queue->spec->reclaim, job, victim) && !is_in_a_loop(search) &&
           borrows_from(victim, job->queue, !search->scheduler->step->options.fair_sharing);
}

static enum victim_class class_of(const struct search *search, const struct job *victim)
{
    if (victim->queue == search->job->queue)
        return CLASS_OWN_QUEUE;
    const struct account *lender = quota_lender(search->account, search->chips);
    bool has_advantage = lender && !quota_node_contains(lender->node, victim->queue);
    return has_advantage || search->scheduler->step->options.fair_sharing ? CLASS_OUTRANKED : CLASS_BORROWER;
}

static int64_t unsaved_ms(const struct step *step, const struct job *job)
{
    const struct record *record = job->record;
    if (step->options.newest_first)
        return step->now_ms - record->since_ms;
    if (record->stage != STAGE_STARTED)
        return 0;
    bool has_saved = record->progress.checkpoint_attempt == record->attempt;
    return step->now_ms - MAX(record->since_ms, has_saved ? record->progress.checkpoint_ms : 0);
}

static int64_t protected_until_ms(const struct candidate *candidate)
{
    const struct job *job = candidate->job;
    return record_is_live(job->record) && job->queue && !candidate->is_leaving
               ? job->record->since_ms + job->queue->spec->min_run_ms
               : 0;
}

static int candidate_order(const void *left, const void *right)
{
    const struct candidate *a = *(struct candidate *const *)left, *b = *(struct candidate *const *)right;
    int order = COMPARE(b->is_leaving, a->is_leaving);
    order = order ? order : COMPARE(b->is_unprotected, a->is_unprotected);
    order = order ? order : COMPARE(a->class, b->class);
    order = order ? order : COMPARE(a->job->record->priority, b->job->record->priority);
    order = order ? order : COMPARE(!a->keeps, !b->keeps);
    order = order ? order : COMPARE(a->unsaved_ms, b->unsaved_ms);
    order = order ? order : job_age_rank(b->job, a->job);
    return order ? order : COMPARE(b->keeps, a->keeps);
}

static void consider(struct search *search, struct job *victim, const struct group *group, bool by_policy)
{
    struct scheduler *scheduler = search->scheduler;
    bool in_tree = victim->queue && victim->queue->root == search->job->queue->root;
    bool has_outstayed = backfill_has_outstayed(scheduler, victim, search->job);
    if (victim == search->job || victim->pending->candidate ||
        !str_eq(record_flavor(victim->record), search->account->flavor) ||
        (!group && victim->record->stage != STAGE_IDLE))
        return;
    bool is_lawful = has_outstayed || (by_policy && in_tree && may_evict(search, victim));
    if (!is_lawful && !(by_policy && job_is_leaving(victim)))
        return;
    int64_t kept = job_slices_kept(victim), keeps = job_size(victim);
    for (struct candidate *previous = NULL; keeps && (is_lawful || keeps > kept);) {
        bool is_leaving = keeps > kept;
        keeps = is_leaving ? kept : wanted_grant(victim->request.wanted, keeps - 1);
        struct candidate *candidate = arena_alloc(scheduler->step->scratch, 1, sizeof *candidate);
        *candidate = (struct candidate){.job = victim,
                                        .keeps = keeps,
                                        .previous = previous,
                                        .is_leaving = is_leaving,
                                        .class = class_of(search, victim),
                                        .is_unprotected = has_outstayed || (by_policy && is_leaving),
                                        .unsaved_ms = unsaved_ms(scheduler->step, victim)};
        if (!keeps)
            search_note_budgets(search, candidate);
        *(previous ? &previous->next : &victim->pending->candidate) = candidate;
        step_push(scheduler->step, &search->candidates, candidate);
        previous = candidate;
    }
}

/* The first candidate of its holder that gives the unit up, or NULL. */
static struct candidate *candidate_to_free(const struct unit *unit)
{
    const struct job *holder = unit->use->holder;
    struct candidate *candidate = holder->pending->candidate;
    const struct holding *holding =
        candidate && candidate->keeps ? record_holding(holder->record, unit->name) : NULL;
    while (holding && candidate && candidate->keeps > holding->index)
        candidate = candidate->next;
    return candidate;
}

static void add_held_unit(struct search *search, struct unit *unit)
{
    size_t holders = 0;
    VEC_EACH(struct unit, other, &unit->overlapping) {
        if (other->use->holder && !candidate_to_free(other))
            return;
        holders += other->use->holder != NULL;
    }
    if (!holders || !place_is_open(search->scheduler, search->job, unit))
        return;
    struct held_unit *held = search_add_held(search, unit, holders);
    VEC_EACH(struct unit, other, &unit->overlapping)
        if (other->use->holder)
            step_push(search->scheduler->step, &candidate_to_free(other)->held_units, held);
}

bool preempt_may_hold_any(const struct fleet *fleet, const struct job *job, const struct group *group)
{
    const struct unit *sample = group->units.at[0];
    return str_eq(job->record->zone, group->zone) &&
           (fleet->has_subslices || group->needs_forming ||
            str_eq(job->record->topology, sample->summary.shape.topology));
}

static void add_held_units(struct search *search, const struct group *group)
{
    struct vec units = {0};
    VEC_EACH(struct candidate, candidate, &search->candidates) {
        if (candidate->previous || !preempt_may_hold_any(search->scheduler->fleet, candidate->job, group))
            continue;
        LIST_EACH(struct holding, holding, candidate->job->record->slices) {
            const struct unit *unit = fleet_unit(search->scheduler->fleet, holding->name);
            VEC_EACH(struct unit, other, &unit->overlapping)
                if (group_has(group, other))
                    step_push(search->scheduler->step, &units, other);
        }
    }
    vec_sort(&units, unit_order);
    VEC_EACH(struct unit, unit, &units)
        if (!unit_index || unit != units.at[unit_index - 1])
            add_held_unit(search, unit);
}

static bool has_policy(const struct quota_node *queue)
{
    return queue->spec->within_queue != PREEMPT_NEVER || queue->spec->reclaim != PREEMPT_NEVER;
}

static void find_candidates(struct search *search, const struct group *group)
{
    struct scheduler *scheduler = search->scheduler;
    const struct job *job = search->job;
    bool by_policy = has_policy(job->queue) && preempt_is_allowed(scheduler->step, job, search->account);
    if (!by_policy && !backfill_of(scheduler, job))
        return;
    const struct quota_node *root = job->queue->root;
    bool looks_in_other_queues = tree_has_leaving_jobs(scheduler->ledger, root) ||
                                 (by_policy && job->queue->spec->reclaim != PREEMPT_NEVER);
    const struct quota_node *node = looks_in_other_queues ? root : job->queue;
    for (size_t i = 0; i < node->stored_count; i++)
        consider(search, node->admitted.at[i], group, by_policy);
    VEC_EACH(struct job, leaving, &scheduler->leaving_jobs)
        consider(search, leaving, group, by_policy);
    if (group)
        add_held_units(search, group);
    VEC_EACH(struct candidate, candidate, &search->candidates)
        candidate->job->pending->candidate = NULL;
    vec_sort(&search->candidates, candidate_order);
}

/* A borrower may evict another borrower only as borrowWithinCohort allows. */
static bool is_barred_to_borrowers(const struct search *search, const struct candidate *candidate)
{
    const struct tpu_queue *queue = search->job->queue->spec;
    int64_t priority = candidate->job->record->priority;
    bool allowed = queue->borrow_policy != PREEMPT_NEVER && priority < search->job->record->priority &&
                   priority <= queue->borrow_threshold;
    return candidate->class == CLASS_BORROWER && !allowed;
}

static bool is_still_preemptible(const struct search *search, const struct candidate *candidate,
                                 bool may_borrow)
{
    if (candidate->is_unprotected || candidate->class == CLASS_OWN_QUEUE)
        return true;
    return !(may_borrow && is_barred_to_borrowers(search, candidate)) &&
           borrows_from(candidate->job, search->job->queue, true);
}

/* The first round finds the slices, and the second any quota that is still missing. */
static bool try_mode(struct search *search, bool may_borrow)
{
    for (int round = 0; round < 2; round++) {
        VEC_EACH(struct candidate, candidate, &search->candidates) {
            if (round == 0 && search->slices_found >= search->slices_needed)
                break;
            if (!search_can_use(search, candidate) || !is_still_preemptible(search, candidate, may_borrow))
                continue;
            search_take(search, candidate);
            if (search_fits(search, may_borrow)) {
                search_minimise(search, may_borrow);
                return true;
            }
        }
    }
    search_undo(search);
    return false;
}

static bool search_classic(struct search *search)
{
    bool any[CLASS_OWN_QUEUE + 1] = {false};
    VEC_EACH(struct candidate, candidate, &search->candidates)
        any[candidate->class] |= !candidate->is_unprotected;
    bool may_not_borrow = search->job->queue->spec->borrow_policy == PREEMPT_NEVER;
    bool at_nominal = search->account->used[VIEW_DECIDED] >= search->account->total;
    if ((!any[CLASS_OUTRANKED] && !any[CLASS_BORROWER]) || (may_not_borrow && at_nominal))
        return try_mode(search, true);
    bool borrow_first = !may_not_borrow || any[CLASS_OUTRANKED];
    return try_mode(search, borrow_first) || try_mode(search, !borrow_first);
}

static bool find_in(struct search *search, const struct block_tally *block)
{
    search->only_block = block;
    return search->candidates.len &&
           (search->scheduler->step->options.fair_sharing ? fair_search(search) : search_classic(search));
}

/* A job that has lost a cube looks beside its others first. Victims in many blocks may use up what a policy
 * allows before any block has enough, so in the end each block gets a search of its own. */
static bool find_victims(struct search *search)
{
    bool has_several = search->blocks.len > 1;
    VEC_EACH(struct block_tally, block, &search->blocks)
        if (has_several && block->is_own && block->most >= search->slice_size && find_in(search, block))
            return true;
    if (find_in(search, NULL))
        return true;
    VEC_EACH(struct block_tally, block, &search->blocks)
        if (has_several && !block->is_own && block->most >= search->slice_size && find_in(search, block))
            return true;
    return false;
}

/* The unit of the candidate that the fewest jobs share, or NULL if it has one to itself or none at all. */
static const struct held_unit *least_shared(const struct candidate *candidate)
{
    const struct held_unit *least = NULL;
    VEC_EACH(struct held_unit, held, &candidate->held_units)
        least = !least || held->holders_left < least->holders_left ? held : least;
    return least && least->holders_left > 1 ? least : NULL;
}

static int order_by_sharing(const void *left, const void *right)
{
    const struct held_unit *a = least_shared(*(struct candidate *const *)left),
                           *b = least_shared(*(struct candidate *const *)right);
    int order = COMPARE(a ? a->holders_left : 0, b ? b->holders_left : 0);
    order = order || !a || !b ? order : unit_order(&a->unit, &b->unit);
    return order ? order : candidate_order(left, right);
}

/* Victims that share their units can use up a budget before any unit is free. So the second try takes them
 * unit by unit, and the units with the fewest holders first. */
static bool find_within_budgets(struct search *search)
{
    if (find_victims(search))
        return true;
    if (!search->allowances.len || !search->scheduler->fleet->has_subslices)
        return false;
    vec_sort(&search->candidates, order_by_sharing);
    return find_victims(search);
}

static struct vec cubes_for(struct search *search, struct vec vacancies)
{
    VEC_EACH(struct held_unit, held, &search->held_units)
        if (!held->holders_left)
            step_push(search->scheduler->step, &vacancies, held->unit);
    choose_slices(search->scheduler->step, search->job, &vacancies, search->slices_needed);
    return vacancies;
}

/* Its own slices and the victims' come first, so that no more is kept idle than it must be. */
static struct vec units_for(struct search *search, struct vec vacancies)
{
    struct vec units = {0};
    VEC_EACH(struct unit, unit, &vacancies)
        if (unit->use->holder == search->job)
            step_push(search->scheduler->step, &units, unit);
    size_t own = units.len;
    VEC_EACH(struct held_unit, held, &search->held_units)
        if (!held->holders_left)
            step_push(search->scheduler->step, &units, held->unit);
    choose_slices(search->scheduler->step, search->job, &units, search->slices_needed);

    choose_slices(search->scheduler->step, search->job, &vacancies, search->slices_needed - units.len + own);
    VEC_EACH(struct unit, unit, &vacancies)
        if (unit->use->holder != search->job)
            step_push(search->scheduler->step, &units, unit);
    return units;
}

static struct plan plan_of(struct search *search, struct vec vacancies)
{
    struct plan plan = {.grade = GRADE_RECLAIM,
                        .level = quota_borrow_level(search->account, search->chips),
                        .account = search->account,
                        .units = (search->slice_size > 1 ? cubes_for : units_for)(search, vacancies)};
    int64_t *kept = arena_alloc(search->scheduler->step->scratch, search->victims.len, sizeof *kept);
    plan.kept = kept;
    VEC_EACH(struct candidate, victim, &search->victims) {
        if (victim->next && victim->next->taken)
            continue;
        kept[plan.victims.len] = victim->keeps;
        step_push(search->scheduler->step, &plan.victims, victim->job);
        if (victim->class == CLASS_OWN_QUEUE)
            plan.grade = GRADE_PREEMPT;
    }
    return plan;
}

struct plan preempt_search(struct scheduler *scheduler, struct job *job, struct account *account,
                           struct group *group)
{
    struct search search = {.scheduler = scheduler,
                            .job = job,
                            .account = account,
                            .chips = job->record->chips,
                            .slice_size = group ? group->slice_size : 1,
                            .slices_needed = group ? (size_t)job_size(job) : 0};
    struct plan plan = {0};
    find_candidates(&search, group);
    if (!search.candidates.len)
        return plan;
    struct vec vacancies = group ? place_vacancies(scheduler, job, group, SIZE_MAX) : (struct vec){0},
               everyone = search.candidates;
    size_t mark = ledger_begin(scheduler->ledger);
    VEC_EACH(struct unit, unit, &vacancies)
        search_add_vacancy(&search, unit);
    search.candidates = (struct vec){0};
    VEC_EACH(struct candidate, candidate, &everyone)
        if (due_or_requeue(scheduler->step, protected_until_ms(candidate)))
            step_push(scheduler->step, &search.candidates, candidate);

    if (find_within_budgets(&search)) {
        plan = plan_of(&search, vacancies);
    } else if (search.candidates.len < everyone.len) {
        search.candidates = everyone;
        find_within_budgets(&search);
        VEC_EACH(struct candidate, victim, &search.victims)
            plan.obstacle.protected_until_ms =
                MAX(plan.obstacle.protected_until_ms, protected_until_ms(victim));
    }
    if (!search.victims.len && search.allowances.len) {
        search.ignores_budgets = true;
        plan.obstacle.is_over_budget = find_victims(&search);
    }
    ledger_rollback(scheduler->ledger, mark);
    return plan;
}
