/* bench-elastic [SEED]: replays a month of Spot losses on a fleet without spares, with rigid jobs and with
 * elastic ones. docs/simulation.md describes the month. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/str.h"

#include "model/faults.h"
#include "model/month.h"
#include "model/process.h"

#define MS_BETWEEN_LOSSES (2 * DAY_MS) /* of one slice */
enum { JOB_SLICES = 8 };

static const struct shape shape = {"v5p", "tpu-v5p-slice", "2x2x2", 2, 4};

static const struct setting {
    const char *name;
    int64_t jobs, least_absence_s, most_absence_s;
} settings[] = {
    {"1 job, back in 30m to 4h", 1, 1800, 14400},
    {"4 jobs, back in 30m to 4h", 4, 1800, 14400},
    {"1 job, back in 5m to 15m", 1, 300, 900},
};

static const struct elasticity {
    const char *name;
    number_list counts;
} elasticities[] = {
    {"rigid", {NULL, 0}},
    {"any count", {(const int64_t[]){1, 2, 3, 4, 5, 6, 7}, 7}},
    {"2, 4 or 6", {(const int64_t[]){2, 4, 6}, 3}},
};

struct loss {
    struct slice *slice;
    int64_t absence_s, *absent_ms;
};

static void lose_slice(struct world *world, void *subject)
{
    const struct loss *loss = subject;
    if (loss->slice->disturbed_ms == NEVER_MS)
        return;
    *loss->absent_ms += MIN(loss->absence_s * SECOND_MS, EPOCH_MS + MONTH_MS - world->now_ms);
    fault_preempt_for(world, loss->slice, loss->absence_s);
}

/* It has a generator of its own, so that rigid and elastic jobs meet the same losses. */
static void build(struct world *world, const struct setting *setting, number_list counts,
                  struct random random, int64_t *absent_ms)
{
    int64_t slices = setting->jobs * JOB_SLICES;
    manifest_add_namespace(world, "ml");
    for (int64_t i = 0; i < slices; i++)
        fleet_add_slice(world, (struct pool){.name = arena_printf(world->arena, "pool%" PRId64, i),
                                             .zone = "zone",
                                             .shape = &shape,
                                             .spot = true});
    struct tpu_queue *queue = manifest_queue(world, KIND_QUEUE, "default");
    queue->unlimited = true;
    server_add(world, queue, (struct stored){0});
    struct submission job = {&shape, JOB_SLICES, 2 * MONTH_MS, .checkpoint_ms = 10 * MINUTE_MS,
                             .slice_counts = counts};
    for (int64_t i = 0; i < setting->jobs; i++)
        world_after(world, MINUTE_MS, month_submit, arena_copy(world->arena, &job, 1, sizeof job));
    for (int64_t left = slices * MONTH_MS / MS_BETWEEN_LOSSES; left; left--) {
        struct loss *loss = NEW(world, struct loss);
        loss->slice = world->slices.at[random_index(&random, world->slices.len)];
        loss->absence_s = random_between(&random, setting->least_absence_s, setting->most_absence_s);
        loss->absent_ms = absent_ms;
        world_after(world, random_between(&random, 0, MONTH_MS), lose_slice, loss);
    }
}

struct figures {
    double idle_chip_hours, lost_chip_hours;
    size_t attempts;
};

static struct figures play(const struct setting *setting, number_list counts, uint64_t seed)
{
    struct world *world = world_new(seed);
    int64_t absent_ms = 0, trained_ms = 0, lost_ms = 0;
    build(world, setting, counts, (struct random){seed}, &absent_ms);
    process_elect(world, NULL);
    world_run_until(world, EPOCH_MS + MONTH_MS);
    VEC_EACH(struct job, job, &world->jobs) {
        if (world->broken || job->stored->gone) {
            fprintf(stderr, "bench-elastic: %s\n", str_or(world->failure, "a job has ended"));
            exit(EXIT_FAILURE);
        }
        VEC_EACH(struct run, run, &job->runs) {
            int64_t until_ms = EPOCH_MS + MONTH_MS;
            VEC_EACH(struct worker, worker, &run->workers)
                until_ms = worker->exited_ms ? MIN(until_ms, worker->exited_ms) : until_ms;
            int64_t ran_ms = run->training_since_ms ? until_ms - run->training_since_ms : 0;
            const struct run *next = vec_get(&job->runs, run_index + 1);
            trained_ms += run->slices * ran_ms;
            lost_ms += next ? run->slices * (run->done_ms + ran_ms - next->done_ms) : 0;
        }
    }
    double chip_hours = (double)shape_size(&shape) / HOUR_MS;
    struct figures figures = {(double)((int64_t)world->slices.len * MONTH_MS - absent_ms - trained_ms) *
                                  chip_hours,
                              (double)lost_ms * chip_hours, world->runs.len};
    world_free(world);
    return figures;
}

int main(int argc, char **argv)
{
    int64_t seed = 1;
    if (argc > 2 || (argc == 2 && str_to_int(argv[1], &seed))) {
        fputs("usage: bench-elastic [SEED]\n", stderr);
        return 2;
    }
    printf("\nSeed %-33" PRId64 " %15s %9s %15s %9s\n", seed, "chip-hours idle", "of rigid",
           "chip-hours lost", "attempts");
    for (const struct setting *setting = settings; setting < settings + ARRAY_LEN(settings); setting++) {
        struct figures all[ARRAY_LEN(elasticities)];
        for (size_t i = 0; i < ARRAY_LEN(elasticities); i++) {
            all[i] = play(setting, elasticities[i].counts, (uint64_t)seed);
            printf("%-27s %-10s %15.0f %8.1f%% %15.0f %9zu\n", setting->name, elasticities[i].name,
                   all[i].idle_chip_hours, 100 * all[i].idle_chip_hours / all->idle_chip_hours,
                   all[i].lost_chip_hours, all[i].attempts);
        }
    }
    return EXIT_SUCCESS;
}
