/* simulate COUNT [FIRST]: plays that many seeds on every core.
 * simulate --replay SEED: plays one, and prints all that happens.
 * simulate --digests COUNT: prints a digest of each seed's writes and their times, to compare two builds. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/hash.h"
#include "util/str.h"

#include "chaos/chaos.h"
#include "model/gangs.h"
#include "model/request.h"
#include "oracle/oracle.h"

enum { MOST_PROCESSES = 64, MOST_FAILURES = 20, HANG_CPU_S = 30 };

/* Shared between the players, which are processes so that one that dies can be named by its seed. */
struct score {
    _Atomic int64_t next_seed, passed, failed;
    _Atomic int64_t jobs, attempts, preemptions, faults, crashes, writes;
    _Atomic int64_t divided, accompanied, grouped, scale_ups, formations, smaller, resizes, shrinks;
    int64_t playing[MOST_PROCESSES];
};

static void report_failure(struct score *score, int64_t seed, const char *promise, const char *how)
{
    score->failed++;
    printf("seed %" PRId64 " broke \"%s\": %s\n  replay it with: make test-sim SEED=%" PRId64 "\n", seed,
           promise, how, seed);
    fflush(stdout);
}

static struct world *play_world(int64_t seed, size_t batch, bool skip_nothing, bool tracing)
{
    struct world *world = world_new((uint64_t)seed);
    world->tracing = tracing;
    world->has_gangs = seed % 5 >= 3;
    world->has_servers = seed % 5 == 4;
    world->has_elastic_jobs = seed % 11 < 4;
    world->has_cubes = seed % 7 == 6;
    world->options.batch = batch;
    world->options.skip_nothing = skip_nothing;
    chaos_play(world);
    return world;
}

static size_t batch_of(int64_t seed)
{
    return seed % 4 == 1 ? (size_t)(seed / 12 % 3 + 1) : 0;
}

static void print_digests(int64_t count)
{
    for (int64_t seed = 1; seed <= count; seed++) {
        struct world *world = play_world(seed, batch_of(seed), false, false);
        uint64_t digest = 0;
        VEC_EACH(struct request, request, &world->requests)
            digest = hash_fold(hash_fold(digest, request->digest), (uint64_t)request->sent_ms);
        printf("%" PRId64 " %016" PRIx64 "\n", seed, digest);
        world_free(world);
    }
}

static void play(struct score *score, int64_t seed, bool tracing)
{
    /* One seed in four has batches so small that its few jobs overflow them. One in three is played twice. */
    size_t batch = batch_of(seed);
    struct world *world = play_world(seed, batch, false, tracing);
    if (seed % 3 == 0 && !world->broken) {
        if (tracing)
            puts("Once more, with a core that skips nothing:");
        struct world *thorough = play_world(seed, batch, true, tracing);
        oracle_compare(world, thorough);
        world_free(thorough);
    }
    if (world->broken)
        report_failure(score, seed, world->broken, world->failure);
    else
        score->passed++;
    score->jobs += (int64_t)world->jobs.len;
    score->attempts += (int64_t)world->runs.len;
    VEC_EACH(struct job, job, &world->jobs)
        LIST_EACH(struct attempt, attempt, job->stored->job->status->history) {
            score->preemptions += attempt->cause == CAUSE_PREEMPTED;
            score->shrinks += attempt->cause == CAUSE_PREEMPTED && str_starts(attempt->message, "shrunk");
            score->resizes += attempt->cause == CAUSE_RESIZED;
        }
    VEC_EACH(struct run, run, &world->runs) {
        score->smaller += run->slices < run->spec->slices;
        score->divided += run->spec->allow_subslice;
        score->grouped += run->job->gang && run->job->gang->owner;
        score->accompanied += run->spec->companions.len != 0;
    }
    score->scale_ups += world->scale_ups;
    score->formations += world->formations;
    score->faults += world->faults;
    score->crashes += world->crashes;
    score->writes += (int64_t)world->requests.len;
    world_free(world);
}

static pid_t start_player(struct score *score, size_t player, int64_t end_seed)
{
    pid_t pid = fork();
    if (pid < 0) {
        perror("simulate: fork");
        exit(EXIT_FAILURE);
    }
    if (pid)
        return pid;
    for (int64_t seed; score->failed < MOST_FAILURES && (seed = score->next_seed++) < end_seed;) {
        score->playing[player] = seed;
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {.tv_sec = HANG_CPU_S}}, NULL);
        play(score, seed, false);
    }
    exit(EXIT_SUCCESS);
}

static void play_all(struct score *score, int64_t first_seed, int64_t count)
{
    pid_t pids[MOST_PROCESSES];
    size_t players = (size_t)MAX(MIN(sysconf(_SC_NPROCESSORS_ONLN), MOST_PROCESSES), 1);
    score->next_seed = first_seed;
    for (size_t player = 0; player < players; player++)
        pids[player] = start_player(score, player, first_seed + count);
    int status;
    for (pid_t pid; (pid = wait(&status)) > 0;) {
        for (size_t player = 0; player < players; player++) {
            if (pids[player] != pid || status == 0)
                continue;
            report_failure(score, score->playing[player], "the process",
                           "it crashed or hung, or it or an earlier seed leaked");
            pids[player] = start_player(score, player, first_seed + count);
        }
    }
}

int main(int argc, char **argv)
{
    bool replay = argc == 3 && str_eq(argv[1], "--replay");
    int64_t count = 1, seed = 1;
    if (argc == 3 && str_eq(argv[1], "--digests") && str_to_int(argv[2], &count) == 0) {
        print_digests(count);
        return EXIT_SUCCESS;
    }
    if (argc < 2 || argc > 3 || (!replay && (str_to_int(argv[1], &count) || count < 1)) ||
        (argc == 3 && str_to_int(argv[2], &seed))) {
        fputs("usage: simulate COUNT [FIRST] | simulate --replay SEED | simulate --digests COUNT\n", stderr);
        return 2;
    }
    struct score *score =
        mmap(NULL, sizeof *score, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (score == MAP_FAILED) {
        perror("simulate: mmap");
        return EXIT_FAILURE;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (replay)
        play(score, seed, true);
    else
        play_all(score, seed, count);
    printf("%" PRId64 " jobs, %" PRId64 " attempts, %" PRId64 " preemptions, %" PRId64
           " faults of slices, %" PRId64 " crashes of the controller, %" PRId64 " requests\n",
           score->jobs, score->attempts, score->preemptions, score->faults, score->crashes, score->writes);
    printf("%" PRId64 " attempts that allowed a sub-slice, %" PRId64 " with a companion, %" PRId64
           " of a group, %" PRId64 " slices provisioned, %" PRId64 " formed from cubes\n",
           score->divided, score->accompanied, score->grouped, score->scale_ups, score->formations);
    printf("%" PRId64 " attempts on a smaller count, %" PRId64 " that ended to resize, %" PRId64
           " shrunk for a preemptor\n",
           score->smaller, score->resizes, score->shrinks);
    printf("%" PRId64 " passed, %" PRId64 " failed\n", score->passed, score->failed);
    return score->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
