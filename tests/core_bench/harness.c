#include "harness.h"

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

static void tell(struct harness *harness, enum fact_type type, const struct object *object)
{
    if (!harness->core)
        return;
    struct object *copy = clone_object(object);
    vec_push(&harness->facts,
             arena_copy(copy->arena, &(struct fact){type, copy->kind, copy, NULL}, 1, sizeof(struct fact)));
}

static void tell_facts(struct harness *harness)
{
    double began_ms = processor_ms();
    VEC_EACH(struct fact, listed, &harness->facts) {
        struct fact fact = *listed;
        core_observe(harness->core, &fact);
        harness->due_ms = harness->now_ms;
    }
    harness->facts.len = 0;
    harness->unstepped_ms += processor_ms() - began_ms;
}

void *harness_blank(struct harness *harness, enum kind kind, const char *namespace, const char *name)
{
    struct object *object = object_new(arena_with_room(object_size(kind)), kind, namespace, name, NULL, NULL);
    object->uid = arena_printf(object->arena, "00000000-0000-4000-8000-%012" PRIx64, ++harness->version);
    object->generation = 1;
    object->created_ms = whole_seconds(harness->now_ms);
    return object;
}

void *harness_draft(const struct harness *harness, enum kind kind, const char *key)
{
    return clone_object(must(map_get(&harness->objects[kind], key)));
}

void harness_put(struct harness *harness, void *draft)
{
    struct object *object = draft, *old = map_get(&harness->objects[object->kind], object->key);
    object->version = arena_printf(object->arena, "%" PRId64, ++harness->version);
    map_put(&harness->objects[object->kind], object->key, object);
    object_free(old);
    tell(harness, FACT_SEEN, object);
}

void harness_remove(struct harness *harness, enum kind kind, const char *key)
{
    struct object *object = map_remove(&harness->objects[kind], key);
    if (!object)
        return;
    object->version = arena_printf(object->arena, "%" PRId64, ++harness->version);
    tell(harness, FACT_GONE, object);
    object_free(object);
}

static void count_status(struct harness *harness, const struct record *old, const struct record *new)
{
    const struct condition *before = condition_find(old->conditions, "Admitted"),
                           *after = condition_find(new->conditions, "Admitted");
    if (old->phase != PHASE_QUEUED || new->phase != PHASE_QUEUED || !before || !after)
        return;
    if (str_eq(before->reason, after->reason)) {
        harness->details++;
        return;
    }
    harness->new_reasons++;
    harness->reason_ms = harness->now_ms;
    harness->details_before = harness->details;
}

static void set_status(struct harness *harness, const struct write *write, const char *key)
{
    struct object *object = harness_draft(harness, write->kind, key);
    if (write->kind == KIND_JOB)
        count_status(harness, ((const struct tpu_job *)object)->status, write->status);
    clone_status_into(object->arena, object, write->status);
    harness_put(harness, clone_object(object));
    object_free(object);
}

static void start_workers(struct harness *harness, const struct child *jobset, const struct tpu_job *job,
                          int64_t hosts)
{
    LIST_EACH(struct holding, holding, job->status->slices) {
        for (int64_t i = 0; i < hosts; i++) {
            const char *host = arena_printf(harness->arena, "%s-%" PRId64, holding->name, i);
            struct pod *pod = harness_blank(harness, KIND_POD, job->object.namespace, host);
            pod->ownership = jobset->ownership;
            pod->node = host;
            pod->phase = POD_RUNNING;
            pod->wants_chips = pod->ready = true;
            harness_put(harness, clone_object(&pod->object));
            object_free(&pod->object);
        }
    }
}

static void create_jobset(struct harness *harness, const struct write *write, const struct launch *launch)
{
    const struct tpu_job *job = map_get(&harness->objects[KIND_JOB], launch->job->object.key);
    struct child *jobset = harness_blank(harness, KIND_JOBSET, write->namespace, write->name);
    jobset->ownership = (struct ownership){job->object.name,
                                           job->object.uid,
                                           launch->attempt,
                                           .owner_kind = "TpuSliceJob",
                                           .owner_name = job->object.name,
                                           .owner_uid = job->object.uid};
    harness_put(harness, clone_object(&jobset->object));
    start_workers(harness, jobset, job, launch->hosts);
    object_free(&jobset->object);
}

static void apply(struct harness *harness, const struct write *write, const char *key)
{
    if (write->type == WRITE_STATUS) {
        set_status(harness, write, key);
    } else if (write->type == WRITE_FINALIZER) {
        struct tpu_job *job = harness_draft(harness, KIND_JOB, key);
        job->has_finalizer = write->add_finalizer;
        harness_put(harness, job);
    } else if (write->type == WRITE_NODE_LABELS) {
        struct node *node = harness_draft(harness, KIND_NODE, key);
        node->managed = clone_managed_labels(node->object.arena, write->managed);
        node->no_scale_down = write->managed.guard != GUARD_NONE;
        harness_put(harness, node);
    } else if (write->type == WRITE_CREATE_JOBSET) {
        create_jobset(harness, write, write->launch);
        harness->steps_to_jobset = harness->steps_to_jobset ? harness->steps_to_jobset : harness->steps;
    } else if (write->type == WRITE_CREATE_SLICE) {
        harness_put(harness, harness_blank(harness, KIND_SLICE, NULL, write->name));
    } else if (write->type == WRITE_CREATE_GKE_SLICE) {
        struct gke_slice *slice = harness_blank(harness, KIND_GKE_SLICE, NULL, write->name);
        struct object identity = slice->object;
        *slice = *write->gke_slice;
        slice->object = identity;
        clone_gke_slice(identity.arena, slice);
        harness_put(harness, slice);
    } else if (write->type == WRITE_DELETE) {
        harness_remove(harness, write->kind, key);
    }
}

/* The core hears of nothing until all are served, because a fact would end what the writes borrow. */
static bool serve_writes(struct harness *harness)
{
    struct arena *arena = arena_new();
    struct core *core = harness->core;
    struct vec ids = {0};

    for (struct write write; core_next_write(core, &write); harness->writes++) {
        apply(harness, &write,
              write.namespace ? arena_printf(arena, "%s/%s", write.namespace, write.name) : write.name);
        vec_push_in(arena, &ids, arena_copy(arena, &write.id, 1, sizeof write.id));
    }
    tell_facts(harness);
    VEC_EACH(uint64_t, id, &ids)
        core_write_done(core, *id, &(struct outcome){.result = RESULT_APPLIED});
    arena_free(arena);
    return ids.len > 0;
}

static void step(struct harness *harness)
{
    double began_ms = processor_ms();
    harness->due_ms = core_step(harness->core, harness->now_ms);
    if (harness->steps == harness->steps_cap) {
        harness->steps_cap = MAX(2 * harness->steps_cap, 64);
        harness->steps_ms = xreallocarray(harness->steps_ms, harness->steps_cap, sizeof *harness->steps_ms);
    }
    harness->steps_ms[harness->steps++] = processor_ms() - began_ms + harness->unstepped_ms;
    harness->unstepped_ms = 0;
}

void harness_run(struct harness *harness, int64_t duration_ms)
{
    int64_t until_ms = harness->now_ms + duration_ms;
    for (tell_facts(harness); harness->due_ms <= until_ms;) {
        harness->now_ms = MAX(harness->now_ms, harness->due_ms);
        step(harness);
        if (serve_writes(harness))
            harness->due_ms = harness->now_ms;
    }
    harness->now_ms = until_ms;
}

void harness_lap(struct harness *harness)
{
    harness->steps = harness->steps_to_jobset = 0;
    harness->new_reasons = harness->details = harness->details_before = 0;
    harness->unstepped_ms = 0;
}

void harness_elect(struct harness *harness, const struct core_options *options)
{
    tell_facts(harness);
    core_free(harness->core);
    harness->core = core_new(options);
    core_lead(harness->core);
    const char *version = arena_printf(harness->arena, "%" PRId64, harness->version);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        core_observe(harness->core, &(struct fact){FACT_LISTING, .kind = kind});
        MAP_EACH(struct object, object, &harness->objects[kind])
            core_observe(harness->core, &(struct fact){FACT_SEEN, kind, .object = clone_object(object)});
        core_observe(harness->core, &(struct fact){FACT_LISTED, kind, .version = version});
    }
    harness->due_ms = harness->now_ms;
}

void harness_fini(struct harness *harness)
{
    tell_facts(harness);
    core_free(harness->core);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        MAP_EACH(struct object, object, &harness->objects[kind])
            object_free(object);
        map_fini(&harness->objects[kind]);
    }
    vec_fini(&harness->facts);
    free(harness->steps_ms);
    arena_free(harness->arena);
}
