#include "controllers.h"

#include <inttypes.h>

#include "gangs.h"
#include "namespaces.h"
#include "process.h"

enum { BATCHING_MS = SECOND_MS, RETRY_MS = 5 * SECOND_MS, STUCK_AT_MOST_MS = 20 * MINUTE_MS };

static struct ownership ownership_of(const struct run *run, const char *owner_kind,
                                     const struct stored *owner)
{
    const struct object *job = &run->spec->object;
    return (struct ownership){.job_name = job->name,
                              .job_uid = job->uid,
                              .attempt = run->attempt,
                              .owner_kind = owner_kind,
                              .jobset = owner == run->job->stored ? NULL : run->jobset->object->name,
                              .owner_name = owner->object->name,
                              .owner_uid = owner->object->uid};
}

static struct stored *add_child(struct world *world, enum kind kind, const char *name, struct run *run)
{
    struct stored *owner = kind == KIND_JOBSET ? run->job->stored : run->jobset;
    struct child *child = server_blank(world, kind, run->spec->object.namespace, name);
    child->ownership = ownership_of(run, kind == KIND_JOBSET ? "TpuSliceJob" : "JobSet", owner);
    return server_add(world, child, (struct stored){.owner = owner, .run = run});
}

static void add_pod(struct world *world, struct stored *batch_job, int64_t slice_index)
{
    if (!namespace_is_open(world, batch_job->object->namespace))
        return;
    struct run *run = batch_job->run;
    struct worker *worker = NEW(world, struct worker);
    *worker = (struct worker){
        .run = run, .batch_job = batch_job, .slice_index = slice_index, .created_ms = world->now_ms};
    worker->straggler = batch_job->gone || run->jobset->gone || run->finished;
    const char *name =
        arena_printf(world->arena, "%s-%" PRId64, batch_job->object->name, world->server.version);
    struct pod *pod = server_blank(world, KIND_POD, batch_job->object->namespace, name);
    pod->ownership = ownership_of(run, "Job", batch_job);
    pod->slice_index = slice_index;
    const struct companion *companion = companion_of(run, slice_index);
    pod->wants_chips = !companion;
    pod->ownership.leads = companion && companion->leader;
    pod->replicated_job = companion ? companion->name : run->spec->replicated_job;
    vec_push(&run->workers, worker);
    vec_push(&world->unbound, worker);
    server_add(world, pod, (struct stored){.owner = batch_job, .worker = worker});
}

static void judge_stuck_job(struct world *world, void *subject)
{
    const struct stored *batch_job = subject;
    if (batch_job->gone || batch_job->run->pods_vetoed || batch_job->run->finished)
        return;
    if (!world->leader || world->now_ms < world->leader->elected_ms + STUCK_AT_MOST_MS / 4)
        world_after(world, MINUTE_MS, judge_stuck_job, subject);
    else
        world_fail(world, PROMISE_PROGRESS, "the Job %s is left without pods", batch_job->object->key);
}

/* Its status is the same whether its pods are refused or it has inherited a namesake's expectations. */
static void leave_idle(struct world *world, struct stored *batch_job, bool is_stuck)
{
    struct child *started = server_draft(world, batch_job);
    started->idle = true;
    server_commit(world, batch_job, started);
    batch_job->run->was_stuck |= is_stuck;
    world_after(world, STUCK_AT_MOST_MS, judge_stuck_job, batch_job);
}

static void create_pods(struct world *world, void *subject)
{
    struct stored *batch_job = subject;
    struct run *run = batch_job->run;
    if (batch_job->gone)
        return;
    bool is_stuck = run->job->runs.len > 1 && random_chance(&world->random, world->rates.stuck_job);
    if (is_stuck || run->pods_vetoed) {
        leave_idle(world, batch_job, is_stuck);
        return;
    }
    for (int64_t index = 0; index < run_jobs(run); index++)
        for (int64_t i = 0;
             i < (companion_of(run, index) ? 1 : run->hosts) && run->batch_jobs[index] == batch_job; i++)
            add_pod(world, batch_job, index);
}

static void create_straggler(struct world *world, void *subject)
{
    struct stored *batch_job = subject;
    for (int64_t index = 0; index < run_jobs(batch_job->run); index++)
        if (batch_job->run->batch_jobs[index] == batch_job && !batch_job->child->idle &&
            !batch_job->run->pods_vetoed)
            add_pod(world, batch_job, index);
}

/* It also replaces a Job that someone has deleted. */
static void create_jobs(struct world *world, void *subject)
{
    struct run *run = subject;
    if (run->jobset->gone || run->jobset->child->failed ||
        !namespace_is_open(world, run->jobset->object->namespace))
        return;
    const struct object *jobset = run->jobset->object;
    if (!server_find(world, KIND_SERVICE, jobset->namespace, jobset->name))
        add_child(world, KIND_SERVICE, jobset->name, run);
    bool blocked = false;
    for (int64_t i = 0; i < run_jobs(run); i++) {
        if (is_present(run->batch_jobs[i]))
            continue;
        const struct companion *companion = companion_of(run, i);
        const char *name =
            arena_printf(world->arena, "%s-%s-%" PRId64, jobset->name,
                         companion ? companion->name : run->spec->replicated_job, companion ? 0 : i);
        bool awaits_head = i < run->slices && run->spec->companions.len &&
                           run->spec->companions.at->start_first && !run->running;
        if (awaits_head || server_find(world, KIND_BATCH_JOB, jobset->namespace, name))
            blocked = true;
        else
            run->batch_jobs[i] = add_child(world, KIND_BATCH_JOB, name, run);
    }
    if (blocked)
        world_after(world, RETRY_MS, create_jobs, run);
}

void controllers_create_jobset(struct world *world, struct run *run, const char *name)
{
    run->batch_jobs = arena_alloc(world->arena, (size_t)run_jobs(run), sizeof *run->batch_jobs);
    run->jobset = add_child(world, KIND_JOBSET, name, run);
    world_after(world, world_latency(world), create_jobs, run);
}

static bool has_failed(const struct stored *pod)
{
    return pod->pod->phase == POD_FAILED || (pod->object->deleted_ms && pod->pod->phase != POD_SUCCEEDED);
}

static bool is_active(const struct stored *batch_job)
{
    bool any_live = false;
    VEC_EACH(struct worker, worker, &batch_job->run->workers) {
        if (worker->batch_job == batch_job && has_failed(worker->pod))
            return false;
        any_live = any_live || (worker->batch_job == batch_job && is_live_pod(worker->pod));
    }
    return any_live;
}

/* A Job reports its failure only when all its pods have stopped. */
static void fail_jobset(struct world *world, void *subject)
{
    struct stored *failed_job = subject;
    struct run *run = failed_job->run;
    if (failed_job->gone || run->jobset->gone || run->jobset->child->failed)
        return;
    VEC_EACH(struct worker, worker, &run->workers)
        if (worker->batch_job == failed_job && is_live_pod(worker->pod))
            return;
    struct child *jobset = server_draft(world, run->jobset);
    jobset->failed = true;
    server_commit(world, run->jobset, jobset);
    for (int64_t i = 0; i < run_jobs(run); i++)
        if (is_present(run->batch_jobs[i]) && is_active(run->batch_jobs[i]))
            server_delete(world, run->batch_jobs[i], false);
}

/* A pod that was deleted and exited with 0 between two looks counts as a success. */
static void sync_job(struct world *world, void *subject)
{
    struct stored *batch_job = subject;
    VEC_EACH(struct worker, worker, &batch_job->run->workers)
        batch_job->failing =
            batch_job->failing || (worker->batch_job == batch_job && has_failed(worker->pod));
    if (batch_job->gone || !batch_job->failing)
        return;
    VEC_EACH(struct worker, peer, &batch_job->run->workers)
        if (peer->batch_job == batch_job && is_live_pod(peer->pod))
            server_delete(world, peer->pod, false);
    world_after(world, world_latency(world), fail_jobset, batch_job);
}

static void collect_garbage(struct world *world, void *owner)
{
    static const enum kind owned[] = {KIND_JOBSET,  KIND_BATCH_JOB,    KIND_SERVICE, KIND_POD,
                                      KIND_REQUEST, KIND_POD_TEMPLATE, KIND_JOB,     KIND_STATEFUL_SET};
    for (size_t i = 0; i < ARRAY_LEN(owned); i++)
        MAP_EACH(struct stored, stored, &world->server.objects[owned[i]])
            if (stored->owner == owner)
                server_delete(world, stored, false);
}

static void notice_batch_job(struct world *world, struct stored *batch_job, bool is_new)
{
    if (is_new)
        world_after(world, world_latency(world), create_pods, batch_job);
    if (!batch_job->gone)
        return;
    world_after(world, world_latency(world), create_jobs, batch_job->run);
    if (random_chance(&world->random, world->rates.straggler))
        world_after(world, 3 * world_latency(world), create_straggler, batch_job);
}

void controllers_notice(struct world *world, struct stored *stored, const struct object *before)
{
    enum kind kind = stored->object->kind;
    if (stored->gone && (kind == KIND_JOB || kind == KIND_JOBSET || kind == KIND_BATCH_JOB ||
                         (stored->gang && (stored->gang->owner || stored->gang->source == stored))))
        world_after(world, 5 * world_latency(world), collect_garbage, stored);
    if (!before && stored->owner && stored->owner->gone)
        world_after(world, 5 * world_latency(world), collect_garbage, stored->owner);
    if (stored->gang) {
        gang_notice(world, stored);
        return;
    }
    if (kind == KIND_BATCH_JOB && stored->run)
        notice_batch_job(world, stored, !before);
    if (stored->worker && is_present(stored->worker->batch_job) &&
        (has_failed(stored) || stored->worker->batch_job->failing))
        world_after(world, BATCHING_MS + world_latency(world), sync_job, stored->worker->batch_job);
}
