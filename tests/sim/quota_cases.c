/* quota-cases FILE [NAME]: plays each case of the file in an orderly world with plenty of hardware, or one
 * case with a trace. quota-cases.yaml describes the format. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/file.h"
#include "util/str.h"
#include "util/yaml.h"

#include "model/manifests.h"
#include "model/process.h"
#include "oracle/oracle.h"

enum { MOST_CHIPS = 4096 };

struct play {
    struct world *world;
    struct json_reader reader;
    const cJSON *script;
    struct map flavors, shapes;
};

static const char *text_at(struct play *play, const cJSON *item, const char *path)
{
    return json_read_string(&play->reader, item, path);
}

static const char *required_text(struct play *play, const cJSON *item, const char *path)
{
    const char *text = text_at(play, item, path);
    if (!text)
        json_complain(&play->reader, "%s is missing", path);
    return str_or(text, "missing");
}

static const cJSON *list_at(struct play *play, const cJSON *item, const char *path)
{
    return json_read_array(&play->reader, item, path);
}

static int choice_at(struct play *play, const cJSON *item, const char *path, const char *const names[4],
                     int fallback)
{
    const char *text = text_at(play, item, path);
    int index = text ? str_index(text, names, 4) : fallback;
    if (index < 0)
        json_complain(&play->reader, "%s: %s is not known", path, text);
    return MAX(index, 0);
}

static void read_policies(struct play *play, const cJSON *item, struct tpu_queue *queue)
{
    static const char *const strategies[4] = {"Backfill", "StrictFIFO", "BestEffortFIFO"};
    static const char *const stops[4] = {"None", "Hold", "HoldAndDrain"};
    static const char *const policies[4] = {"Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any"};
    queue->strategy = (enum strategy)choice_at(play, item, "strategy", strategies, STRATEGY_BEST_EFFORT_FIFO);
    queue->stop_policy = (enum stop_policy)choice_at(play, item, "stopPolicy", stops, STOP_NONE);
    queue->within_queue =
        (enum preempt_policy)choice_at(play, item, "preemption.withinClusterQueue", policies, PREEMPT_NEVER);
    queue->reclaim =
        (enum preempt_policy)choice_at(play, item, "preemption.reclaimWithinCohort", policies, PREEMPT_NEVER);
    queue->borrow_policy = (enum preempt_policy)choice_at(play, item, "preemption.borrowWithinCohort.policy",
                                                          policies, PREEMPT_NEVER);
    queue->borrow_threshold =
        json_read_int(&play->reader, item, "preemption.borrowWithinCohort.maxPriorityThreshold", INT64_MAX);
}

static void note_flavor(struct play *play, const char *flavor)
{
    if (!map_get(&play->flavors, flavor))
        manifest_add_reservation(play->world, &(struct pool){.reservation = flavor});
    map_put(&play->flavors, flavor, (void *)flavor);
}

static struct tpu_queue *read_queue(struct play *play, const cJSON *item, enum kind kind)
{
    struct json_reader *reader = &play->reader;
    struct tpu_queue *queue = manifest_queue(play->world, kind, required_text(play, item, "name"));
    queue->parent = text_at(play, item, kind == KIND_QUEUE ? "cohort" : "parent");
    queue->weight_milli = (int64_t)(json_read_number(reader, item, "weight", 1) * 1000);
    const cJSON *entry, *quotas = list_at(play, item, "quotas");
    cJSON_ArrayForEach(entry, quotas) {
        struct quota quota = {required_text(play, entry, "flavor"),
                              json_read_int(reader, entry, "nominal", 0),
                              json_read_int(reader, entry, "borrowingLimit", UNSET),
                              json_read_int(reader, entry, "lendingLimit", UNSET)};
        note_flavor(play, quota.flavor);
        APPEND(play->world, struct quota, queue->quotas) = quota;
    }
    if (kind == KIND_QUEUE)
        read_policies(play, item, queue);
    return queue;
}

static void add_queues(struct play *play, const char *path, enum kind kind)
{
    const cJSON *item, *list = list_at(play, play->script, path);
    cJSON_ArrayForEach(item, list)
        server_add(play->world, read_queue(play, item, kind), (struct stored){0});
}

/* One host with all of the job's chips, so that any number can be asked for. */
static const struct shape *shape_for(struct play *play, const cJSON *item)
{
    int64_t chips = json_read_int(&play->reader, item, "chips", 0);
    if (chips < 1 || chips > MOST_CHIPS) {
        json_complain(&play->reader, "chips must be between 1 and %d", MOST_CHIPS);
        chips = 1;
    }
    const char *topology = arena_printf(play->world->arena, "1x%" PRId64, chips);
    struct shape *shape = map_get(&play->shapes, topology);
    if (!shape) {
        shape = NEW(play->world, struct shape);
        *shape = (struct shape){"v5e", "tpu-v5-lite-podslice", topology, 1, chips};
        map_put(&play->shapes, topology, shape);
    }
    return shape;
}

/* Each job brings a slice of every flavor, so that only quota can be short. */
static struct tpu_job *submit(struct play *play, const cJSON *item)
{
    struct world *world = play->world;
    const struct shape *shape = shape_for(play, item);
    MAP_EACH(const char, flavor, &play->flavors)
        fleet_add_slice(world,
                        (struct pool){.name = "pool", .zone = "zone", .shape = shape, .reservation = flavor});
    int64_t priority = json_read_int(&play->reader, item, "priority", 0);
    struct tpu_job *spec = manifest_job(world, "ml", required_text(play, item, "name"), shape);
    spec->queue = required_text(play, item, "queue");
    spec->priority_class = arena_printf(world->arena, "p%" PRId64, priority);
    if (!server_find(world, KIND_PRIORITY_CLASS, NULL, spec->priority_class))
        manifest_add_priority_class(world, spec->priority_class, priority);
    if (server_find(world, KIND_JOB, "ml", spec->object.name))
        json_complain(&play->reader, "two jobs are called %s", spec->object.name);
    if (json_get(item, "flavor"))
        APPEND(world, const char *, spec->flavors) = text_at(play, item, "flavor");
    manifest_submit(world, spec,
                    (struct job){.shape = shape, .program = {.work_ms = NEVER_MS, .save_ms = SECOND_MS}});
    world_run_until(world, world->now_ms + MINUTE_MS);
    return spec;
}

static void replace_spec(struct world *world, struct stored *stored, void *draft)
{
    ((struct object *)draft)->generation++;
    server_commit(world, stored, draft);
}

/* Running jobs are admitted one by one, each to its flavor, by queues that for the moment have no limits. */
static void load_running(struct play *play)
{
    struct world *world = play->world;
    struct vec real_queues = {0};
    MAP_EACH(struct stored, stored, &world->server.objects[KIND_QUEUE]) {
        vec_push(&real_queues, server_draft(world, stored));
        struct tpu_queue *open = server_draft(world, stored);
        *open = (struct tpu_queue){.object = open->object, .status = open->status, .unlimited = true};
        replace_spec(world, stored, open);
    }
    process_elect(world, NULL);
    const cJSON *item, *running = list_at(play, play->script, "running");
    cJSON_ArrayForEach(item, running) {
        note_flavor(play, required_text(play, item, "flavor"));
        const char *name = submit(play, item)->object.name;
        if (server_find(world, KIND_JOB, "ml", name)->job->status->phase != PHASE_RUNNING)
            json_complain(&play->reader, "%s could not be started", name);
    }
    process_stop(world);
    VEC_EACH(struct tpu_queue, queue, &real_queues)
        replace_spec(world, server_find(world, KIND_QUEUE, NULL, queue->object.name), queue);
    VEC_EACH(struct job, job, &world->jobs) {
        struct tpu_job *spec = server_draft(world, job->stored);
        spec->flavors.len = 0;
        replace_spec(world, job->stored, spec);
    }
    vec_fini(&real_queues);
}

static bool is_listed(struct play *play, const char *path, const char *name)
{
    const cJSON *item, *list = list_at(play, play->script, path);
    cJSON_ArrayForEach(item, list)
        if (str_eq(cJSON_GetStringValue(item), name))
            return true;
    return false;
}

static const char *delivery_text(struct world *world, bool preempted, const char *flavor)
{
    return arena_printf(world->arena, "%s%s%s", preempted ? "is preempted and " : "",
                        flavor ? "runs in " : "waits", str_or(flavor, ""));
}

/* `given` is its entry under `running`, if it has one. */
static void judge_job(struct play *play, const struct job *job, const cJSON *given)
{
    const struct record *record = job->stored->job->status;
    const char *name = job->stored->object->name;
    bool evicted = is_listed(play, "expect.preempted", name);
    const char *flavor = cJSON_GetStringValue(json_get(json_at(play->script, "expect.admitted"), name));
    if (given && !evicted)
        flavor = text_at(play, given, "flavor");
    if (!given && !flavor && !is_listed(play, "expect.waiting", name))
        json_complain(&play->reader, "expect does not name %s", name);
    const char *wanted = delivery_text(play->world, evicted, flavor);
    const char *delivery = delivery_text(play->world, given && record->history.at[0].cause,
                                         record->phase == PHASE_RUNNING ? record->flavor : NULL);
    if (!str_eq(delivery, wanted))
        world_fail(play->world, "the outcome", "%s %s, but the case says that it %s", name, delivery, wanted);
}

static void play_script(struct play *play)
{
    struct world *world = play->world;
    world->options.fair_sharing = json_read_bool(&play->reader, play->script, "fairSharing");
    manifest_add_namespace(world, "ml");
    add_queues(play, "cohorts", KIND_COHORT);
    add_queues(play, "queues", KIND_QUEUE);
    load_running(play);
    const cJSON *item, *pending = list_at(play, play->script, "pending");
    cJSON_ArrayForEach(item, pending)
        submit(play, item);
    if (play->reader.error)
        return;
    oracle_attach(world);
    process_elect(world, NULL);
    oracle_settle(world);
    VEC_EACH(struct job, job, &world->jobs)
        judge_job(play, job, cJSON_GetArrayItem(list_at(play, play->script, "running"), (int)job_index));
}

static bool passes(const cJSON *script, bool tracing)
{
    struct world *world = world_new(1);
    struct play play = {.world = world, .reader = {.arena = world->arena}, .script = script};
    const char *name = required_text(&play, script, "name");
    world->tracing = tracing;
    play_script(&play);
    if (play.reader.error)
        printf("%s cannot be played: %s\n", name, play.reader.error);
    else if (world->broken)
        printf("%s broke \"%s\": %s\n", name, world->broken, world->failure);
    bool passed = !play.reader.error && !world->broken;
    map_fini(&play.flavors);
    map_fini(&play.shapes);
    world_free(world);
    return passed;
}

static cJSON *read_documents(const char *path)
{
    struct buf text = {0};
    char *error = NULL;
    int status = file_read(path, YAML_MAX_BYTES, &text);
    cJSON *documents = status ? NULL : yaml_to_json(buf_text(&text), text.len, &error);
    if (!documents)
        fprintf(stderr, "quota-cases: %s: %s\n", path, status ? strerror(-status) : error);
    free(error);
    buf_fini(&text);
    return documents;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fputs("usage: quota-cases FILE [NAME]\n", stderr);
        return 2;
    }
    const char *only = argv[2];
    cJSON *documents = read_documents(argv[1]);
    int passed = 0, failed = 0;
    const cJSON *document, *script;
    cJSON_ArrayForEach(document, documents)
        cJSON_ArrayForEach(script, document)
            if (!only || str_eq(json_text_at(script, "name"), only))
                *(passes(script, only != NULL) ? &passed : &failed) += 1;
    cJSON_Delete(documents);
    printf("%d passed, %d failed\n", passed, failed);
    return passed && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
