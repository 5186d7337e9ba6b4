#include "chaos.h"

#include <inttypes.h>

#include "../model/groups.h"
#include "../model/namespaces.h"
#include "core/types/keys.h"
#include "util/str.h"

/* The first two tile the third. */
static const struct shape shapes[] = {
    {"v5e", "tpu-v5-lite-podslice", "2x4", 2, 4}, {"v5e", "tpu-v5-lite-podslice", "2x2", 1, 4},
    {"v5e", "tpu-v5-lite-podslice", "4x4", 4, 4}, {"v6e", "tpu-v6e-slice", "2x4", 2, 4},
    {"v5p", "tpu-v5p-slice", "2x2x2", 2, 4},
};
/* A cube has 4 large hosts here, to keep the runs short. The first two tile the third, which is the cube. */
static const struct shape cube_shapes[] = {
    {"tpu7x", "tpu7x", "2x4x4", 2, 16},   {"tpu7x", "tpu7x", "2x2x4", 1, 16},
    {"tpu7x", "tpu7x", "4x4x4", 4, 16},   {"tpu7x", "tpu7x", "4x4x8", 8, 16},
    {"tpu7x", "tpu7x", "4x4x12", 12, 16},
};
enum { CUBE = 2 };
static const char *const zones[] = {"east-a", "east-b"};
static const char *const classes[] = {NULL, NULL, "low", "high", "urgent"};
/* The last is too long for JobSet's label that pins a Job to its hosts. */
static const char *const namespaces[] = {
    "ml", "ml", "ml", "lab", "lab", "a-namespace-whose-name-is-longer-than-most-would-choose"};

struct stored *any_stored(struct world *world, enum kind kind)
{
    size_t skipped = random_index(&world->random, map_len(&world->server.objects[kind]));
    MAP_EACH(struct stored, stored, &world->server.objects[kind])
        if (!skipped--)
            return stored;
    return NULL;
}

static const struct slice *any_slice(struct world *world)
{
    const struct vec *slices =
        world->subslices.len && random_chance(&world->random, 600) ? &world->subslices : &world->slices;
    return slices->at[random_index(&world->random, slices->len)];
}

/* Mostly more of the same, since it takes equal slices to make a large job or a spare. */
static void generate_fleet(struct world *world)
{
    struct random *random = &world->random;
    struct pool pool = {.shape = &RANDOM_ITEM(random, shapes), .zone = zones[0]};
    int64_t variety = RANDOM_OF(random, 0, 100, 300);
    int64_t scalability = RANDOM_OF(random, 0, 0, 0, 0, 500, 1000);
    for (int64_t left = random_between(random, 2, 7); left; left--) {
        pool.name = arena_printf(world->arena, "pool%zu", world->slices.len);
        pool.tiles = pool.shape->hosts == 4 && random_chance(random, 700) ? shapes : NULL;
        pool.scalable = !pool.spot && random_chance(random, scalability);
        bool reserved = !pool.spot && random_chance(random, variety);
        pool.reservation = NULL;
        if (pool.scalable)
            pool.reservation =
                arena_printf(world->arena, "scaled-%s-%s", pool.shape->generation, pool.shape->topology);
        else if (reserved)
            pool.reservation = arena_printf(world->arena, "booked-%s", pool.shape->generation);
        if (pool.reservation && !server_find(world, KIND_FLAVOR, NULL, pool.reservation))
            manifest_add_reservation(world, &pool);
        fleet_add_slice(world, pool);
        if (pool.shape->hosts == 1 && random_chance(random, 500))
            fleet_add_slice(world, pool);
        if (random_chance(random, variety))
            pool.shape = &RANDOM_ITEM(random, shapes);
        if (random_chance(random, variety))
            pool.zone = RANDOM_ITEM(random, zones);
        if (random_chance(random, variety))
            pool.spot = random_chance(random, 500);
    }
}

static void generate_cubes(struct world *world)
{
    struct random *random = &world->random;
    int64_t second_block = RANDOM_OF(random, 0, 300, 500);
    for (int64_t left = random_between(random, 3, 7); left; left--) {
        struct pool pool = {.name = arena_printf(world->arena, "pool%zu", world->slices.len),
                            .zone = zones[0]};
        if (world->slices.len && random_chance(random, 100)) {
            pool.shape = &cube_shapes[random_between(random, CUBE, CUBE + 1)];
        } else {
            pool.shape = &cube_shapes[CUBE];
            pool.tiles = cube_shapes;
            pool.block = random_chance(random, second_block) ? "b" : "a";
        }
        fleet_add_slice(world, pool);
    }
    world->formation_ms = RANDOM_OF(random, 0, 2, 60) * SECOND_MS;
    world->teardown_ms = RANDOM_OF(random, 0, 2, 30) * SECOND_MS;
}

/* A slice that stands for those of one shape that cubes could make. */
static const struct slice *any_formed_slice(struct world *world)
{
    struct slice *like = arena_copy(world->arena, world->slices.at[0], 1, sizeof *like);
    like->shape =
        &cube_shapes[RANDOM_OF(&world->random, 0, 1, CUBE, CUBE, CUBE + 1, CUBE + 1, CUBE + 1, CUBE + 2)];
    like->parent = like;
    return like;
}

static void generate_quota(struct world *world, struct tpu_queue *queue, const char *flavor)
{
    struct random *random = &world->random;
    int64_t units = 0;
    VEC_EACH(struct slice, slice, &world->slices)
        units += str_eq(slice->flavor, flavor) ? shape_size(slice->shape) / 4 : 0;
    LIST_EACH(struct quota, quota, queue->quotas)
        if (str_eq(quota->flavor, flavor))
            return;
    int64_t share = queue->parent || queue->object.kind == KIND_COHORT ? RANDOM_OF(random, 0, 1, 1, 2, 2, 4)
                                                                       : RANDOM_OF(random, 2, 3, 4, 6);
    struct quota quota = {flavor, 4 * ((units * share + 3) / 4), UNSET, UNSET};
    if (queue->parent && random_chance(random, 250))
        quota.borrowing_limit = 4 * random_between(random, 0, units);
    if (queue->parent && random_chance(random, 250))
        quota.lending_limit = 4 * random_between(random, 0, quota.nominal / 4);
    APPEND(world, struct quota, queue->quotas) = quota;
}

void generate_policy(struct world *world, struct tpu_queue *queue)
{
    struct random *random = &world->random;
    queue->quotas.len = 0;
    queue->weight_milli = RANDOM_OF(random, 1000, 1000, 1000, 2000, 500, 0);
    size_t first = random_index(random, world->slices.len);
    for (size_t i = 0; i < world->slices.len && !queue->unlimited; i++)
        generate_quota(world, queue,
                       ((struct slice *)world->slices.at[(first + i) % world->slices.len])->flavor);
    if (queue->object.kind == KIND_COHORT)
        return;
    queue->strategy = (enum strategy)RANDOM_OF(random, STRATEGY_BACKFILL, STRATEGY_BACKFILL,
                                               STRATEGY_STRICT_FIFO, STRATEGY_BEST_EFFORT_FIFO);
    queue->within_queue = (enum preempt_policy)RANDOM_OF(random, PREEMPT_NEVER, PREEMPT_LOWER, PREEMPT_LOWER,
                                                         PREEMPT_LOWER_OR_NEWER);
    queue->reclaim =
        (enum preempt_policy)RANDOM_OF(random, PREEMPT_NEVER, PREEMPT_LOWER, PREEMPT_ANY, PREEMPT_ANY);
    queue->borrow_policy =
        queue->reclaim != PREEMPT_NEVER && random_chance(random, 300) ? PREEMPT_LOWER : PREEMPT_NEVER;
    queue->borrow_threshold = RANDOM_OF(random, INT64_MAX, 0);
    queue->reserve_after_ms = RANDOM_OF(random, 0, 60, 300, 1800) * SECOND_MS;
    queue->min_run_ms = RANDOM_OF(random, 0, 0, 0, 120) * SECOND_MS;
    queue->hold_ms = RANDOM_OF(random, 0, 60, 900, 900) * SECOND_MS;
}

static void add_cohort(struct world *world, const char *name, const char *parent)
{
    struct tpu_queue *cohort = manifest_queue(world, KIND_COHORT, name);
    cohort->parent = parent;
    if (random_chance(&world->random, 400))
        generate_policy(world, cohort);
    server_add(world, cohort, (struct stored){0});
}

static void generate_queues(struct world *world)
{
    static const char *const parents[] = {"root", "root", NULL, "left", "left", "right"};
    static const char *const only_ml[] = {"ml"};
    struct random *random = &world->random;
    bool tree = random_chance(random, 300);
    if (tree) {
        add_cohort(world, "left", "root");
        add_cohort(world, "right", "root");
    }
    if (random_chance(random, 300))
        add_cohort(world, "root", NULL);
    for (int64_t left = random_between(random, 1, 4); left; left--) {
        struct tpu_queue *queue = manifest_queue(
            world, KIND_QUEUE, left == 1 ? "default" : arena_printf(world->arena, "q%" PRId64, left));
        queue->parent = parents[random_index(random, tree ? ARRAY_LEN(parents) : 3)];
        queue->unlimited = !queue->parent && random_chance(random, 300);
        if (random_chance(random, 50))
            APPEND(world, struct requirement, queue->namespace_selector) =
                (struct requirement){"kubernetes.io/metadata.name", OP_IN, {only_ml, 1}};
        generate_policy(world, queue);
        server_add(world, queue, (struct stored){0});
    }
}

void generate_cluster(struct world *world)
{
    for (size_t i = 0; i < ARRAY_LEN(namespaces); i++)
        if (!server_find(world, KIND_NAMESPACE, NULL, namespaces[i]))
            manifest_add_namespace(world, namespaces[i]);
    manifest_add_priority_class(world, "low", -10);
    manifest_add_priority_class(world, "high", 10);
    manifest_add_priority_class(world, "urgent", 100);
    world->options.fair_sharing = random_chance(&world->random, 250);
    (world->has_cubes ? generate_cubes : generate_fleet)(world);
    generate_queues(world);
}

static struct program generate_program(struct random *random)
{
    struct program program = {0};
    program.work_ms = random_chance(random, 150) ? NEVER_MS : random_between(random, 5, 600) * SECOND_MS;
    if (program.work_ms != NEVER_MS)
        program.report_every_ms = RANDOM_OF(random, 0, 40, 60) * SECOND_MS;
    program.checkpoint_every = RANDOM_OF(random, 0, 1, 3);
    program.start_ms = RANDOM_OF(random, 0, 1, 20) * SECOND_MS;
    program.save_ms = RANDOM_OF(random, 0, 2, 20, 100) * SECOND_MS;
    program.sigterm_code = RANDOM_OF(random, 0, 143);
    program.notice_ms = RANDOM_OF(random, 0, 500, 10 * SECOND_MS, NEVER_MS);
    if (random_chance(random, 250)) {
        program.bug =
            (enum bug)RANDOM_OF(random, BUG_CRASH, BUG_CRASH, BUG_CRASH, BUG_HANG, BUG_NEVER_STARTS);
        program.bug_attempts = RANDOM_OF(random, 1, 1, 2, 100);
        program.bug_after_ms = RANDOM_OF(random, 0, 5, 100) * SECOND_MS;
        program.bug_code = RANDOM_OF(random, 1, 42);
    }
    return program;
}

static void generate_limits(struct world *world, struct tpu_job *spec, const struct program *program)
{
    struct random *random = &world->random;
    spec->max_restarts = RANDOM_OF(random, 0, 1, 4);
    spec->start_timeout_ms = RANDOM_OF(random, 10, 30) * MINUTE_MS;
    spec->template.grace_ms = RANDOM_OF(random, 5, 30, 30, 120) * SECOND_MS;
    if (random_chance(random, 500))
        spec->max_run_ms = MIN(program->work_ms, 10 * MINUTE_MS) * RANDOM_OF(random, 1, 2, 2, 4) + MINUTE_MS;
    if (program->report_every_ms && random_chance(random, 500))
        spec->progress_timeout_ms = spec->first_progress_timeout_ms = 8 * MINUTE_MS;
    if (random_chance(random, 50))
        spec->queue_timeout_ms = 5 * MINUTE_MS;
    if (random_chance(random, 150))
        spec->ttl_ms = RANDOM_OF(random, 0, 60) * SECOND_MS;
    if (random_chance(random, 200))
        APPEND(world, int64_t, spec->fatal_codes.values) = RANDOM_OF(random, 1, 42, 137);
}

static int64_t count_equals(const struct world *world, const struct slice *like)
{
    if (like->partition)
        return MAX((int64_t)world->slices.len * cube_shapes[CUBE].hosts / like->shape->hosts / 2, 1);
    int64_t count = 0;
    VEC_EACH(struct slice, slice, &world->slices)
        count += slice->shape == like->shape && str_eq(slice->flavor, like->flavor) &&
                 slice->pool.zone == like->pool.zone;
    return count;
}

static void generate_placement(struct world *world, struct tpu_job *spec, const struct slice *like)
{
    struct random *random = &world->random;
    const struct stored *queue = any_stored(world, KIND_QUEUE);
    spec->queue = queue && random_chance(random, 900) ? queue->object->name : NULL;
    spec->priority_class = RANDOM_ITEM(random, classes);
    int64_t most_slices = RANDOM_OF(random, 1, 2, 3, 4);
    if (random_chance(random, 900))
        most_slices = MIN(most_slices, count_equals(world, like));
    spec->allow_subslice = like != like->parent;
    spec->slices =
        like->shape->hosts > 1 && !spec->allow_subslice ? random_between(random, 1, most_slices) : 1;
    if (random_chance(random, 150)) {
        struct companion head = {.name = "head", .pods = 1, .leader = random_chance(random, 600)};
        head.start_first = random_chance(random, 300);
        APPEND(world, struct companion, spec->companions) = head;
    }
    if (random_chance(random, 100))
        APPEND(world, const char *, spec->flavors) = like->flavor;
    if (random_chance(random, 100))
        APPEND(world, struct label, spec->template.node_selector) =
            (struct label){LABEL_ZONE, like->pool.zone};
}

void generate_slice_counts(struct world *world, struct tpu_job *spec)
{
    spec->slice_counts = (number_list){0};
    spec->grow_after_ms = RANDOM_OF(&world->random, 0, 60, 300, 1800) * SECOND_MS;
    for (int64_t count = 1; world->has_elastic_jobs && count < spec->slices; count++)
        if (random_chance(&world->random, 600))
            APPEND(world, int64_t, spec->slice_counts) = count;
}

static void generate_mistakes(struct world *world, struct tpu_job *spec, struct job *truth)
{
    struct random *random = &world->random;
    if (random_chance(random, 40))
        truth->veto = (enum veto)RANDOM_OF(random, VETO_JOBSET, VETO_PODS);
    truth->malformed = random_chance(random, 20);
    if (truth->malformed)
        spec->topology = "3x";
    const struct object *object = &spec->object;
    truth->namesake = server_find(world, KIND_JOBSET, object->namespace, object->name);
    /* A long namespace makes the controller choose the name. */
    if (!truth->namesake && str_eq(object->namespace, "ml") && random_chance(random, 30))
        truth->namesake = server_add(world, server_blank(world, KIND_JOBSET, object->namespace, object->name),
                                     (struct stored){0});
}

/* A gang reports no progress, and what the server would refuse is no different for it. */
static void submit_as_gang(struct world *world, struct tpu_job *spec, struct job truth)
{
    enum kind kind = KIND_JOBSET;
    bool is_server = world->has_servers && random_chance(&world->random, 500);
    if (is_server) {
        spec->slices = 1;
        spec->companions.len = 0;
        spec->priority_class = "low";
    }
    if (spec->slices == 1 && !spec->companions.len && random_chance(&world->random, 600))
        kind = truth.shape->hosts > 1 ? KIND_BATCH_JOB : KIND_POD;
    if (is_server || (kind != KIND_JOBSET && random_chance(&world->random, 400)))
        kind = (enum kind)RANDOM_OF(&world->random, KIND_LEADER_WORKER_SET, KIND_RAY_CLUSTER);
    spec->object.name = arena_printf(world->arena, "g%zu", world->gangs.len);
    VEC_EACH(struct gang, old, &world->gangs) {
        const struct object *gone = old->source->object;
        if (!server_find(world, gone->kind, spec->object.namespace, gone->name) && gone->kind == kind)
            spec->object.name = gone->name;
    }
    spec->max_restarts = kind == KIND_POD ? 0 : spec->max_restarts;
    spec->progress_timeout_ms = spec->first_progress_timeout_ms = truth.program.report_every_ms = 0;
    spec->ttl_ms = UNSET;
    if (!kind_has_groups(kind)) {
        gang_submit(world, kind, spec, truth);
        return;
    }
    spec->max_restarts = INT32_MAX;
    spec->max_run_ms = spec->queue_timeout_ms = 0;
    spec->fatal_codes.values.len = 0;
    truth.program.work_ms = NEVER_MS;
    truth.program.bug_attempts = MIN(truth.program.bug_attempts, 2);
    groups_submit(world, kind, spec, truth);
}

void generate_job(struct world *world, void *unused)
{
    (void)unused;
    const char *namespace = RANDOM_ITEM(&world->random, namespaces);
    const char *name = arena_printf(world->arena, "j%zu", world->jobs.len);
    VEC_EACH(struct job, old, &world->jobs) {
        const struct object *object = old->stored->object;
        if (!old->gang && !server_find(world, KIND_JOB, object->namespace, object->name) &&
            random_chance(&world->random, 500)) {
            namespace = object->namespace;
            name = object->name;
        }
    }
    const struct slice *like = world->has_cubes ? any_formed_slice(world) : any_slice(world);
    struct job truth = {.shape = like->shape, .program = generate_program(&world->random)};
    if (!namespace_is_open(world, namespace))
        return;
    struct tpu_job *spec = manifest_job(world, namespace, name, like->shape);
    generate_placement(world, spec, like);
    generate_limits(world, spec, &truth.program);
    if (world->has_gangs && random_chance(&world->random, 700)) {
        submit_as_gang(world, spec, truth);
        return;
    }
    if (world->has_elastic_jobs && like->shape->hosts > 1 && !spec->allow_subslice)
        spec->slices += random_between(&world->random, 0, 2);
    generate_slice_counts(world, spec);
    generate_mistakes(world, spec, &truth);
    spec->template.likeness = (uint64_t)random_between(&world->random, 0, 1);
    manifest_submit(world, spec, truth);
}
