#include "world.h"

#include <stdlib.h>

#include "controllers.h"
#include "fleet.h"
#include "kubelet.h"
#include "process.h"
#include "scheduler.h"
#include "trace.h"

/* Coarse, so that things often happen at the same instant. */
enum { TICK_MS = 100 };

struct world *world_new(uint64_t seed)
{
    struct world *world = xcalloc(1, sizeof *world);
    world->arena = arena_new();
    world->random.state = seed;
    world->now_ms = EPOCH_MS;
    world->options = (struct core_options){.host_grace_ms = 30 * SECOND_MS,
                                           .fence_timeout_ms = 2 * MINUTE_MS,
                                           .stuck_timeout_ms = MINUTE_MS,
                                           .maintenance_lead_ms = 10 * MINUTE_MS,
                                           .formation_timeout_ms = 3 * MINUTE_MS};
    return world;
}

void world_free(struct world *world)
{
    VEC_EACH(struct process, process, &world->processes)
        process_fini(process);
    VEC_EACH(struct run, run, &world->runs)
        vec_fini(&run->workers);
    VEC_EACH(struct slice, slice, &world->slices)
        for (int64_t i = 0; i < slice->shape->hosts; i++)
            vec_fini(&slice->hosts[i].workers);
    VEC_EACH(struct job, job, &world->jobs)
        vec_fini(&job->runs);
    VEC_EACH(struct host, host, &world->cpu_hosts)
        vec_fini(&host->workers);
    vec_fini(&world->subslices);
    vec_fini(&world->requests);
    vec_fini(&world->gangs);
    vec_fini(&world->slices);
    vec_fini(&world->jobs);
    vec_fini(&world->runs);
    vec_fini(&world->processes);
    vec_fini(&world->unbound);
    server_fini(&world->server);
    agenda_fini(&world->agenda);
    arena_free(world->arena);
    free(world);
}

void world_after(struct world *world, int64_t delay_ms, action_fn *action, void *subject)
{
    agenda_add(&world->agenda, world->now_ms + MAX(delay_ms, 0), action, subject);
}

void world_run_until(struct world *world, int64_t time_ms)
{
    while (!world->broken) {
        struct process *process = process_next_due(world);
        int64_t step_ms = process ? process->due_ms : NEVER_MS, action_ms = agenda_next_ms(&world->agenda);
        if (MIN(step_ms, action_ms) > time_ms) {
            world->now_ms = time_ms;
            return;
        }
        world->now_ms = MIN(step_ms, action_ms);
        if (action_ms <= step_ms) {
            struct appointment next = agenda_take(&world->agenda);
            next.action(world, next.subject);
        } else {
            process_step(world, process);
        }
    }
}

int64_t world_latency(struct world *world)
{
    if (!world->rates.latency_ms || random_chance(&world->random, 600))
        return 0;
    int64_t worst_ms = world->rates.latency_ms * (random_chance(&world->random, 30) ? 10 : 1);
    return TICK_MS * random_between(&world->random, 1, worst_ms / TICK_MS);
}

void world_announce(struct world *world, struct stored *stored, const struct object *before)
{
    if (world->tracing)
        trace_change(world, stored);
    process_notify(world, stored->object->kind);
    controllers_notice(world, stored, before);
    if (stored->object->kind == KIND_POD && stored->worker)
        kubelet_notice(world, stored->worker);
    if (stored->object->kind == KIND_POD || stored->object->kind == KIND_NODE)
        scheduler_wake(world);
}

void world_fail(struct world *world, const char *promise, const char *format, ...)
{
    if (world->broken)
        return;
    va_list args;
    va_start(args, format);
    world->broken = promise;
    world->failure = arena_vprintf(world->arena, format, args);
    va_end(args);
    TRACE(world, "BROKEN %s: %s", promise, world->failure);
}
