#include "process.h"

#include "clone.h"
#include "request.h"
#include "trace.h"
#include "workload.h"

enum { MOST_STEPS_IN_A_BURST = 5000 };

static void tell(struct world *world, struct watch *watch, enum fact_type type, const struct object *object)
{
    struct fact fact = {type, watch->kind, object ? clone_object(object) : NULL,
                        type == FACT_LISTED ? watch->page_version : NULL};
    if (world->tracing && watch->process == world->leader)
        trace_fact(world, &fact);
    core_observe(watch->process->core, &fact);
    watch->process->due_ms = world->now_ms;
}

static void deliver(struct world *world, void *subject);

static void wake_watch(struct world *world, struct watch *watch)
{
    if (watch->state != WATCH_LIVE || watch->delivering ||
        watch->cursor == world->server.changes[watch->kind].len)
        return;
    watch->delivering = true;
    int64_t latency_ms = world_latency(world);
    world_after(world, MAX(latency_ms, watch->stalled_until_ms - world->now_ms), deliver, watch);
}

static void deliver(struct world *world, void *subject)
{
    struct watch *watch = subject;
    const struct vec *changes = &world->server.changes[watch->kind];
    watch->delivering = false;
    while (watch->state == WATCH_LIVE && watch->cursor < changes->len) {
        const struct change *change = changes->at[watch->cursor++];
        tell(world, watch, change->gone ? FACT_GONE : FACT_SEEN, change->object);
        if (world->rates.latency_ms && random_chance(&world->random, 100))
            break;
    }
    wake_watch(world, watch);
}

static void finish_list(struct world *world, void *subject)
{
    struct watch *watch = subject;
    if (watch->state != WATCH_LISTING)
        return;
    VEC_EACH(const struct object, object, &watch->page)
        tell(world, watch, FACT_SEEN, object);
    tell(world, watch, FACT_LISTED, NULL);
    watch->state = WATCH_LIVE;
    wake_watch(world, watch);
}

static void start_list(struct world *world, struct watch *watch)
{
    watch->state = WATCH_LISTING;
    watch->cursor = world->server.changes[watch->kind].len;
    watch->page.len = 0;
    watch->page_version = arena_printf(world->arena, "%lld", (long long)world->server.version);
    MAP_EACH(struct stored, stored, &world->server.objects[watch->kind])
        vec_push(&watch->page, (void *)stored->object);
    if (watch->process == world->leader && world->observer.listed)
        world->observer.listed(world, watch->kind);
    tell(world, watch, FACT_LISTING, NULL);
    world_after(world, world_latency(world), finish_list, watch);
}

static struct process *start_process(struct world *world)
{
    struct process *process = NEW(world, struct process);
    process->core = core_new(&world->options);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        process->watches[kind] = (struct watch){.process = process, .kind = kind};
    vec_push(&world->processes, process);
    return process;
}

void process_start_standby(struct world *world)
{
    if (world->standby)
        return;
    world->standby = start_process(world);
    start_list(world, &world->standby->watches[KIND_JOB]);
}

void process_elect(struct world *world, void *unused)
{
    (void)unused;
    TRACE(world, "controller: %s leads", world->standby ? "the standby" : "a new replica");
    world->leader = world->standby ? world->standby : start_process(world);
    world->leader->elected_ms = world->now_ms;
    world->standby = NULL;
    core_lead(world->leader->core);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        start_list(world, &world->leader->watches[kind]);
}

void process_fini(struct process *process)
{
    if (process->core)
        core_free(process->core);
    process->core = NULL;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        process->watches[kind].state = WATCH_OFF;
        vec_fini(&process->watches[kind].page);
    }
    vec_fini(&process->requests);
    vec_fini(&process->storing);
}

void process_stop(struct world *world)
{
    VEC_EACH(struct request, request, &world->leader->requests)
        request_orphan(world, request);
    process_fini(world->leader);
    world->leader = NULL;
}

void process_crash(struct world *world)
{
    if (!world->leader)
        return;
    TRACE(world, "controller: crashes");
    world->crashes++;
    process_stop(world);
    int64_t outage_ms = RANDOM_OF(&world->random, 0, 2, 2, 15, 15, 90, 400) * SECOND_MS;
    world_after(world, outage_ms, process_elect, NULL);
}

void process_stall(struct world *world, enum kind kind, int64_t duration_ms)
{
    TRACE(world, "controller: the watch of %s stalls for %s", kind_text(kind),
          duration_text(duration_ms).text);
    if (world->leader)
        world->leader->watches[kind].stalled_until_ms = world->now_ms + duration_ms;
}

static void reconnect(struct world *world, void *subject)
{
    struct watch *watch = subject;
    if (watch->state != WATCH_INTERRUPTED)
        return;
    if (random_chance(&world->random, 500)) {
        start_list(world, watch);
        return;
    }
    watch->state = WATCH_LIVE;
    tell(world, watch, FACT_RESUMED, NULL);
    wake_watch(world, watch);
}

void process_relist(struct world *world, enum kind kind)
{
    start_list(world, &world->leader->watches[kind]);
}

void process_interrupt(struct world *world, enum kind kind, int64_t duration_ms)
{
    struct watch *watch = world->leader ? &world->leader->watches[kind] : NULL;
    if (!watch || watch->state != WATCH_LIVE)
        return;
    watch->state = WATCH_INTERRUPTED;
    tell(world, watch, FACT_INTERRUPTED, NULL);
    world_after(world, duration_ms, reconnect, watch);
}

void process_notify(struct world *world, enum kind kind)
{
    if (world->leader)
        wake_watch(world, &world->leader->watches[kind]);
    if (world->standby)
        wake_watch(world, &world->standby->watches[kind]);
}

int64_t process_knows_until(const struct world *world, const struct process *process)
{
    int64_t until_ms = world->now_ms;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct change *next = vec_get(&world->server.changes[kind], process->watches[kind].cursor);
        if (next)
            until_ms = MIN(until_ms, next->time_ms);
    }
    return until_ms;
}

void process_report(struct world *world, const struct report *report)
{
    bool to_standby = world->standby && (!world->leader || random_chance(&world->random, 500));
    struct process *process = to_standby ? world->standby : world->leader;
    if (!process)
        return;
    enum report_verdict verdict = core_report(process->core, report, world->now_ms);
    if (world->tracing)
        trace_report(world, report, verdict, to_standby);
    if (verdict == REPORT_STORING)
        vec_push(&process->storing, arena_copy(world->arena, report, 1, sizeof *report));
    process->due_ms = world->now_ms;
}

static void confirm_checkpoints(struct world *world, struct process *process)
{
    size_t left = 0;
    VEC_EACH(struct report, report, &process->storing) {
        if (core_is_storing(process->core, report->job_key))
            process->storing.at[left++] = report;
        else if (world->observer.stored)
            world->observer.stored(world, report);
    }
    process->storing.len = left;
}

struct process *process_next_due(const struct world *world)
{
    if (!world->leader || !world->standby)
        return world->leader ? world->leader : world->standby;
    return world->standby->due_ms < world->leader->due_ms ? world->standby : world->leader;
}

void process_step(struct world *world, struct process *process)
{
    world->steps++;
    if (world->now_ms > process->busy_since_ms + 10 * SECOND_MS) {
        process->busy_since_ms = world->now_ms;
        process->busy_steps = 0;
    }
    if (++process->busy_steps > MOST_STEPS_IN_A_BURST)
        world_fail(world, PROMISE_REST, "the core took %d steps within ten seconds", MOST_STEPS_IN_A_BURST);
    int64_t deadline_ms = core_step(process->core, world->now_ms);
    if (deadline_ms <= world->now_ms)
        TRACE(world, "controller: asks for another step at once");
    process->due_ms = MAX(deadline_ms, world->now_ms + 1);
    for (struct write write; core_next_write(process->core, &write);) {
        request_send(world, process, &write);
        if (process == world->leader && random_chance(&world->random, world->rates.crash)) {
            process_crash(world);
            return;
        }
    }
    confirm_checkpoints(world, process);
}
