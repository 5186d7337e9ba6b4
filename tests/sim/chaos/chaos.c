#include "chaos.h"

#include "../model/autoscaler.h"
#include "../model/trace.h"
#include "../oracle/oracle.h"

static struct fault_rates generate_fault_rates(struct random *random)
{
    struct fault_rates rates = {0};
    if (random_chance(random, 100))
        return rates;
    rates.latency_ms = RANDOM_OF(random, 100, 300, 1000);
    rates.write_fault = RANDOM_OF(random, 0, 10, 80);
    rates.crash = RANDOM_OF(random, 0, 3, 20);
    rates.straggler = RANDOM_OF(random, 0, 200);
    rates.stuck_job = rates.straggler / 4;
    rates.unformed = rates.straggler;
    rates.stock_out = RANDOM_OF(random, 0, 500, 950);
    return rates;
}

/* Half of all events come hard on the heels of the one before, where the races are. */
static void schedule_chaos(struct world *world)
{
    struct random *random = &world->random;
    int64_t jobs = random_between(random, 3, 14), acts = RANDOM_OF(random, 0, 5, 15, 30), at_ms = 0;
    while (jobs + acts) {
        at_ms = random_chance(random, 500) ? at_ms + RANDOM_OF(random, 0, 100, 1000, 5000, 30000)
                                           : random_between(random, 0, CHAOS_MS);
        bool is_job = random_between(random, 1, jobs + acts) <= jobs;
        world_after(world, is_job ? at_ms * 2 / 3 : at_ms, is_job ? generate_job : disturb, NULL);
        jobs -= is_job;
        acts -= !is_job;
    }
}

/* Makes way for those that wait: deletes what runs for ever or, failing that, what can never run. Returns
 * false when no job is left. */
static bool clear_the_way(struct world *world)
{
    struct map *jobs = &world->server.objects[KIND_JOB];
    size_t running = 0, count = map_len(jobs);
    MAP_EACH(struct stored, stored, jobs)
        running += stored->job->status->phase == PHASE_RUNNING;
    bool any = false;
    MAP_EACH(struct stored, stored, jobs) {
        if (running ? stored->job->status->phase != PHASE_RUNNING : oracle_could_run(world, stored->truth))
            continue;
        any = true;
        manifest_delete(world, stored->truth);
    }
    if (count && !any)
        world_fail(world, PROMISE_PROGRESS, "%zu jobs that could run hold each other up on an idle fleet",
                   count);
    return any;
}

void chaos_play(struct world *world)
{
    oracle_attach(world);
    generate_cluster(world);
    world->rates = generate_fault_rates(&world->random);
    autoscaler_start(world);
    schedule_chaos(world);
    process_elect(world, NULL);
    world_run_until(world, world->now_ms + CHAOS_MS + 5 * MINUTE_MS);

    TRACE(world, "truth: the chaos is over");
    world->rates = (struct fault_rates){.latency_ms = world->rates.latency_ms};
    /* A job may wait for a provider for ever, so the world can settle only without one. */
    if (world->autoscaling) {
        world_run_until(world, world->now_ms + HOUR_MS);
        oracle_judge_provider(world);
        autoscaler_retire(world);
    }
    do
        oracle_settle(world);
    while (!world->broken && clear_the_way(world));
}
