/* bench-policy [SEED [TRACE]]: replays jobs and faults through the core under each queueing strategy: a
 * synthetic month, or one of the Philly trace from that file. docs/simulation.md describes both. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/str.h"

#include "model/faults.h"
#include "model/month.h"
#include "model/philly.h"
#include "model/request.h"

#define MS_BETWEEN_LOSSES (20 * DAY_MS) /* of one slice */
enum { FLEET_SLICES = 64, LOAD_PERCENT = 90 };

struct scenario {
    uint64_t seed;
    int64_t slices;
    trace_job_list trace; /* empty for the synthetic month */
};

static const struct shape shape = {"v5p", "tpu-v5p-slice", "2x2x2", 2, 4};
static const struct {
    int64_t slices, percent;
} sizes[] = {{1, 45}, {2, 20}, {4, 15}, {8, 10}, {16, 6}, {32, 4}};
enum { SIZES = ARRAY_LEN(sizes) };

static const struct policy {
    const char *name;
    enum strategy strategy;
    bool newest_first;
} policies[] = {
    {"BestEffortFIFO", STRATEGY_BEST_EFFORT_FIFO, false},
    {"Backfill", STRATEGY_BACKFILL, false},
    {"StrictFIFO", STRATEGY_STRICT_FIFO, false},
    {"Backfill, newest first", STRATEGY_BACKFILL, true},
};

enum { POLICIES_FOR_TRACE = 2 }; /* its queues are long, which makes it slow */

struct figures {
    double utilisation, lost_chip_hours;
    int64_t preemptions, jobs[SIZES], median_ms[SIZES], worst_ms[SIZES], failed;
};

static struct submission draw_submission(struct random *random)
{
    size_t size = 0;
    for (int64_t draw = random_between(random, 0, 99); draw >= sizes[size].percent; size++)
        draw -= sizes[size].percent;
    struct submission job = month_draw_job(random, sizes[size].slices);
    job.shape = &shape;
    job.slices = sizes[size].slices;
    return job;
}

static void lose_slice(struct world *world, void *slice)
{
    fault_strike(world, slice, FAULT_DEATH_AND_REPAIR);
}

/* It has a generator of its own, so that every policy meets the same jobs and faults. */
static void schedule(struct world *world, const struct scenario *scenario)
{
    struct random random = {scenario->seed};
    int64_t fleet_ms = scenario->slices * MONTH_MS;
    for (int64_t left_ms = scenario->trace.len ? 0 : fleet_ms * LOAD_PERCENT / 100; left_ms > 0;) {
        struct submission *job = NEW(world, struct submission);
        *job = draw_submission(&random);
        left_ms -= job->slices * job->work_ms;
        world_after(world, random_between(&random, 0, MONTH_MS), month_submit, job);
    }
    LIST_EACH(struct trace_job, traced, scenario->trace) {
        struct submission *job = NEW(world, struct submission);
        *job = month_job_of(&random, traced->slices, traced->work_ms);
        job->shape = &shape;
        job->slices = traced->slices;
        job->checkpoint_ms = 2 * HOUR_MS;
        world_after(world, traced->submitted_ms, month_submit, job);
    }
    for (int64_t left = fleet_ms / MS_BETWEEN_LOSSES; left; left--) {
        struct slice *slice = world->slices.at[random_index(&random, world->slices.len)];
        world_after(world, random_between(&random, 0, MONTH_MS), lose_slice, slice);
    }
}

static void build_cluster(struct world *world, const struct policy *policy, int64_t slices)
{
    world->options.newest_first = policy->newest_first;
    manifest_add_namespace(world, "ml");
    manifest_add_priority_class(world, "urgent", 100);
    for (int i = 0; i < slices; i++)
        fleet_add_slice(
            world,
            (struct pool){.name = arena_printf(world->arena, "pool%d", i), .zone = "zone", .shape = &shape});
    struct tpu_queue *queue = manifest_queue(world, KIND_QUEUE, "default");
    APPEND(world, struct quota, queue->quotas) =
        (struct quota){"v5p", slices * shape_size(&shape), UNSET, UNSET};
    queue->strategy = policy->strategy;
    queue->within_queue = PREEMPT_LOWER;
    server_add(world, queue, (struct stored){0});
}

/* The record keeps only the last attempts, so verdicts are noted as they are written. */
static void note_preemption(struct world *world, const struct request *request)
{
    const struct write *write = &request->write;
    if (write->type != WRITE_STATUS || write->kind != KIND_JOB)
        return;
    const struct record *record = write->status;
    struct run *run = latest_run(server_find(world, KIND_JOB, write->namespace, write->name)->truth);
    if (run && run->attempt == record->attempt && record->ending.cause == CAUSE_PREEMPTED)
        run->preempted = true;
}

/* Utilisation counts the time in which every worker of a job ran, within the month. */
static void measure_runs(const struct job *job, const struct scenario *scenario, struct figures *figures)
{
    VEC_EACH(struct run, run, &job->runs) {
        int64_t since_ms = run->training_since_ms, until_ms = NEVER_MS;
        VEC_EACH(struct worker, worker, &run->workers)
            until_ms = MIN(until_ms, worker->exited_ms);
        figures->preemptions += run->preempted;
        if (!since_ms)
            continue;
        int64_t slices = run->slices, within_ms = MAX(MIN(until_ms, EPOCH_MS + MONTH_MS) - since_ms, 0);
        figures->utilisation += 100.0 * (double)(slices * within_ms) / (double)(scenario->slices * MONTH_MS);
        const struct run *next = vec_get(&job->runs, run_index + 1);
        int64_t lost_ms = run->preempted && next ? run->done_ms + until_ms - since_ms - next->done_ms : 0;
        figures->lost_chip_hours += (double)(lost_ms * slices * shape_size(&shape)) / HOUR_MS;
    }
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* A job's wait is all the time that it spent in line, also after a preemption or a fault. */
static void measure_waits(struct world *world, size_t size, struct figures *figures)
{
    int64_t *waits_ms = arena_alloc(world->arena, world->jobs.len, sizeof *waits_ms);
    size_t count = 0;
    VEC_EACH(struct job, job, &world->jobs) {
        if (job->stored->job->slices > sizes[size].slices ||
            job->stored->job->slices <= sizes[size].slices / 2)
            continue;
        int64_t since_ms = job->stored->object->created_ms;
        VEC_EACH(struct run, run, &job->runs) {
            waits_ms[count] += run->jobset->object->created_ms - since_ms;
            since_ms = run->jobset->object->created_ms;
            VEC_EACH(struct worker, worker, &run->workers)
                since_ms = MAX(since_ms, worker->exited_ms);
        }
        count++;
    }
    qsort(waits_ms, count, sizeof *waits_ms, by_value);
    figures->jobs[size] = (int64_t)count;
    figures->median_ms[size] = waits_ms[count / 2];
    figures->worst_ms[size] = waits_ms[MAX(count, 1) - 1];
}

static struct figures play(const struct policy *policy, const struct scenario *scenario)
{
    struct world *world = world_new(scenario->seed);
    build_cluster(world, policy, scenario->slices);
    schedule(world, scenario);
    world->observer.landing = note_preemption;
    process_elect(world, NULL);
    world_run_until(world, EPOCH_MS + 3 * MONTH_MS);
    if (world->broken || map_len(&world->server.objects[KIND_JOB])) {
        fprintf(stderr, "bench-policy: %s: %s\n", policy->name,
                str_or(world->failure, "some jobs never ended"));
        exit(EXIT_FAILURE);
    }
    struct figures figures = {0};
    VEC_EACH(struct job, job, &world->jobs) {
        measure_runs(job, scenario, &figures);
        figures.failed += job->stored->job->status->phase != PHASE_SUCCEEDED;
    }
    for (size_t size = 0; size < SIZES; size++)
        measure_waits(world, size, &figures);
    world_free(world);
    return figures;
}

static void print_figures(const struct figures *all, size_t count)
{
    printf("%-24s %11s %11s %15s %11s\n", "", "utilisation", "preemptions", "chip-hours lost", "failed jobs");
    for (size_t i = 0; i < count; i++)
        printf("%-24s %10.1f%% %11" PRId64 " %15.0f %11" PRId64 "\n", policies[i].name, all[i].utilisation,
               all[i].preemptions, all[i].lost_chip_hours, all[i].failed);
    printf("\nHours in line, median/worst, by slices (and number of jobs)\n%-24s", "");
    for (size_t size = 0; size < SIZES; size++)
        printf("  %5" PRId64 " (%3" PRId64 ")", sizes[size].slices, all->jobs[size]);
    for (size_t i = 0; i < count; i++) {
        printf("\n%-24s", policies[i].name);
        for (size_t size = 0; size < SIZES; size++)
            printf("  %5.1f/%-5.1f", (double)all[i].median_ms[size] / HOUR_MS,
                   (double)all[i].worst_ms[size] / HOUR_MS);
    }
    putchar('\n');
}

/* The trace starts and ends thinly. Each seed takes one of four months in between, on a fleet to match. */
static const char *choose_month(struct arena *arena, struct scenario *scenario)
{
    int64_t start_ms = (14 + 18 * (int64_t)((scenario->seed + 3) % 4)) * DAY_MS, work_ms = 0;
    struct trace_job *jobs = arena_alloc(arena, scenario->trace.len, sizeof *jobs);
    size_t count = 0;
    LIST_EACH(struct trace_job, job, scenario->trace) {
        if (job->submitted_ms < start_ms || job->submitted_ms >= start_ms + MONTH_MS)
            continue;
        jobs[count] =
            (struct trace_job){job->submitted_ms - start_ms, MIN(job->work_ms, 7 * DAY_MS), job->slices};
        work_ms += jobs[count++].work_ms * job->slices;
    }
    scenario->trace = (trace_job_list){jobs, count};
    scenario->slices = MAX(work_ms * 100 / LOAD_PERCENT / MONTH_MS, sizes[SIZES - 1].slices);
    return count ? NULL : "no job was submitted in that month";
}

int main(int argc, char **argv)
{
    int64_t seed = 1;
    if (argc > 3 || (argc > 1 && str_to_int(argv[1], &seed))) {
        fputs("usage: bench-policy [SEED [TRACE]]\n", stderr);
        return 2;
    }
    struct arena *arena = arena_new();
    struct scenario scenario = {(uint64_t)seed, .slices = FLEET_SLICES};
    const char *problem = argc == 3 ? philly_read(arena, argv[2], &scenario.trace) : NULL;
    if (!problem && argc == 3)
        problem = choose_month(arena, &scenario);
    if (problem) {
        fprintf(stderr, "bench-policy: %s: %s\n", argv[2], problem);
        return EXIT_FAILURE;
    }
    struct figures all[ARRAY_LEN(policies)];
    size_t count = scenario.trace.len ? POLICIES_FOR_TRACE : ARRAY_LEN(policies);
    for (size_t i = 0; i < count; i++)
        all[i] = play(&policies[i], &scenario);
    printf("\nSeed %" PRId64 ", on %" PRId64 " slices\n", seed, scenario.slices);
    print_figures(all, count);
    arena_free(arena);
    return EXIT_SUCCESS;
}
