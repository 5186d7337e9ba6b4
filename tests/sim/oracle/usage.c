/* True usage: no limit is passed, and queues show what their jobs hold.
 *
 * The core works out what is available from the root down. This goes the other way: it lets usage flow up
 * the tree and looks for the level at which it overflows. */
#include "checks.h"

struct level {
    int64_t quota, used; /* with all that is below it */
    int64_t kept;        /* the part of the quota that it never lends */
};

const struct quota *usage_quota(const struct tpu_queue *queue, const char *flavor)
{
    for (size_t i = 0; queue && i < queue->quotas.len; i++)
        if (str_eq(queue->quotas.at[i].flavor, flavor))
            return &queue->quotas.at[i];
    return NULL;
}

/* NULL for one that is only named. */
static const struct tpu_queue *cohort_named(const struct world *world, const char *name)
{
    const struct stored *stored = server_find(world, KIND_COHORT, NULL, name);
    return stored ? stored->queue : NULL;
}

/* NULL without a cohort, and in a cycle. */
static const char *root_of(const struct world *world, const struct tpu_queue *queue)
{
    const char *root = NULL;
    size_t levels_left = map_len(&world->server.objects[KIND_COHORT]) + 1;
    for (; queue && queue->parent; queue = cohort_named(world, root)) {
        if (!levels_left--)
            return NULL;
        root = queue->parent;
    }
    return root;
}

bool usage_is_shared(const struct world *world, const struct tpu_queue *a, const struct tpu_queue *b)
{
    return a == b || (root_of(world, a) && str_eq(root_of(world, a), root_of(world, b)));
}

static struct level level_of(const struct world *world, const struct usage_query *query, enum kind kind,
                             const char *name)
{
    const struct stored *stored = server_find(world, kind, NULL, name);
    const struct quota *own = stored ? usage_quota(stored->queue, query->flavor) : NULL;
    struct level level = {.quota = own ? own->nominal : 0};
    JOB_EACH(job, world)
        if (kind == KIND_QUEUE && stored && queue_of(world, job) == stored->queue && job != query->asker &&
            query->counts(world, job, query))
            level.used += chips_of(job);
    for (enum kind below = KIND_QUEUE; kind == KIND_COHORT && below <= KIND_COHORT; below++)
        MAP_EACH(struct stored, child, &world->server.objects[below]) {
            if (!str_eq(child->queue->parent, name))
                continue;
            struct level part = level_of(world, query, below, child->object->name);
            level.quota += part.quota - part.kept;
            level.used += MAX(part.used - part.kept, 0);
        }
    if (own && own->lending_limit != UNSET)
        level.kept = MAX(level.quota - own->lending_limit, 0);
    return level;
}

const char *usage_limit_passed(const struct world *world, const struct usage_query *query)
{
    const struct tpu_queue *node = queue_of(world, query->asker);
    if (node && node->unlimited)
        return NULL;
    if (!node || !usage_quota(node, query->flavor))
        return "a queue without that flavor";
    if (node->parent && !root_of(world, node))
        return "a cycle of cohorts";
    const char *name = node->object.name;
    int64_t added = query->chips ? query->chips : chips_of(query->asker);
    for (enum kind kind = KIND_QUEUE; added > 0 || query->minds_cohort; kind = KIND_COHORT) {
        struct level level = level_of(world, query, kind, name);
        const struct quota *own = usage_quota(node, query->flavor);
        int64_t over = level.used + added - level.quota;
        if (!node || !node->parent)
            return over > 0 ? name : NULL;
        if (own && own->borrowing_limit != UNSET && over > own->borrowing_limit)
            return name;
        added -= MAX(level.kept - level.used, 0);
        name = node->parent;
        node = cohort_named(world, name);
    }
    return NULL;
}

bool usage_is_admitted(const struct world *world, const struct job *other, const struct usage_query *query)
{
    (void)world;
    return str_eq(record_of(other)->flavor, query->flavor);
}

static int64_t chips_held(const struct world *world, const struct job *job, const struct record *record)
{
    if (!record->slices.len)
        return 0;
    return (int64_t)record->slices.len * shape_size(job->shape) /
           units_per_slice(job, fleet_find_slice(world, record->slices.at->name));
}

void usage_judge_record(struct world *world, const struct transition *change)
{
    const char *flavor = change->after->flavor;
    if (change->after->slices.len && !flavor)
        world_fail(world, PROMISE_TRUE_USAGE, "%s holds slices without quota", change->key);
    if (chips_held(world, change->job, change->after) > change->after->chips)
        world_fail(world, PROMISE_TRUE_USAGE, "%s holds more than it is charged for", change->key);
    if (change->after->stage == STAGE_STARTED &&
        chips_held(world, change->job, change->after) != change->after->chips)
        world_fail(world, PROMISE_TRUE_USAGE, "%s is charged for more than it runs on", change->key);
    bool takes_more = !str_eq(flavor, change->before->flavor) || change->after->chips > change->before->chips;
    if (!flavor || !takes_more || !is_informed(world, change->request) ||
        world->policy_changed_ms >= change->request->knew_until_ms)
        return;
    const char *limit = usage_limit_passed(
        world, &(struct usage_query){usage_is_admitted, change->job, flavor, .chips = change->after->chips});
    if (limit)
        world_fail(world, PROMISE_TRUE_USAGE, "%s is admitted in %s past the limit of %s", change->key,
                   flavor, limit);
    else if (queue_of(world, change->job)->stop_policy != STOP_NONE)
        world_fail(world, PROMISE_TRUE_USAGE, "%s is admitted by a queue that is stopped", change->key);
}

static int64_t chips_shown(const struct tpu_queue *queue, const char *flavor)
{
    int64_t chips = 0;
    LIST_EACH(struct flavor_usage, usage, queue->status.usage)
        chips += !flavor || str_eq(usage->flavor, flavor) ? usage->chips : 0;
    return chips;
}

/* A NULL flavor stands for all together. */
static void judge_usage(struct world *world, const struct tpu_queue *queue, const char *flavor)
{
    int64_t chips = 0, jobs = 0;
    JOB_EACH(job, world) {
        const char *held = record_of(job)->flavor;
        if (queue_of(world, job) != queue || !held)
            continue;
        jobs++;
        chips += !flavor || str_eq(held, flavor) ? chips_of(job) : 0;
    }
    if (chips != chips_shown(queue, flavor) || jobs != queue->status.admitted_jobs)
        world_fail(world, PROMISE_TRUE_USAGE,
                   "queue %s shows %" PRId64 " jobs and %" PRId64 " chips of %s, but has %" PRId64
                   " and %" PRId64,
                   queue->object.name, queue->status.admitted_jobs, chips_shown(queue, flavor),
                   str_or(flavor, "all flavors"), jobs, chips);
}

void usage_judge_settled(struct world *world)
{
    MAP_EACH(struct stored, stored, &world->server.objects[KIND_QUEUE]) {
        judge_usage(world, stored->queue, NULL);
        LIST_EACH(struct flavor_usage, usage, stored->queue->status.usage)
            judge_usage(world, stored->queue, usage->flavor);
    }
}
