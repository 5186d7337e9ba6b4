#include "mock_core.h"

#include <inttypes.h>

#include "core/ledger/tree.h"
#include "core/types/keys.h"
#include "unit.h"

struct core *core;
static int64_t now_ms, due_ms, version;

void mock_core_start(void)
{
    now_ms = INT64_C(1800000000000);
    core = core_new(&(struct core_options){0});
    core_lead(core);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        core_observe(core, &(struct fact){FACT_LISTING, .kind = kind});
        core_observe(core, &(struct fact){FACT_LISTED, kind, .version = "0"});
    }
    mock_core_step(0, WRITE_STATUS);
}

void mock_core_stop(void)
{
    core_free(core);
}

void *mock_object(enum kind kind, const char *namespace, const char *name)
{
    struct object *object = object_new(arena_with_room(object_size(kind)), kind, namespace, name, NULL, NULL);
    object->uid = object->key;
    object->version = arena_printf(object->arena, "%" PRId64, ++version);
    object->generation = 1;
    object->created_ms = now_ms;
    return object;
}

void mock_observe(void *object)
{
    core_observe(core, &(struct fact){FACT_SEEN, ((struct object *)object)->kind, .object = object});
}

void mock_remove(enum kind kind, const char *name)
{
    core_observe(core, &(struct fact){FACT_GONE, kind, .object = mock_object(kind, NULL, name)});
}

void mock_queue(enum kind kind, const char *name, const char *parent, int64_t chips)
{
    if (kind == KIND_QUEUE && !cache_entry(&core->cache, KIND_NAMESPACE, name))
        mock_observe(mock_object(KIND_NAMESPACE, NULL, name));
    struct tpu_queue *queue = mock_object(kind, NULL, name);
    queue->object.generation = version;
    queue->parent = parent;
    queue->weight_milli = 1000;
    queue->reserve_after_ms = HOUR_MS;
    *(struct quota *)LIST_GROW(queue->object.arena, queue->quotas) =
        (struct quota){"v5e", chips, UNSET, UNSET};
    layout_clear(&quota_status_layout, &queue->status);
    mock_observe(queue);
}

void mock_pool(const char *pool)
{
    for (int i = 0; i < 4; i++) {
        struct node *node = mock_object(KIND_NODE, NULL, arena_printf(unit_arena, "%s-%d", pool, i));
        const struct label labels[] = {{LABEL_ACCELERATOR, "tpu-v5-lite-podslice"},
                                       {LABEL_TOPOLOGY, "4x4"},
                                       {LABEL_CHIP_COUNT, "4"},
                                       {LABEL_POOL, pool},
                                       {LABEL_SUBSLICE_PREFIX "2x4-id", i < 2 ? "left" : "right"}};
        node->labels.at = arena_copy(node->object.arena, labels, 1, sizeof labels);
        node->labels.len = ARRAY_LEN(labels);
        node->managed.state = "free";
        node->ready = true;
        node->chips = node->chip_capacity = 4;
        mock_observe(node);
    }
}

struct tpu_job *mock_job(const char *queue, const char *name)
{
    struct tpu_job *job = mock_object(KIND_JOB, queue, name);
    job->accelerator = "v5e";
    job->topology = "4x4";
    job->queue = queue;
    job->slices = 1;
    job->replicated_job = "slice";
    job->ttl_ms = UNSET;
    job->template = (struct template){.text = "{}", .chips = 4};
    return job;
}

/* The specs of these tests point only to text that outlives them. */
static struct tpu_job *with_status(const struct write *write)
{
    const struct job *job = cache_entry_named(&core->cache, KIND_JOB, write->namespace, write->name);
    struct tpu_job *stored = mock_object(KIND_JOB, write->namespace, write->name);
    struct object object = stored->object;
    object.created_ms = job->spec->object.created_ms;
    *stored = *job->spec;
    stored->object = object;
    stored->status = layout_clone(&record_layout, write->status, object.arena);
    return stored;
}

size_t mock_core_step(int64_t delay_ms, enum write_type type)
{
    struct reply {
        uint64_t id;
        struct outcome outcome;
    };
    struct vec replies = {0};
    size_t count = 0;
    due_ms = core_step(core, now_ms += delay_ms);
    for (struct write write; core_next_write(core, &write);) {
        if (write.type == WRITE_NODE_LABELS)
            continue;
        bool is_record = write.type == WRITE_STATUS && write.kind == KIND_JOB;
        bool is_served = is_record || write.type == WRITE_DRY_RUN || write.type == WRITE_EVENT;
        struct reply reply = {write.id,
                              {.result = is_served ? RESULT_APPLIED : RESULT_REFUSED,
                               .object = is_record ? &with_status(&write)->object : NULL}};
        vec_push_in(unit_arena, &replies, arena_copy(unit_arena, &reply, 1, sizeof reply));
        count += write.type == type && is_served;
    }
    VEC_EACH(struct reply, reply, &replies)
        core_write_done(core, reply->id, &reply->outcome);
    due_ms = replies.len ? now_ms : due_ms;
    return count;
}

size_t mock_core_run(int64_t duration_ms, enum write_type type)
{
    int64_t until_ms = now_ms + duration_ms;
    size_t count = mock_core_step(0, type);
    while (due_ms <= until_ms)
        count += mock_core_step(MAX(due_ms - now_ms, 0), type);
    now_ms = until_ms;
    return count;
}

struct job *mock_find_job(const char *key)
{
    return must(cache_entry(&core->cache, KIND_JOB, key));
}

struct account *mock_account(enum kind kind, const char *name)
{
    return quota_account(must(tree_node(&core->ledger, kind, name)), "v5e");
}
