/* What machines, networks, users and administrators do during the chaos. */
#include "chaos.h"

#include <inttypes.h>

#include "../model/faults.h"
#include "../model/groups.h"
#include "../model/namespaces.h"
#include "../model/slicing.h"
#include "../model/trace.h"

static void strike_slice(struct world *world)
{
    struct slice *slice = world->slices.at[random_index(&world->random, world->slices.len)];
    bool is_of_cube = slice->partition && random_chance(&world->random, 400);
    int64_t fault = is_of_cube ? random_between(&world->random, FAULT_BROKEN_LINK, FAULT_COUNT - 1)
                               : random_between(&world->random, 0, FAULT_BROKEN_LINK - 1);
    fault_strike(world, slice, (enum fault)fault);
}

static void silence_fleet(struct world *world)
{
    VEC_EACH(struct slice, slice, &world->slices)
        fault_strike(world, slice, FAULT_LOST_HEARTBEATS);
}

static void delete_pod(struct world *world)
{
    const struct stored *pod = any_stored(world, KIND_POD);
    if (pod && pod->worker)
        fault_delete_pod(world, pod->worker, random_chance(&world->random, 500) ? "it was preempted" : NULL);
}

static void jam_pod(struct world *world)
{
    const struct stored *pod = any_stored(world, KIND_POD);
    if (pod && pod->worker)
        pod->worker->unkillable = true;
}

/* This also removes a foreign JobSet that is in a job's way. */
static void delete_jobset_or_job(struct world *world)
{
    struct stored *child =
        any_stored(world, (enum kind)RANDOM_OF(&world->random, KIND_JOBSET, KIND_BATCH_JOB));
    if (!child)
        return;
    TRACE(world, "fault: someone deletes the %s %s", kind_text(child->object->kind), child->object->key);
    if (child->gang)
        gang_note_struck(world, child);
    if (child->run) {
        child->run->struck = true;
        VEC_EACH(struct worker, worker, &child->run->workers)
            worker->struck = worker->struck || worker->batch_job == child;
    }
    server_delete(world, child, false);
}

static void delete_gke_slice(struct world *world)
{
    struct stored *slice = any_stored(world, KIND_GKE_SLICE);
    if (!slice)
        return;
    TRACE(world, "fault: someone deletes the Slice %s", slice->object->name);
    slicing_note_harm(world, slice->formed);
    server_delete(world, slice, false);
}

static void upset_watch(struct world *world)
{
    struct random *random = &world->random;
    enum kind kind = (enum kind)RANDOM_OF(random, KIND_JOB, KIND_NODE, KIND_POD, KIND_JOBSET, KIND_COUNT);
    if (kind == KIND_COUNT)
        kind = world->has_cubes ? KIND_GKE_SLICE : (enum kind)random_index(random, KIND_COUNT);
    int64_t duration_ms = random_between(random, 1, 100) * SECOND_MS;
    if (random_chance(random, 600))
        process_stall(world, kind, duration_ms);
    else
        process_interrupt(world, kind, duration_ms);
}

static void delete_job(struct world *world)
{
    struct stored *job = any_stored(world, KIND_JOB);
    if (job)
        manifest_delete(world, job->truth);
}

static void delete_namespace(struct world *world)
{
    struct stored *namespace = any_stored(world, KIND_NAMESPACE);
    if (namespace)
        namespace_delete(world, namespace);
}

static void resume_job(struct world *world, void *subject)
{
    struct job *job = subject;
    struct tpu_job *draft = server_draft(world, job->stored);
    draft->suspend = false;
    manifest_edit(world, job, draft);
}

static void move_gang(struct world *world, const struct gang *gang)
{
    const struct stored *queue = any_stored(world, KIND_QUEUE);
    if (gang->source->gone || !object_source(gang->source->object))
        return;
    void *draft;
    gang_edit_source(world, gang->source, &draft)->queue = queue ? queue->object->name : NULL;
    server_commit(world, gang->source, draft);
}

static void edit_job(struct world *world)
{
    struct stored *job = any_stored(world, KIND_JOB);
    if (!job)
        return;
    struct tpu_job *draft = server_draft(world, job);
    int64_t choice = random_between(&world->random, 0, 4);
    struct owner *owner = job->truth->gang ? job->truth->gang->owner : NULL;
    if (owner && random_chance(&world->random, 600)) {
        (owner->budget && choice <= 1 ? groups_edit_budget : groups_scale)(
            world, owner, random_between(&world->random, 0, MOST_GROUPS));
        return;
    }
    if (choice <= 1) {
        draft->suspend = true;
        world_after(world, RANDOM_OF(&world->random, 0, 1, 20, 300) * SECOND_MS, resume_job, job->truth);
    } else if (choice == 2) {
        draft->restart_request = arena_printf(world->arena, "%" PRId64, world->now_ms);
    } else if (job->truth->gang) {
        move_gang(world, job->truth->gang);
        return;
    } else if (choice == 3 && job->truth->shape->hosts > 1 && !draft->allow_subslice) {
        draft->slices = random_between(&world->random, 1, 3);
        generate_slice_counts(world, draft);
    } else {
        const struct stored *queue = any_stored(world, KIND_QUEUE);
        draft->queue = queue ? queue->object->name : NULL;
    }
    manifest_edit(world, job->truth, draft);
}

/* A namespace's policy changes without any event that the controller watches. */
static void mend_jobs(struct world *world)
{
    VEC_EACH(struct job, job, &world->jobs) {
        if (job->veto == VETO_PODS ||
            (job->veto && manifest_edit(world, job, server_draft(world, job->stored))))
            job->veto = VETO_NONE;
    }
}

static void commit_policy(struct world *world, struct stored *stored, struct tpu_queue *draft)
{
    draft->object.generation++;
    world->policy_changed_ms = world->now_ms;
    server_commit(world, stored, draft);
}

static void reopen_queue(struct world *world, void *subject)
{
    struct stored *stored = subject;
    struct tpu_queue *draft = server_draft(world, stored);
    draft->stop_policy = STOP_NONE;
    world->policy_changed_ms = world->now_ms;
    if (!stored->gone) {
        commit_policy(world, stored, draft);
    } else if (!server_find(world, KIND_QUEUE, NULL, draft->object.name)) {
        layout_clear(&quota_status_layout, &draft->status);
        server_add(world, draft, (struct stored){0});
    }
}

static void edit_queue(struct world *world)
{
    struct stored *stored = any_stored(world, KIND_QUEUE);
    if (!stored)
        return;
    struct tpu_queue *draft = server_draft(world, stored);
    draft->stop_policy =
        (enum stop_policy)RANDOM_OF(&world->random, STOP_NONE, STOP_NONE, STOP_HOLD, STOP_HOLD_AND_DRAIN);
    if (draft->stop_policy == STOP_NONE)
        generate_policy(world, draft);
    commit_policy(world, stored, draft);
    if (random_chance(&world->random, 150))
        server_remove(world, stored);
    if (draft->stop_policy != STOP_NONE || stored->gone)
        world_after(world, random_between(&world->random, 1, 300) * SECOND_MS, reopen_queue, stored);
}

static const struct {
    void (*act)(struct world *world);
    int64_t weight;
} acts[] = {
    {strike_slice, 35},
    {silence_fleet, 1},
    {delete_pod, 6},
    {jam_pod, 3},
    {delete_jobset_or_job, 4},
    {delete_gke_slice, 2},
    {upset_watch, 18},
    {process_crash, 7},
    {process_start_standby, 3},
    {delete_job, 6},
    {edit_job, 10},
    {mend_jobs, 2},
    {edit_queue, 5},
    {delete_namespace, 2},
    {fault_strike_cpu_host, 5},
};

void disturb(struct world *world, void *unused)
{
    (void)unused;
    int64_t total = 0;
    for (size_t i = 0; i < ARRAY_LEN(acts); i++)
        total += acts[i].weight;
    size_t chosen = 0;
    for (int64_t draw = random_between(&world->random, 0, total - 1); draw >= acts[chosen].weight; chosen++)
        draw -= acts[chosen].weight;
    acts[chosen].act(world);
}
