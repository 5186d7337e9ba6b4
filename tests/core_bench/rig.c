#include "rig.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/str.h"
#include "util/timefmt.h"

#include "../sim/model/clone.h"

static double processor_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void tell(struct rig *rig, enum fact_type type, const struct object *object)
{
    if (!rig->core)
        return;
    struct object *copy = clone_object(object);
    vec_push(&rig->news,
             arena_copy(copy->arena, &(struct fact){type, copy->kind, copy, NULL}, 1, sizeof(struct fact)));
}

static void tell_news(struct rig *rig)
{
    double began_ms = processor_ms();
    VEC_EACH(struct fact, news, &rig->news) {
        struct fact fact = *news;
        core_observe(rig->core, &fact);
        rig->due_ms = rig->now_ms;
    }
    rig->news.len = 0;
    rig->unstepped_ms += processor_ms() - began_ms;
}

void *rig_blank(struct rig *rig, enum kind kind, const char *namespace, const char *name)
{
    struct object *object = object_new(kind, namespace, name, NULL, NULL);
    object->uid = arena_printf(object->arena, "00000000-0000-4000-8000-%012" PRIx64, ++rig->version);
    object->generation = 1;
    object->created_ms = whole_seconds(rig->now_ms);
    return object;
}

void *rig_draft(const struct rig *rig, enum kind kind, const char *key)
{
    return clone_object(must(map_get(&rig->objects[kind], key)));
}

void rig_put(struct rig *rig, void *draft)
{
    struct object *object = draft, *old = map_get(&rig->objects[object->kind], object->key);
    object->version = arena_printf(object->arena, "%" PRId64, ++rig->version);
    map_put(&rig->objects[object->kind], object->key, object);
    object_free(old);
    tell(rig, FACT_SEEN, object);
}

void rig_remove(struct rig *rig, enum kind kind, const char *key)
{
    struct object *object = map_remove(&rig->objects[kind], key);
    if (!object)
        return;
    object->version = arena_printf(object->arena, "%" PRId64, ++rig->version);
    tell(rig, FACT_GONE, object);
    object_free(object);
}

static void set_status(struct rig *rig, const struct write *write, const char *key)
{
    static const size_t offsets[KIND_COUNT] = {
        [KIND_JOB] = offsetof(struct tpu_job, status),
        [KIND_QUEUE] = offsetof(struct tpu_queue, status),
        [KIND_COHORT] = offsetof(struct tpu_queue, status),
        [KIND_SLICE] = offsetof(struct tpu_slice, status),
        [KIND_FLAVOR] = offsetof(struct tpu_flavor, status),
    };
    struct object *object = rig_draft(rig, write->kind, key);
    memcpy((char *)object + offsets[write->kind], write->status, write->layout->size);
    rig_put(rig, clone_object(object));
    object_free(object);
}

static void start_workers(struct rig *rig, const struct child *jobset, const struct tpu_job *job,
                          int64_t hosts)
{
    LIST_EACH(struct holding, holding, job->status.slices) {
        for (int64_t i = 0; i < hosts; i++) {
            const char *host = arena_printf(rig->arena, "%s-%" PRId64, holding->name, i);
            struct pod *pod = rig_blank(rig, KIND_POD, job->object.namespace, host);
            pod->ownership = jobset->ownership;
            pod->node = host;
            pod->phase = POD_RUNNING;
            pod->wants_chips = pod->ready = true;
            rig_put(rig, clone_object(&pod->object));
            object_free(&pod->object);
        }
    }
}

static void create_jobset(struct rig *rig, const struct write *write, const struct launch *launch)
{
    const struct tpu_job *job = map_get(&rig->objects[KIND_JOB], launch->job->object.key);
    struct child *jobset = rig_blank(rig, KIND_JOBSET, write->namespace, write->name);
    jobset->ownership = (struct ownership){job->object.name,
                                           job->object.uid,
                                           launch->attempt,
                                           .owner_kind = "TpuSliceJob",
                                           .owner_name = job->object.name,
                                           .owner_uid = job->object.uid};
    rig_put(rig, clone_object(&jobset->object));
    start_workers(rig, jobset, job, launch->hosts);
    object_free(&jobset->object);
}

static void apply(struct rig *rig, const struct write *write, const char *key)
{
    if (write->type == WRITE_STATUS) {
        set_status(rig, write, key);
    } else if (write->type == WRITE_FINALIZER) {
        struct tpu_job *job = rig_draft(rig, KIND_JOB, key);
        job->has_finalizer = write->add_finalizer;
        rig_put(rig, job);
    } else if (write->type == WRITE_NODE_LABELS) {
        struct node *node = rig_draft(rig, KIND_NODE, key);
        node->managed = clone_managed_labels(node->object.arena, write->managed);
        node->no_scale_down = write->managed.guard != GUARD_NONE;
        rig_put(rig, node);
    } else if (write->type == WRITE_CREATE_JOBSET) {
        create_jobset(rig, write, write->launch);
    } else if (write->type == WRITE_CREATE_SLICE) {
        rig_put(rig, rig_blank(rig, KIND_SLICE, NULL, write->name));
    } else if (write->type == WRITE_DELETE) {
        rig_remove(rig, write->kind, key);
    }
}

/* The core hears of nothing until all are served, because news would end what the writes borrow. */
static bool serve_writes(struct rig *rig)
{
    struct arena *arena = arena_new();
    struct core *core = rig->core;
    struct vec ids = {0};

    for (struct write write; core_next_write(core, &write); rig->writes++) {
        apply(rig, &write,
              write.namespace ? arena_printf(arena, "%s/%s", write.namespace, write.name) : write.name);
        vec_push_in(arena, &ids, arena_copy(arena, &write.id, 1, sizeof write.id));
    }
    tell_news(rig);
    VEC_EACH(uint64_t, id, &ids)
        core_write_done(core, *id, &(struct outcome){.result = RESULT_APPLIED});
    arena_free(arena);
    return ids.len > 0;
}

static void step(struct rig *rig)
{
    double began_ms = processor_ms();
    rig->due_ms = core_step(rig->core, rig->now_ms);
    if (rig->steps == rig->steps_cap) {
        rig->steps_cap = MAX(2 * rig->steps_cap, 64);
        rig->steps_ms = xreallocarray(rig->steps_ms, rig->steps_cap, sizeof *rig->steps_ms);
    }
    rig->steps_ms[rig->steps++] = processor_ms() - began_ms + rig->unstepped_ms;
    rig->unstepped_ms = 0;
}

void rig_run(struct rig *rig, int64_t duration_ms)
{
    int64_t until_ms = rig->now_ms + duration_ms;
    for (tell_news(rig); rig->due_ms <= until_ms;) {
        rig->now_ms = MAX(rig->now_ms, rig->due_ms);
        step(rig);
        if (serve_writes(rig))
            rig->due_ms = rig->now_ms;
    }
    rig->now_ms = until_ms;
}

void rig_lap(struct rig *rig)
{
    rig->steps = 0;
    rig->unstepped_ms = 0;
}

void rig_elect(struct rig *rig, const struct core_options *options)
{
    tell_news(rig);
    core_free(rig->core);
    rig->core = core_new(options);
    core_lead(rig->core);
    const char *version = arena_printf(rig->arena, "%" PRId64, rig->version);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        core_observe(rig->core, &(struct fact){FACT_LISTING, .kind = kind});
        MAP_EACH(struct object, object, &rig->objects[kind])
            core_observe(rig->core, &(struct fact){FACT_SEEN, kind, .object = clone_object(object)});
        core_observe(rig->core, &(struct fact){FACT_LISTED, kind, .version = version});
    }
    rig->due_ms = rig->now_ms;
}

void rig_fini(struct rig *rig)
{
    tell_news(rig);
    core_free(rig->core);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        MAP_EACH(struct object, object, &rig->objects[kind])
            object_free(object);
        map_fini(&rig->objects[kind]);
    }
    vec_fini(&rig->news);
    free(rig->steps_ms);
    arena_free(rig->arena);
}
