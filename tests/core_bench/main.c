/* bench-core [--one-tree] [--fair-sharing] [PERCENT...]: times the core alone, at those percentages of 65,000
 * hosts, 50,000 waiting jobs and 1,000 queues, and of 4,096 cubes. It fails if the cluster does not end as it
 * should, never for a time. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/str.h"
#include "util/timefmt.h"

#include "cluster.h"
#include "cubes.h"

enum {
    HOSTS = 65000,
    WAITING_JOBS = 50000,
    QUEUES = 1000,
    CUBES = 4096,
    FEWEST_CUBES = 144,
    REPEATS = 10,
    ELECTIONS = 5
};
#define AFTERMATH_MS SECOND_MS

static struct core_options options = {.host_grace_ms = 30 * SECOND_MS,
                                      .fence_timeout_ms = 2 * MINUTE_MS,
                                      .stuck_timeout_ms = MINUTE_MS,
                                      .maintenance_lead_ms = 10 * MINUTE_MS,
                                      .formation_timeout_ms = 3 * MINUTE_MS};

/* A pod has the name of its host. */
static const char *host_of(struct cluster *cluster, const struct tpu_job *job, size_t slice, int64_t host)
{
    return arena_printf(cluster->harness.arena, "%s-%" PRId64, job->status->slices.at[slice].name, host);
}

static struct pod *draft_pod(struct cluster *cluster, const struct tpu_job *job, size_t slice, int64_t host)
{
    return harness_draft(&cluster->harness, KIND_POD,
                         arena_printf(cluster->harness.arena, "%s/%s", job->object.namespace,
                                      host_of(cluster, job, slice, host)));
}

static void renew_node(struct cluster *cluster)
{
    harness_put(&cluster->harness, harness_draft(&cluster->harness, KIND_NODE,
                                                 host_of(cluster, cluster_running_job(cluster), 0, 0)));
}

static void submit_job(struct cluster *cluster)
{
    cluster_submit(cluster, (enum class)RANDOM_OF(&cluster->random, CLASS_LOW, CLASS_NORMAL, CLASS_HIGH), 0);
}

static void crash_worker(struct cluster *cluster)
{
    struct pod *pod = draft_pod(cluster, cluster_running_job(cluster), 0, 0);
    pod->phase = POD_FAILED;
    harness_put(&cluster->harness, pod);
}

static void finish_job(struct cluster *cluster)
{
    const struct tpu_job *job = cluster_running_job(cluster);
    for (size_t slice = 0; slice < job->status->slices.len; slice++) {
        for (int64_t host = 0; host < cluster_hosts_of(job); host++) {
            struct pod *pod = draft_pod(cluster, job, slice, host);
            pod->phase = POD_SUCCEEDED;
            harness_put(&cluster->harness, pod);
        }
    }
}

static void delete_host(struct cluster *cluster)
{
    harness_remove(&cluster->harness, KIND_NODE, host_of(cluster, cluster_running_job(cluster), 0, 0));
}

static void edit_queue(struct cluster *cluster)
{
    struct tpu_queue *queue = harness_draft(&cluster->harness, KIND_QUEUE, "team-0");
    queue->object.generation++;
    queue->hold_ms += SECOND_MS;
    harness_put(&cluster->harness, queue);
}

static int time_order(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void print_row(const char *what, double *times_ms, size_t count)
{
    qsort(times_ms, count, sizeof *times_ms, time_order);
    double sum_ms = 0;
    for (size_t i = 0; i < count; i++)
        sum_ms += times_ms[i];
    printf("  %-42s %7zu %9.2f %9.2f %9.2f %9.2f\n", what, count, times_ms[count / 2], sum_ms / (double)count,
           times_ms[count * 99 / 100], times_ms[count - 1]);
}

static void print_lap(struct harness *harness, const char *what)
{
    print_row(what, harness->steps_ms, harness->steps);
    harness_lap(harness);
}

static void time_event(struct cluster *cluster, const char *what, void (*cause)(struct cluster *))
{
    for (int i = 0; i < MIN(REPEATS, cluster->queues / 2); i++) {
        cause(cluster);
        harness_run(&cluster->harness, AFTERMATH_MS);
    }
    print_lap(&cluster->harness, what);
}

static void elect(struct cluster *cluster)
{
    harness_elect(&cluster->harness, &options);
}

/* Each new leader finds a crashed worker. */
static void time_new_leader(struct cluster *cluster)
{
    struct harness *harness = &cluster->harness;
    double longest_ms[ELECTIONS] = {0}, restart_ms[ELECTIONS] = {0}, all_ms[ELECTIONS] = {0};
    for (size_t i = 0; i < ELECTIONS; i++) {
        crash_worker(cluster);
        elect(cluster);
        harness_lap(harness);
        harness_run(harness, AFTERMATH_MS);
        for (size_t step = 0; step < harness->steps; step++) {
            longest_ms[i] = MAX(longest_ms[i], harness->steps_ms[step]);
            restart_ms[i] += step < harness->steps_to_jobset ? harness->steps_ms[step] : 0;
            all_ms[i] += harness->steps_ms[step];
        }
    }
    print_row("A new leader: its longest step", longest_ms, ELECTIONS);
    print_row("  its steps until it restarts a job", restart_ms, ELECTIONS);
    print_row("  all steps of its first second", all_ms, ELECTIONS);
}

/* The jobs of a cohort wait for quota, and then one of its queues gets much more to lend. */
static bool time_new_reasons(struct cluster *cluster)
{
    struct harness *harness = &cluster->harness;
    harness_run(harness, MINUTE_MS);
    harness_lap(harness);
    struct tpu_queue *queue = harness_draft(harness, KIND_QUEUE, "team-0");
    queue->object.generation++;
    queue->reclaim = PREEMPT_NEVER;
    struct quota *quotas = LIST_EDIT(queue->object.arena, queue->quotas);
    quotas[0].nominal += 1000;
    harness_put(harness, queue);
    int64_t began_ms = harness->now_ms;
    harness_run(harness, MINUTE_MS);
    printf("  More quota gives %" PRId64 " jobs a new reason within %" PRId64 " ms, after %" PRId64
           " of the minute's %" PRId64 " other statuses\n",
           harness->new_reasons, harness->reason_ms - began_ms, harness->details_before, harness->details);
    return harness->new_reasons > 0;
}

static int64_t count_jobs(const struct cluster *cluster, enum phase phase)
{
    int64_t count = 0;
    MAP_EACH(struct tpu_job, job, &cluster->harness.objects[KIND_JOB])
        count += job->status->phase == phase && condition_find(job->status->conditions, "Admitted");
    return count;
}

static void submit_many(struct cluster *cluster, enum class class, int64_t count, int64_t longest_wait_ms)
{
    while (count-- > 0)
        cluster_submit(cluster, class, random_between(&cluster->random, SECOND_MS, longest_wait_ms));
    harness_run(&cluster->harness, 3 * SECOND_MS);
}

/* By a core that takes far larger batches than it should, which saves minutes. */
static bool fill(struct cluster *cluster)
{
    struct harness *harness = &cluster->harness;
    struct core_options hasty = options;
    hasty.batch = 2048;
    cluster_build(cluster);
    harness_elect(harness, &hasty);
    /* The most urgent come first and borrowers last, which is where preemption would have put them in time.
     */
    submit_many(cluster, CLASS_HIGH, cluster->waiting_jobs / 50, SECOND_MS);
    submit_many(cluster, CLASS_NORMAL, cluster->waiting_jobs / 2, SECOND_MS);
    cluster_allow_borrowing(cluster);
    harness_run(harness, 3 * SECOND_MS);
    submit_many(cluster, CLASS_NORMAL, cluster->waiting_jobs / 5, 4 * HOUR_MS);
    for (int64_t missing; (missing = cluster->waiting_jobs - count_jobs(cluster, PHASE_QUEUED)) > 0;) {
        submit_many(cluster, CLASS_LOW, missing, 4 * HOUR_MS);
        if (count_jobs(cluster, PHASE_QUEUED) + count_jobs(cluster, PHASE_RUNNING) != cluster->submitted)
            return false;
    }
    elect(cluster);
    harness_run(harness, MINUTE_MS); /* or the first event would be timed amid a new leader's work */
    harness_lap(harness);
    return true;
}

static bool measure(int64_t percent, bool one_tree)
{
    struct cluster cluster = {.harness = {.arena = arena_new(), .now_ms = INT64_C(1800000000000)},
                              .hosts = HOSTS * percent / 100,
                              .waiting_jobs = WAITING_JOBS * percent / 100,
                              .queues = QUEUES * percent / 100,
                              .one_tree = one_tree};
    struct harness *harness = &cluster.harness;
    if (!fill(&cluster)) {
        fputs("bench-core: some jobs neither run nor say why they wait\n", stderr);
        harness_fini(harness);
        return false;
    }
    printf("%zu hosts in %zu slices, %" PRId64 " queues, %" PRId64 " waiting jobs, %" PRId64
           " running with %zu pods\n",
           map_len(&harness->objects[KIND_NODE]), map_len(&harness->objects[KIND_SLICE]), cluster.queues,
           count_jobs(&cluster, PHASE_QUEUED), count_jobs(&cluster, PHASE_RUNNING),
           map_len(&harness->objects[KIND_POD]));
    printf("  %-42s %7s %9s %9s %9s %9s\n", "Processor time of a step, in ms", "steps", "median", "mean",
           "99%", "longest");

    time_event(&cluster, "After a node's status is renewed", renew_node);
    time_event(&cluster, "After a job is submitted", submit_job);
    time_event(&cluster, "After a worker crashes", crash_worker);
    time_event(&cluster, "After a job finishes", finish_job);
    time_event(&cluster, "After a host is deleted", delete_host);
    time_event(&cluster, "After a queue is edited", edit_queue);
    time_new_leader(&cluster);

    bool is_sound = time_new_reasons(&cluster) &&
                    count_jobs(&cluster, PHASE_SUCCEEDED) == MIN(REPEATS, cluster.queues / 2) &&
                    !count_jobs(&cluster, PHASE_STARTING);
    if (!is_sound)
        fputs("bench-core: some jobs have not finished, started or been told as they should\n", stderr);
    harness_fini(harness);
    return is_sound;
}

int main(int argc, char **argv)
{
    bool one_tree = false;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++) {
        int64_t percent;
        if (str_eq(argv[i], "--one-tree")) {
            one_tree = true;
        } else if (str_eq(argv[i], "--fair-sharing")) {
            options.fair_sharing = true;
        } else if (str_to_int(argv[i], &percent) || percent < 1 || percent > 1000) {
            fputs("usage: bench-core [--one-tree] [--fair-sharing] PERCENT...\n", stderr);
            return 2;
        } else if (!cubes_measure(&options, MAX(CUBES * percent / 100, FEWEST_CUBES)) ||
                   !measure(percent, one_tree)) {
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
