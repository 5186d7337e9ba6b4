#include "workload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kubelet.h"
#include "process.h"
#include "trace.h"

enum { LOST_PEER_CODE = 1, RENDEZVOUS_TIMEOUT_MS = 5 * MINUTE_MS };

int64_t checkpoint_number(const char *checkpoint)
{
    return checkpoint ? strtoll(checkpoint, NULL, 10) : 0;
}

int64_t checkpoint_work_ms(const char *checkpoint)
{
    return checkpoint ? strtoll(strchr(checkpoint, '@') + 1, NULL, 10) : 0;
}

static void exit_for_want_of_peer(struct world *world, void *subject)
{
    struct worker *worker = subject;
    if (!worker->stopping)
        kubelet_exit(world, worker, LOST_PEER_CODE);
}

static void exit_with_work_done(struct world *world, void *subject)
{
    struct worker *worker = subject;
    worker->run->completed += worker->state == WORKER_RUNNING;
    kubelet_exit(world, worker, 0);
}

static void finish(struct world *world, void *subject)
{
    struct run *run = subject;
    if (run->broken)
        return;
    TRACE(world, "truth: %s has done its work", run->spec->object.key);
    run->finished = true;
    /* Those that do not decide success run on until they are stopped. */
    bool is_led = run->spec->companions.len && run->spec->companions.at->leader;
    VEC_EACH(struct worker, worker, &run->workers)
        if (is_led == (companion_of(run, worker->slice_index) != NULL))
            world_after(world, world_latency(world), exit_with_work_done, worker);
}

static void strike(struct world *world, void *subject)
{
    struct run *run = subject;
    if (run->broken || run->finished)
        return;
    TRACE(world, "truth: %s %s by itself", run->spec->object.key, run->bug == BUG_HANG ? "hangs" : "crashes");
    run->own_fault = true;
    struct worker *worker = run->workers.at[random_index(&world->random, run->workers.len)];
    if (run->bug == BUG_CRASH)
        kubelet_exit(world, worker, run->job->program.bug_code);
    run->broken = true;
}

static void report_progress(struct world *world, void *subject)
{
    struct run *run = subject;
    const struct program *program = &run->job->program;
    if (run->broken || run->finished)
        return;
    int64_t done_ms = run->done_ms + world->now_ms - run->training_since_ms;
    struct report report = {run->spec->object.key, run->spec->object.uid, run->attempt,
                            .step = done_ms / SECOND_MS};
    if (program->checkpoint_every && ++run->reports % program->checkpoint_every == 0)
        report.checkpoint =
            arena_printf(world->arena, "%" PRId64 "@%" PRId64, ++run->job->checkpoints, done_ms);
    process_report(world, &report);
    world_after(world, program->report_every_ms, report_progress, run);
}

void workload_started(struct world *world, struct worker *worker)
{
    struct run *run = worker->run;
    const struct program *program = &run->job->program;
    if (run->broken && program->notice_ms != NEVER_MS)
        world_after(world, program->notice_ms, exit_for_want_of_peer, worker);
    if (run->finished)
        world_after(world, RENDEZVOUS_TIMEOUT_MS, exit_for_want_of_peer, worker);
    if (++run->running < run_size(run) || run->broken || run->training_since_ms)
        return;
    run->training_since_ms = world->now_ms;
    if (program->work_ms != NEVER_MS)
        world_after(world, program->work_ms - run->done_ms, finish, run);
    if (run->bug != BUG_NONE)
        world_after(world, program->bug_after_ms, strike, run);
    if (program->report_every_ms)
        world_after(world, program->report_every_ms, report_progress, run);
}

void workload_exited(struct world *world, struct worker *worker)
{
    struct run *run = worker->run;
    int64_t notice_ms = run->job->program.notice_ms;
    run->running--;
    if (run->broken || run->finished)
        return;
    run->broken = true;
    if (notice_ms == NEVER_MS)
        return;
    VEC_EACH(struct worker, peer, &run->workers)
        if (peer->state == WORKER_RUNNING)
            world_after(world, notice_ms + world_latency(world), exit_for_want_of_peer, peer);
}
