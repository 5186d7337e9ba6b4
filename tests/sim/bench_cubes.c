/* bench-cubes SEED: replays a month of jobs and host faults on one block of cubes, with every fixed
 * partition of it and with slices that are formed on demand. docs/simulation.md describes the month. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/buf.h"
#include "util/str.h"

#include "model/faults.h"
#include "model/month.h"
#include "model/process.h"

#define MS_BETWEEN_FAULTS (360 * DAY_MS) /* of one host */
#define FORMATION_MS MINUTE_MS
#define TEARDOWN_MS (30 * SECOND_MS)
enum {
    CUBES = 144,
    REAL_HOSTS = 16,
    REAL_HOST_CHIPS = 4,
    SIZES = 7,
    SLOWER = 10,
    MOST_WAITING = 20,
    LOAD_PERCENT = 100,
    HIGH_LOAD_PERCENT = 130
};

/* Of 1, 2, 4 and so on to 64 cubes. Two large hosts stand for a cube's 16, which keeps the month short. */
static const struct shape shapes[SIZES] = {
    {"tpu7x", "tpu7x", "4x4x4", 2, 32},      {"tpu7x", "tpu7x", "4x4x8", 4, 32},
    {"tpu7x", "tpu7x", "4x8x8", 8, 32},      {"tpu7x", "tpu7x", "8x8x8", 16, 32},
    {"tpu7x", "tpu7x", "8x8x16", 32, 32},    {"tpu7x", "tpu7x", "8x16x16", 64, 32},
    {"tpu7x", "tpu7x", "16x16x16", 128, 32},
};
static const int64_t percent_of_jobs[SIZES] = {40, 22, 15, 10, 7, 4, 2};

struct setting {
    int64_t pools[SIZES]; /* fixed ones of each size; none if slices are formed */
    int64_t slowness;     /* of GKE */
    int64_t load_percent;
    enum strategy strategy;
};

/* In chip-minutes. The first two count only while some job waits. */
struct figures {
    double healthy, in_use, beside_broken, trained;
};

/* Jobs that have arrived are submitted in order, while few of their size wait. Longer lines would only add
 * writes. */
struct month {
    struct figures figures;
    struct vec arrived[SIZES];
    size_t submitted[SIZES];
};

static void arrive(struct world *world, void *subject)
{
    struct month *month = world->observer.state;
    struct submission *job = subject;
    vec_push_in(world->arena, &month->arrived[job->shape - shapes], job);
}

struct breakdown {
    int64_t cube, repair_s;
};

static void break_host(struct world *world, void *subject)
{
    const struct breakdown *breakdown = subject;
    int64_t index = breakdown->cube * shapes->hosts;
    VEC_EACH(struct slice, slice, &world->slices) {
        if (index >= 0 && index < slice->shape->hosts)
            fault_strike_for(world, &slice->hosts[index], breakdown->repair_s);
        index -= slice->shape->hosts;
    }
}

/* It has a generator of its own, so that every fleet meets the same month. */
static void schedule_month(struct world *world, uint64_t seed, int64_t load_percent, int64_t work_ms[SIZES])
{
    struct random random = {seed};
    for (int64_t left_ms = CUBES * MONTH_MS * load_percent / 100; left_ms > 0;) {
        int size = 0;
        for (int64_t draw = random_between(&random, 0, 99); draw >= percent_of_jobs[size]; size++)
            draw -= percent_of_jobs[size];
        struct submission *job = NEW(world, struct submission);
        *job = month_draw_job(&random, 1 << size);
        job->shape = &shapes[size];
        job->slices = 1;
        left_ms -= job->work_ms << size;
        work_ms[size] += job->work_ms;
        world_after(world, random_between(&random, 0, MONTH_MS), arrive, job);
    }
    for (int64_t left = MONTH_MS * CUBES * REAL_HOSTS / MS_BETWEEN_FAULTS; left; left--) {
        struct breakdown *breakdown = NEW(world, struct breakdown);
        breakdown->cube = random_between(&random, 0, CUBES - 1);
        breakdown->repair_s = random_between(&random, 2 * HOUR_MS, 12 * HOUR_MS) / SECOND_MS;
        world_after(world, random_between(&random, 0, MONTH_MS), break_host, breakdown);
    }
}

static void build_cluster(struct world *world, const struct setting *setting)
{
    world->formation_ms = FORMATION_MS * setting->slowness;
    world->teardown_ms = TEARDOWN_MS * setting->slowness;
    world->options.formation_timeout_ms *= setting->slowness;
    manifest_add_namespace(world, "ml");
    manifest_add_priority_class(world, "urgent", 100);
    for (int size = 0; size < SIZES; size++) {
        bool are_cubes = !size && !setting->pools[0];
        for (int64_t left = are_cubes ? CUBES : setting->pools[size]; left; left--)
            fleet_add_slice(world, (struct pool){arena_printf(world->arena, "pool%zu", world->slices.len),
                                                 "zone", &shapes[size], .block = are_cubes ? "block" : NULL});
    }
    struct tpu_queue *queue = manifest_queue(world, KIND_QUEUE, "default");
    queue->unlimited = true;
    queue->strategy = setting->strategy;
    queue->within_queue = PREEMPT_LOWER;
    server_add(world, queue, (struct stored){0});
}

static bool is_broken(const struct slice *slice)
{
    return slice->disturbed_ms == NEVER_MS;
}

static bool trains(const struct run *run)
{
    return run && run->training_since_ms && !run->broken && !run->finished;
}

/* The sound chips that a job holds from a host's death until it trains again. */
static int64_t chips_awaiting_recovery(const struct world *world, const struct job *job)
{
    const struct record *record = job->stored->job->status;
    const struct run *run = latest_run(job);
    enum cause cause = CAUSE_NONE;
    LIST_EACH(struct attempt, attempt, record->history)
        cause = attempt->cause ? attempt->cause : cause;
    bool has_broken_host = false;
    int64_t chips = 0;
    LIST_EACH(struct holding, holding, record->slices) {
        const struct slice *slice = fleet_find_slice(world, holding->name);
        has_broken_host |= is_broken(slice);
        chips += is_broken(slice) ? 0 : shape_size(slice->shape);
    }
    bool is_stopping_for_others =
        run && run->training_since_ms && record->jobset_ms && record->ending.cause != CAUSE_SLICE_LOST;
    return has_broken_host || (!is_stopping_for_others &&
                               (cause == CAUSE_SLICE_LOST || record->ending.cause == CAUSE_SLICE_LOST))
               ? chips
               : 0;
}

static void take_sample(struct world *world, void *subject)
{
    struct month *month = subject;
    struct figures *figures = &month->figures;
    int64_t waiting[SIZES] = {0};
    int64_t healthy = 0, in_use = 0, beside_broken = 0;
    bool has_waiting = false;
    VEC_EACH(struct slice, slice, &world->slices) {
        healthy += shape_size(slice->shape) - is_broken(slice) * REAL_HOST_CHIPS;
        beside_broken += is_broken(slice) ? shape_size(slice->shape) - REAL_HOST_CHIPS : 0;
    }
    MAP_EACH(struct stored, stored, &world->server.objects[KIND_JOB]) {
        has_waiting |= stored->job->status->phase == PHASE_QUEUED;
        waiting[stored->truth->shape - shapes] += stored->job->status->phase == PHASE_QUEUED;
        if (trains(latest_run(stored->truth)))
            in_use += shape_size(stored->truth->shape);
        else if (stored->job->status->slices.len)
            beside_broken += chips_awaiting_recovery(world, stored->truth);
    }
    figures->healthy += has_waiting ? (double)healthy : 0;
    figures->in_use += has_waiting ? (double)in_use : 0;
    figures->beside_broken += (double)beside_broken;
    figures->trained += (double)in_use;
    for (int size = 0; size < SIZES; size++)
        while (waiting[size]++ < MOST_WAITING && month->submitted[size] < month->arrived[size].len)
            month_submit(world, month->arrived[size].at[month->submitted[size]++]);
    world_after(world, MINUTE_MS, take_sample, month);
}

static struct figures play_month(const struct setting *setting, uint64_t seed)
{
    struct month month = {0};
    struct world *world = world_new(seed);
    world->observer.state = &month;
    build_cluster(world, setting);
    schedule_month(world, seed, setting->load_percent, (int64_t[SIZES]){0});
    world_after(world, MINUTE_MS, take_sample, &month);
    process_elect(world, NULL);
    world_run_until(world, EPOCH_MS + MONTH_MS);
    if (world->broken) {
        fprintf(stderr, "bench-cubes: %s\n", world->failure);
        exit(EXIT_FAILURE);
    }
    world_free(world);
    return month.figures;
}

struct search {
    int64_t work_ms[SIZES], most_served_ms;
    struct setting best;
};

/* Tries every way to give the spare cubes to pools of that size and smaller ones. */
static void try_partitions(struct search *search, struct setting setting, int size, int64_t spare)
{
    for (; size && spare >= 0; spare -= 1 << size, setting.pools[size]++)
        try_partitions(search, setting, size - 1, spare);
    if (size)
        return;
    setting.pools[0] += spare;
    int64_t served_ms = 0;
    for (int i = 0; i < SIZES; i++)
        served_ms += MIN(search->work_ms[i], setting.pools[i] * MONTH_MS) << i;
    if (served_ms > search->most_served_ms) {
        search->most_served_ms = served_ms;
        search->best = setting;
    }
}

/* With hindsight: of those that have a pool of each size, the one that has room for most of the month's work.
 */
static struct setting best_partition(uint64_t seed)
{
    struct search search = {0};
    struct world *world = world_new(seed);
    schedule_month(world, seed, LOAD_PERCENT, search.work_ms);
    world_free(world);
    try_partitions(&search,
                   (struct setting){{1, 1, 1, 1, 1, 1, 1}, .slowness = 1, .load_percent = LOAD_PERCENT},
                   SIZES - 1, CUBES - ((1 << SIZES) - 1));
    return search.best;
}

static void print_row(const char *name, struct figures figures, const struct figures *fixed)
{
    printf("  %-44s %8.1f%% %12.0f %9.1f%%\n", name, 100 * figures.in_use / figures.healthy,
           figures.beside_broken / 60, 100 * figures.beside_broken / fixed->beside_broken);
}

static void compare(uint64_t seed)
{
    struct setting partition = best_partition(seed);
    struct figures fixed = play_month(&partition, seed);
    struct buf name = {0};
    buf_puts(&name, "Fixed:");
    for (int size = SIZES; size-- > 0;)
        buf_printf(&name, " %" PRId64 "x%d", partition.pools[size], 1 << size);
    printf("Seed %" PRIu64 ": healthy chips in use while jobs wait; chip-hours idle beside broken hosts, and "
           "over the fixed fleet's\n",
           seed);
    print_row(buf_text(&name), fixed, &fixed);
    buf_fini(&name);
    static const struct {
        const char *name;
        struct setting setting;
    } formed[] = {
        {"Formed", {.slowness = 1, .load_percent = LOAD_PERCENT}},
        {"Formed, GKE ten times slower", {.slowness = SLOWER, .load_percent = LOAD_PERCENT}},
        {"Formed, BestEffortFIFO",
         {.slowness = 1, .load_percent = LOAD_PERCENT, .strategy = STRATEGY_BEST_EFFORT_FIFO}},
        {"Formed, 30% more jobs", {.slowness = 1, .load_percent = HIGH_LOAD_PERCENT}},
    };
    for (size_t i = 0; i < ARRAY_LEN(formed); i++)
        print_row(formed[i].name, play_month(&formed[i].setting, seed), &fixed);
}

int main(int argc, char **argv)
{
    int64_t seed;
    if (argc != 2 || str_to_int(argv[1], &seed)) {
        fputs("usage: bench-cubes SEED\n", stderr);
        return 2;
    }
    compare((uint64_t)seed);
    return EXIT_SUCCESS;
}
