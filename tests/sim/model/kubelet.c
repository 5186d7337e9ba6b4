#include "kubelet.h"

#include "trace.h"

enum { SIGKILL_CODE = 137, UNKILLABLE_MS = 10 * MINUTE_MS };

void kubelet_exit(struct world *world, struct worker *worker, int64_t code)
{
    if (worker->state != WORKER_RUNNING)
        return;
    TRACE(world, "truth: %s exits with %d", worker->pod->object->key, (int)code);
    worker->state = WORKER_EXITED;
    worker->exit_code = code;
    worker->exited_ms = world->now_ms;
    workload_exited(world, worker);
    kubelet_notice(world, worker);
}

void kubelet_kill(struct world *world, struct worker *worker)
{
    if (worker->state == WORKER_WAITING)
        worker->state = WORKER_EXITED;
    kubelet_exit(world, worker, SIGKILL_CODE);
    kubelet_notice(world, worker);
}

static void exit_on_sigterm(struct world *world, void *subject)
{
    struct worker *worker = subject;
    kubelet_exit(world, worker, worker->run->job->program.sigterm_code);
}

static void exit_on_sigkill(struct world *world, void *subject)
{
    kubelet_exit(world, subject, SIGKILL_CODE);
}

void kubelet_stop(struct world *world, struct worker *worker, int64_t grace_ms)
{
    int64_t save_ms = worker->run->job->program.save_ms;
    worker->stopping = true;
    if (worker->unkillable)
        worker->host->slice->jammed_ms = world->now_ms + UNKILLABLE_MS;
    else if (worker->pod->object->deleted_ms && worker->pod->object->deleted_ms < world->now_ms - grace_ms)
        worker->host->slice->jammed_ms = MAX(worker->host->slice->jammed_ms, world->now_ms + grace_ms);
    if (worker->state == WORKER_WAITING)
        kubelet_kill(world, worker);
    else if (worker->unkillable)
        world_after(world, UNKILLABLE_MS, exit_on_sigkill, worker);
    else
        world_after(world, MIN(save_ms, grace_ms), save_ms < grace_ms ? exit_on_sigterm : exit_on_sigkill,
                    worker);
}

static void start(struct world *world, void *subject)
{
    struct worker *worker = subject;
    worker->starting = false;
    if (worker->state != WORKER_WAITING || worker->host->state != HOST_UP || !is_live_pod(worker->pod))
        return;
    if (worker->run->bug == BUG_NEVER_STARTS) {
        worker->run->own_fault = true;
        return;
    }
    worker->state = WORKER_RUNNING;
    workload_started(world, worker);
    kubelet_notice(world, worker);
}

static void publish(struct world *world, struct worker *worker)
{
    enum pod_phase phase = worker->state == WORKER_RUNNING           ? POD_RUNNING
                           : worker->exited_ms && !worker->exit_code ? POD_SUCCEEDED
                                                                     : POD_FAILED;
    bool ready = phase == POD_RUNNING;
    if (phase == worker->pod->pod->phase && ready == worker->pod->pod->ready)
        return;
    struct pod *pod = server_draft(world, worker->pod);
    pod->phase = phase;
    pod->ready = ready;
    pod->obstacle = NULL;
    pod->abandoned_ms = 0;
    pod->finished_ms = whole_seconds(worker->exited_ms);
    if (worker->exit_code)
        APPEND(world, struct failure, pod->failures) =
            (struct failure){"train", "it failed", worker->exit_code, .finished_ms = pod->finished_ms};
    server_commit(world, worker->pod, pod);
}

static void sync_pod(struct world *world, void *subject)
{
    struct worker *worker = subject;
    struct stored *stored = worker->pod;
    worker->syncing = false;
    if (stored->gone && worker->state == WORKER_EXITED)
        vec_remove(&worker->host->workers, worker);
    if (worker->host->state != HOST_UP)
        return;
    if (stored->object->deleted_ms && !worker->stopping && worker->state != WORKER_EXITED)
        kubelet_stop(world, worker, stored->pod->grace_ms);
    if (worker->state == WORKER_WAITING && !worker->starting) {
        worker->starting = true;
        world_after(world, worker->run->job->program.start_ms, start, worker);
    }
    if (worker->state != WORKER_WAITING && is_live_pod(stored))
        publish(world, worker);
    else if (worker->state == WORKER_EXITED && stored->object->deleted_ms)
        server_delete(world, stored, true);
}

void kubelet_notice(struct world *world, struct worker *worker)
{
    if (!worker->host || worker->syncing)
        return;
    worker->syncing = true;
    world_after(world, world_latency(world), sync_pod, worker);
}
