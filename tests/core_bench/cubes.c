#include "cubes.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/types/keys.h"
#include "util/timefmt.h"

#include "cluster.h"

enum { CUBE_HOSTS = 16, BLOCK_CUBES = 144, MOST_JOBS = 10 };

#define TEXT(...) arena_printf(cluster->harness.arena, __VA_ARGS__)

static void add_cube(struct cluster *cluster, int64_t number)
{
    const char *pool = TEXT("cube-%" PRId64, number), *block = TEXT("block-%" PRId64, number / BLOCK_CUBES);
    for (int64_t i = 0; i < CUBE_HOSTS; i++) {
        const struct label labels[] = {
            {LABEL_ACCELERATOR, "tpu7x"}, {LABEL_POOL, pool},    {LABEL_ZONE, "east-a"},
            {LABEL_BLOCK, block},         {LABEL_CUBE_ID, pool}, {LABEL_CUBE_STATE, "HEALTHY"},
        };
        cluster_add_host(cluster, TEXT("%s-%" PRId64, pool, i), (label_list){labels, ARRAY_LEN(labels)},
                         true);
    }
}

static double admit(struct cluster *cluster)
{
    struct harness *harness = &cluster->harness;
    harness_lap(harness);
    struct tpu_job *job = harness_draft(harness, KIND_JOB, cluster_submit(cluster, CLASS_NORMAL, 0));
    job->accelerator = "tpu7x";
    job->topology = "16x24x24";
    job->slices = 1;
    harness_put(harness, job);
    harness_run(harness, SECOND_MS);
    double longest_ms = 0;
    for (size_t i = 0; i < harness->steps; i++)
        longest_ms = MAX(longest_ms, harness->steps_ms[i]);
    return longest_ms;
}

bool cubes_measure(const struct core_options *options, int64_t cubes)
{
    struct cluster cluster = {.harness = {.arena = arena_new(), .now_ms = INT64_C(1800000000000)},
                              .queues = 1};
    struct harness *harness = &cluster.harness;
    cluster_build(&cluster);
    struct tpu_queue *queue = harness_draft(harness, KIND_QUEUE, "team-0");
    queue->unlimited = true;
    queue->parent = NULL;
    queue->quotas.len = 0;
    harness_put(harness, queue);
    for (int64_t number = 0; number < cubes; number++)
        add_cube(&cluster, number);
    harness_elect(harness, options);
    harness_run(harness, MINUTE_MS);

    size_t jobs = (size_t)MIN(cubes / BLOCK_CUBES, MOST_JOBS);
    printf("%" PRId64 " cubes. The longest step of each admission of %d, in ms:", cubes, BLOCK_CUBES);
    for (size_t i = 0; i < jobs; i++)
        printf(" %.1f", admit(&cluster));
    putchar('\n');
    bool all_formed = map_len(&harness->objects[KIND_GKE_SLICE]) == jobs;
    harness_fini(harness);
    return all_formed;
}
