/* Progress and rest: once faults stop, the world settles, and no job is left waiting without a reason. */
#include <string.h>

#include "checks.h"

/* Longer than every timer of the controller and of the generated jobs. */
#define QUIET_MS (2 * HOUR_MS)
enum { MOST_WINDOWS = 12, MOST_IDLE_STEPS = 60, STEPS_PER_JOB = 6 /* as it becomes overdue */ };

static bool counts_nobody(const struct world *world, const struct job *other, const struct usage_query *query)
{
    (void)world, (void)other, (void)query;
    return false;
}

/* Everyone but those whom the asker may evict from its own queue. */
static bool outranks_asker(const struct world *world, const struct job *other,
                           const struct usage_query *query)
{
    bool evictable = queue_of(world, other) == queue_of(world, query->asker) &&
                     priority_of(world, other) < priority_of(world, query->asker);
    return usage_is_admitted(world, other, query) && !evictable;
}

static bool withstands_asker(const struct world *world, const struct job *other,
                             const struct usage_query *query)
{
    return outranks_asker(world, other, query) ||
           (usage_is_admitted(world, other, query) && budgets_protect(world, other));
}

/* Of fixed slices without a block, else of that block's cubes. */
static int64_t count_open(const struct world *world, const struct vec *slices,
                          const struct usage_query *query, const char *zone, const char *block)
{
    int64_t count = 0, size = 1;
    VEC_EACH(struct slice, slice, slices) {
        bool is_open =
            str_eq(slice->pool.block, block) && slice_suits(slice, query->asker, query->flavor, zone);
        JOB_EACH(holder, world)
            is_open =
                is_open && !(holder != query->asker && record_overlaps(world, record_of(holder), slice) &&
                             query->counts(world, holder, query));
        count += is_open;
        size = is_open ? units_per_slice(query->asker, slice) : size;
    }
    return count / size;
}

static int64_t slices_open(const struct world *world, const struct usage_query *query, const char *zone)
{
    static const char *const blocks[] = {NULL, "a", "b"};
    int64_t counts[ARRAY_LEN(blocks)];
    for (size_t i = 0; i < ARRAY_LEN(blocks); i++)
        counts[i] = count_open(world, &world->slices, query, zone, blocks[i]) +
                    count_open(world, &world->subslices, query, zone, blocks[i]);
    return MAX(counts[0], counts[1] + counts[2]);
}

/* Whether there are slices and quota for the asker, in any flavor and zone. */
static bool has_room(const struct world *world, struct usage_query query, bool within_nominal)
{
    const struct job *job = query.asker;
    int64_t slices = least_slices(job->stored->job);
    VEC_EACH(struct slice, slice, &world->slices) {
        query.flavor = slice->flavor;
        const struct quota *quota = usage_quota(queue_of(world, job), slice->flavor);
        if (within_nominal && quota && chips_of(job) > quota->nominal)
            continue;
        if (slices_open(world, &query, slice->pool.zone) >= slices && !usage_limit_passed(world, &query))
            return true;
    }
    return false;
}

static bool is_pending(const struct world *world, const struct job *job)
{
    const struct tpu_queue *queue = queue_of(world, job);
    enum phase phase = record_of(job)->phase;
    if (!queue || queue->stop_policy != STOP_NONE || !is_creatable(job) || job->stored->job->suspend)
        return false;
    LIST_EACH(struct requirement, requirement, queue->namespace_selector)
        if (!list_names(requirement->values, job->stored->object->namespace))
            return false;
    return phase != PHASE_RUNNING && phase != PHASE_SUCCEEDED && phase != PHASE_FAILED;
}

bool oracle_could_run(const struct world *world, const struct job *job)
{
    return is_pending(world, job) &&
           has_room(world, (struct usage_query){.counts = counts_nobody, .asker = job}, false);
}

static bool is_surely_ahead(const struct world *world, const struct job *job, const struct job *other)
{
    int order = COMPARE(priority_of(world, job), priority_of(world, other));
    return order ? order > 0 : job->stored->object->created_ms < other->stored->object->created_ms;
}

/* Whether another waiting job may have the right to keep this one out. */
static bool may_hold_up(const struct world *world, const struct job *other, const struct job *job)
{
    const struct tpu_queue *own = queue_of(world, job), *theirs = queue_of(world, other);
    if (other == job || !is_pending(world, other) || theirs->strategy == STRATEGY_BEST_EFFORT_FIFO)
        return false;
    bool related = usage_is_shared(world, own, theirs);
    if (theirs->strategy == STRATEGY_STRICT_FIFO)
        return own == theirs ? !is_surely_ahead(world, job, other) : related;
    bool shares_hosts =
        world->has_cubes || other->stored->job->allow_subslice || job->stored->job->allow_subslice;
    bool competes = (related || shares_hosts) && str_eq(other->shape->generation, job->shape->generation);
    return oracle_could_run(world, other) && (other->shape == job->shape || competes);
}

static void judge_waiting(struct world *world, const struct job *job)
{
    const struct condition *admitted = condition_of(record_of(job), "Admitted");
    if (!admitted || !str_eq(admitted->status, "False") || !admitted->reason)
        world_fail(world, PROMISE_PROGRESS, "%s waits, and does not say why", key_of(job));
    if (!is_pending(world, job))
        return;
    JOB_EACH(other, world)
        if (may_hold_up(world, other, job))
            return;
    if (has_room(world, (struct usage_query){.counts = usage_is_admitted, .asker = job, .minds_cohort = true},
                 false))
        world_fail(world, PROMISE_PROGRESS, "%s waits for ever, though slices and quota are free",
                   key_of(job));
    if (queue_of(world, job)->within_queue == PREEMPT_NEVER ||
        !has_room(world, (struct usage_query){.counts = outranks_asker, .asker = job, .minds_cohort = true},
                  true))
        return;
    if (has_room(world, (struct usage_query){.counts = withstands_asker, .asker = job, .minds_cohort = true},
                 true))
        world_fail(world, PROMISE_PROGRESS, "%s waits for ever behind jobs that it may preempt", key_of(job));
    else if (admitted && !strstr(admitted->message, "PodDisruptionBudget"))
        world_fail(world, PROMISE_BUDGETS, "%s waits for a budget, and does not say so", key_of(job));
}

static bool is_rightly_running(const struct world *world, const struct job *job)
{
    const struct tpu_job *spec = job->stored->job;
    const struct tpu_queue *queue = queue_of(world, job);
    const struct run *run = latest_run(job);
    if (!run || run->running < run_size(run) || spec->suspend || spec->max_run_ms ||
        (queue && queue->stop_policy == STOP_HOLD_AND_DRAIN))
        return false;
    return !spec->progress_timeout_ms;
}

/* Only where nothing else could keep it from growing. */
static void judge_size(struct world *world, const struct job *job)
{
    const struct record *record = record_of(job);
    const struct tpu_job *spec = job->stored->job;
    const struct tpu_queue *queue = queue_of(world, job);
    struct usage_query query = {usage_is_admitted, job, record->flavor,
                                .chips = spec->slices * shape_size(job->shape)};
    if (record->chips > query.chips)
        world_fail(world, PROMISE_PROGRESS, "%s never shrinks to its spec", key_of(job));
    if (record->chips == query.chips || !queue || queue->stop_policy != STOP_NONE || world->has_cubes)
        return;
    JOB_EACH(other, world)
        if (is_pending(world, other))
            return;
    if (slices_open(world, &query, record->zone) >= spec->slices && !usage_limit_passed(world, &query))
        world_fail(world, PROMISE_PROGRESS, "%s never grows, though slices and quota are free", key_of(job));
}

static void judge_job(struct world *world, const struct job *job)
{
    const struct tpu_job *spec = job->stored->job;
    const struct record *record = record_of(job);
    bool finished = record->phase == PHASE_SUCCEEDED || record->phase == PHASE_FAILED;
    if (spec->object.deleted_ms || (finished && spec->ttl_ms != UNSET))
        world_fail(world, PROMISE_PROGRESS, "the deletion of %s never finishes", key_of(job));
    else if (record->phase == PHASE_RUNNING ? !is_rightly_running(world, job)
                                            : record->stage != STAGE_IDLE || record->reservation.flavor)
        world_fail(world, PROMISE_PROGRESS, "%s is stuck as %s", key_of(job),
                   str_or(phase_names[record->phase], "new"));
    else if (record->phase != PHASE_RUNNING && !finished)
        judge_waiting(world, job);
    else if (!finished)
        judge_size(world, job);
}

/* Only a job that the server refuses is worth asking about again, and at a walking pace. */
static void judge_rest(struct world *world, int64_t writes, int64_t dry_runs, int64_t steps)
{
    int64_t refused = 0;
    JOB_EACH(job, world)
        refused += job->veto != VETO_NONE;
    if (writes > dry_runs || dry_runs > refused * QUIET_MS / (10 * SECOND_MS))
        world_fail(world, PROMISE_REST, "a settled core sent %" PRId64 " requests in two hours", writes);
    else if (steps > (MAX(MOST_IDLE_STEPS, STEPS_PER_JOB * (int64_t)world->jobs.len) + 3 * dry_runs) *
                         (world->options.batch ? (int64_t)world->jobs.len : 1))
        world_fail(world, PROMISE_REST, "a settled core took %" PRId64 " steps in two hours", steps);
}

static bool is_quiet_for_a_while(struct world *world)
{
    int64_t version = world->server.version;
    world_run_until(world, world->now_ms + MINUTE_MS); /* for the Events of the last change */
    int64_t writes = (int64_t)world->requests.len, steps = world->steps;
    int64_t dry_runs = oracle_of(world)->dry_runs;
    world_run_until(world, world->now_ms + QUIET_MS);
    if (version != world->server.version)
        return false;
    judge_rest(world, (int64_t)world->requests.len - writes, oracle_of(world)->dry_runs - dry_runs,
               world->steps - steps);
    return true;
}

void oracle_settle(struct world *world)
{
    for (int windows = 0; !is_quiet_for_a_while(world); windows++)
        if (windows == MOST_WINDOWS)
            world_fail(world, PROMISE_PROGRESS, "the world is still changing a day after the last fault");
    JOB_EACH(job, world)
        judge_job(world, job);
    holding_judge_settled(world);
    usage_judge_settled(world);
    capacity_judge_settled(world);
    gangs_judge_settled(world);
    slices_judge_settled(world);
}
