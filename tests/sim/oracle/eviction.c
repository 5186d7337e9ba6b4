/* Nobody is evicted in vain. */
#include "checks.h"

/* A reservation through its life. */
struct plan {
    struct plan *older;
    const struct job *job;
    const struct record *record;
    int64_t knew_until_ms, ended_ms /* or NEVER_MS */;
    text_list lawful; /* the UIDs of the jobs that it had the right to evict */
    bool has_evicted;
};

bool is_victim(const struct world *world, const struct job *job)
{
    JOB_EACH(other, world)
        if (record_evicts(record_of(other), job))
            return true;
    return false;
}

/* What will be held once every reservation has had its way. */
static bool will_hold(const struct world *world, const struct job *other, const struct usage_query *query)
{
    const struct record *record = record_of(other);
    bool leaves = record->stage == STAGE_ENDING || is_victim(world, other);
    bool is_displaced = record->reservation.method && is_victim(world, other);
    return (str_eq(record->reservation.flavor, query->flavor) && !is_displaced) ||
           (usage_is_admitted(world, other, query) && !leaves);
}

static bool policy_allows(enum preempt_policy policy, int64_t own, int64_t theirs, bool theirs_is_newer)
{
    return policy == PREEMPT_ANY || (policy != PREEMPT_NEVER && theirs < own) ||
           (policy == PREEMPT_LOWER_OR_NEWER && theirs == own && theirs_is_newer);
}

static bool may_evict(const struct world *world, const struct job *job, const struct job *victim)
{
    const struct record *record = record_of(victim);
    const struct tpu_queue *own = queue_of(world, job), *theirs = queue_of(world, victim);
    if (record->borrowed_until_ms && world->now_ms >= record->borrowed_until_ms)
        return true;
    if (!own || !theirs || !usage_is_shared(world, own, theirs))
        return false;
    bool runs = record->stage == STAGE_CLAIMED || record->stage == STAGE_STARTED;
    if (runs && world->now_ms < record->since_ms + theirs->min_run_ms)
        return false;
    bool newer = victim->stored->object->created_ms >= job->stored->object->created_ms;
    return policy_allows(own == theirs ? own->within_queue : own->reclaim, priority_of(world, job),
                         priority_of(world, victim), newer);
}

/* A reservation may also name jobs that are leaving anyway, but it gives no right to stop them. */
static text_list lawful_victims(struct world *world, const struct transition *change)
{
    text_list uids = {0};
    JOB_EACH(victim, world)
        if (MAX(world->policy_changed_ms, victim->edited_ms) >= change->request->knew_until_ms ||
            may_evict(world, change->job, victim))
            APPEND(world, const char *, uids) = victim->stored->object->uid;
    return uids;
}

/* Whether it then fits shows when the reservation ends. */
static void judge_preemptor(struct world *world, const struct transition *change)
{
    const struct job *job = change->job;
    bool namesake_is_new = is_present(job->namesake) && job->edited_ms >= change->request->knew_until_ms;
    if (job->stored->object->deleted_ms || job->stored->job->suspend ||
        !(is_creatable(job) || namesake_is_new))
        world_fail(world, PROMISE_NOT_IN_VAIN, "%s chooses victims, but cannot be created", change->key);
}

/* Whether anything that the plan relied on has changed since it was made. */
static bool was_overtaken(const struct world *world, const struct plan *plan)
{
    int64_t changed_ms =
        MAX(MAX(world->policy_changed_ms, oracle_of(world)->surprised_ms), plan->job->edited_ms);
    VEC_EACH(struct slice, slice, &world->slices) {
        bool relies_on_it = record_overlaps(world, plan->record, slice);
        LIST_EACH(const char *, name, plan->record->reservation.slices)
            relies_on_it |= fleet_find_slice(world, *name)->parent == slice;
        if (!relies_on_it)
            continue;
        const struct stored *shown = server_find(world, KIND_SLICE, NULL, slice->name);
        changed_ms = MAX(changed_ms, MAX(slice->disturbed_ms, slice->jammed_ms));
        if (shown && shown->slice->status.quarantined_until_ms)
            return true;
    }
    return changed_ms >= plan->knew_until_ms;
}

static void end_plan(struct world *world, const struct transition *change)
{
    bool admitted = change->after->attempt > change->before->attempt;
    for (struct plan *plan = oracle_of(world)->plans; plan; plan = plan->older) {
        if (plan->job != change->job || plan->ended_ms != NEVER_MS)
            continue;
        plan->ended_ms = world->now_ms;
        if (plan->has_evicted && !admitted && !was_overtaken(world, plan) &&
            change->after->phase != PHASE_FAILED)
            world_fail(world, PROMISE_NOT_IN_VAIN,
                       "%s gives up its reservation after a victim has stopped for it", change->key);
    }
}

static void judge_eviction(struct world *world, const struct transition *change)
{
    const struct tpu_queue *queue = queue_of(world, change->job);
    int64_t knew_until_ms = change->request->knew_until_ms;
    bool justified =
        world->policy_changed_ms >= knew_until_ms || (queue && queue->stop_policy == STOP_HOLD_AND_DRAIN);
    LIST_EACH(struct holding, holding, change->before->slices)
        justified |= holder_of(world, holding->name, change->job) ||
                     fleet_find_slice(world, holding->name)->parent->harmed_ms >= knew_until_ms;
    for (struct plan *plan = oracle_of(world)->plans; plan; plan = plan->older)
        if (plan->ended_ms >= knew_until_ms && record_evicts(plan->record, change->job) &&
            list_names(plan->lawful, change->job->stored->object->uid))
            justified = plan->has_evicted = true;
    if (!justified)
        world_fail(world, PROMISE_NOT_IN_VAIN,
                   "%s is preempted, but no job with that right has named it as a victim", change->key);
}

/* What victims free is kept for the job that evicted them. */
static void judge_admission(struct world *world, const struct transition *change)
{
    const struct record *before = change->before, *after = change->after;

    for (const struct plan *plan = oracle_of(world)->plans; plan; plan = plan->older) {
        if (plan->job == change->job || plan->job->stored->gone || plan->ended_ms != NEVER_MS)
            continue;
        if (was_overtaken(world, plan))
            return;
        LIST_EACH(const char *, name, plan->record->reservation.slices)
            if (record_overlaps(world, after, fleet_find_slice(world, *name)) &&
                !record_overlaps(world, before, fleet_find_slice(world, *name)))
                world_fail(world, PROMISE_NOT_IN_VAIN, "%s claims %s, which is reserved for %s", change->key,
                           *name, key_of(plan->job));
    }
    if (before->flavor || before->reservation.flavor ||
        world->policy_changed_ms >= change->request->knew_until_ms)
        return;
    const char *limit = usage_limit_passed(
        world, &(struct usage_query){will_hold, change->job, after->flavor, .chips = after->chips});
    if (limit)
        world_fail(world, PROMISE_NOT_IN_VAIN, "%s takes quota of %s that is reserved", change->key, limit);
}

static bool same_victims(const struct reservation *a, const struct reservation *b)
{
    for (size_t i = 0; i < a->victims.len && i < b->victims.len; i++)
        if (!str_eq(a->victims.at[i].uid, b->victims.at[i].uid) ||
            a->victims.at[i].attempt != b->victims.at[i].attempt)
            return false;
    return a->victims.len == b->victims.len;
}

static bool is_waiting_ahead(const struct world *world, const struct job *other,
                             const struct transition *change)
{
    const struct record *record = record_of(other);
    const struct condition *admitted = condition_of(record, "Admitted");
    return record->stage == STAGE_IDLE && !record->reservation.flavor && !other->gang && admitted &&
           str_eq(admitted->reason, "WaitingForSlices") && other->shape == change->job->shape &&
           queue_of(world, other) == queue_of(world, change->job) &&
           priority_of(world, other) >= priority_of(world, change->job) &&
           !other->stored->object->deleted_ms && other->edited_ms < change->request->knew_until_ms &&
           oracle_could_run(world, other);
}

/* A waiting job that has been given these may show it only in a later write. */
static int64_t slices_left(const struct world *world, const struct transition *change)
{
    int64_t left = 0;
    VEC_EACH(struct slice, slice, &world->slices) {
        bool is_taken =
            slice->shape != change->job->shape || list_names(change->after->reservation.slices, slice->name);
        JOB_EACH(other, world)
            is_taken |= record_holds(record_of(other), slice->name);
        left += !is_taken;
    }
    return left;
}

/* A job stops to grow only with its new slices reserved, and with nobody ahead of it. */
static void judge_growth(struct world *world, const struct transition *change)
{
    const struct record *after = change->after;
    if (change->job->stored->job->slices * shape_size(change->job->shape) < change->before->chips)
        return;
    if (after->chips <= change->before->chips)
        world_fail(world, PROMISE_NOT_IN_VAIN, "%s stops to grow without the quota", change->key);
    VEC_EACH(struct slice, slice, &world->slices)
        if (!str_eq(slice->flavor, after->flavor) || slice->disturbed_ms)
            return;
    JOB_EACH(other, world)
        if (world->policy_changed_ms < change->request->knew_until_ms &&
            is_informed(world, change->request) && is_waiting_ahead(world, other, change) &&
            least_slices(other->stored->job) > slices_left(world, change))
            world_fail(world, PROMISE_NOT_IN_VAIN, "%s grows ahead of %s", change->key, key_of(other));
}

void eviction_judge_record(struct world *world, const struct transition *change)
{
    const struct record *before = change->before, *after = change->after;
    if (after->ending.cause == CAUSE_RESIZED && before->stage != STAGE_ENDING)
        judge_growth(world, change);
    if (after->ending.cause == CAUSE_PREEMPTED && before->stage != STAGE_ENDING)
        judge_eviction(world, change);
    if (after->stage == STAGE_CLAIMED && before->stage != STAGE_CLAIMED &&
        is_informed(world, change->request))
        judge_admission(world, change);
    if (same_victims(&before->reservation, &after->reservation))
        return;
    end_plan(world, change);
    if (!after->reservation.victims.len)
        return;
    judge_preemptor(world, change);
    budgets_judge_victims(world, change);
    struct plan *plan = NEW(world, struct plan);
    *plan = (struct plan){
        oracle_of(world)->plans,       change->job, after, change->request->knew_until_ms, NEVER_MS,
        lawful_victims(world, change), false};
    oracle_of(world)->plans = plan;
}
