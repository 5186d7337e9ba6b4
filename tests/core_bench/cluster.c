#include "cluster.h"

#include <inttypes.h>

#include "../sim/model/clone.h"
#include "core/types/keys.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { HOST_CHIPS = 4, QUEUES_PER_COHORT = 20, OTHER_LABELS = 20 };

/* Each has a quarter of the hosts, in two zones. */
static const struct model {
    const char *generation, *label, *topology;
    int64_t hosts;
} models[] = {
    {"v5e", "tpu-v5-lite-podslice", "4x4", 4},
    {"v6e", "tpu-v6e-slice", "8x8", 16},
    {"v6e", "tpu-v6e-slice", "16x16", 64},
    {"v5p", "tpu-v5p-slice", "4x4x4", 16},
};
static const char *const classes[] = {"low", "normal", "high"};

#define TEXT(...) arena_printf(cluster->harness.arena, __VA_ARGS__)

void cluster_add_host(struct cluster *cluster, const char *name, label_list own, bool is_in_cube)
{
    struct node *node = harness_blank(&cluster->harness, KIND_NODE, NULL, name);
    struct label *labels = arena_alloc(node->object.arena, OTHER_LABELS + 1 + own.len, sizeof *labels);
    node->labels.at = labels;
    LIST_EACH(struct label, label, cluster->other_labels)
        labels[node->labels.len++] = *label;
    node->hostname = node->object.name;
    labels[node->labels.len++] = (struct label){LABEL_CHIP_COUNT, "4"};
    LIST_EACH(struct label, label, own)
        labels[node->labels.len++] = *label;
    node->is_in_cube = is_in_cube;
    node->managed.state = "free";
    node->boot_id = "boot";
    node->ready = true;
    node->chips = node->chip_capacity = HOST_CHIPS;
    node->cpu_milli = node->memory_milli = INT32_MAX;
    harness_put(&cluster->harness, node);
}

static void add_slice(struct cluster *cluster, const struct model *model, int64_t number)
{
    const char *pool = TEXT("%s-%s-pool-%" PRId64, model->generation, model->topology, number);
    const struct label labels[] = {
        {LABEL_ACCELERATOR, model->label},
        {LABEL_TOPOLOGY, model->topology},
        {LABEL_POOL, pool},
        {LABEL_ZONE, number % 2 ? "east-a" : "east-b"},
    };
    for (int64_t i = 0; i < model->hosts; i++)
        cluster_add_host(cluster, TEXT("%s-%" PRId64, pool, i), (label_list){labels, ARRAY_LEN(labels)},
                         false);
}

static struct tpu_queue *blank_queue(struct cluster *cluster, enum kind kind, const char *name,
                                     const char *parent)
{
    struct tpu_queue *queue = harness_blank(&cluster->harness, kind, NULL, name);
    queue->parent = parent;
    queue->weight_milli = 1000;
    queue->borrow_threshold = INT64_MAX;
    queue->reserve_after_ms = 30 * MINUTE_MS;
    queue->hold_ms = 15 * MINUTE_MS;
    layout_clear(&quota_status_layout, &queue->status);
    return queue;
}

static void add_queue(struct cluster *cluster, int64_t number)
{
    struct harness *harness = &cluster->harness;
    const char *name = TEXT("team-%" PRId64, number),
               *cohort = TEXT("group-%" PRId64, number / QUEUES_PER_COHORT);
    if (number % QUEUES_PER_COHORT == 0)
        harness_put(harness, blank_queue(cluster, KIND_COHORT, cohort, cluster->one_tree ? "company" : NULL));
    harness_put(harness, harness_blank(harness, KIND_NAMESPACE, NULL, name));
    struct tpu_queue *queue = blank_queue(cluster, KIND_QUEUE, name, cohort);
    int64_t chips = cluster->hosts * HOST_CHIPS / (int64_t)ARRAY_LEN(models) / cluster->queues;
    const struct quota quotas[] = {
        {"v5e", chips, 0, UNSET}, {"v6e", 2 * chips, 0, UNSET}, {"v5p", chips, 0, UNSET}};
    queue->quotas.at = arena_copy(queue->object.arena, quotas, 1, sizeof quotas);
    queue->quotas.len = ARRAY_LEN(quotas);
    queue->within_queue = PREEMPT_LOWER;
    queue->reclaim = PREEMPT_ANY;
    harness_put(harness, queue);
}

void cluster_build(struct cluster *cluster)
{
    for (size_t i = 0; i < OTHER_LABELS; i++)
        *(struct label *)LIST_GROW(cluster->harness.arena, cluster->other_labels) =
            (struct label){TEXT(GKE_PREFIX "gke-other-%zu", i), "true"};
    int64_t share = cluster->hosts / (int64_t)ARRAY_LEN(models), left = cluster->hosts;
    /* The smallest come last, and take what the others cannot. */
    for (size_t i = ARRAY_LEN(models); i-- > 0;)
        for (int64_t number = 0; i ? (number + 1) * models[i].hosts <= share : left >= models[i].hosts;
             left -= models[i].hosts)
            add_slice(cluster, &models[i], number++);
    for (size_t i = 0; i < ARRAY_LEN(classes); i++) {
        struct priority_class *class =
            harness_blank(&cluster->harness, KIND_PRIORITY_CLASS, NULL, classes[i]);
        class->value = (int64_t)i * 100;
        harness_put(&cluster->harness, class);
    }
    for (int64_t number = 0; number < cluster->queues; number++)
        add_queue(cluster, number);
}

void cluster_allow_borrowing(struct cluster *cluster)
{
    for (int64_t number = 0; number < cluster->queues; number++) {
        struct tpu_queue *queue = harness_draft(&cluster->harness, KIND_QUEUE, TEXT("team-%" PRId64, number));
        queue->object.generation++;
        struct quota *quotas = LIST_EDIT(queue->object.arena, queue->quotas);
        for (size_t i = 0; i < queue->quotas.len; i++)
            quotas[i].borrowing_limit = UNSET;
        harness_put(&cluster->harness, queue);
    }
}

const char *cluster_submit(struct cluster *cluster, enum class class, int64_t waited_ms)
{
    struct random *random = &cluster->random;
    const char *team = TEXT("team-%" PRId64, random_between(random, 0, cluster->queues - 1));
    struct tpu_job *job =
        harness_blank(&cluster->harness, KIND_JOB, team, TEXT("job-%" PRId64, ++cluster->submitted));
    const struct model *model = &RANDOM_ITEM(random, models);
    job->object.created_ms -= whole_seconds(waited_ms);
    job->accelerator = model->generation;
    job->topology = model->topology;
    job->queue = team;
    job->slices = RANDOM_OF(random, 1, 1, 1, 1, 2, 2, 2, 4, 4, 8);
    job->priority_class = classes[class];
    job->max_run_ms = random_chance(random, 500) ? random_between(random, 120, 2880) * MINUTE_MS : 0;
    job->replicated_job = "slice";
    job->ttl_ms = UNSET;
    job->max_restarts = INT32_MAX;
    job->start_timeout_ms = 30 * MINUTE_MS;
    job->template = (struct template){.text = "{}", .chips = HOST_CHIPS, .grace_ms = 30 * SECOND_MS};
    job->template.cpu_milli = random_between(random, 1000, 100000);
    clone_record(job->object.arena, job)->check.generation = waited_ms != 0;
    const char *key = TEXT("%s", job->object.key);
    harness_put(&cluster->harness, job);
    return key;
}

const struct tpu_job *cluster_running_job(struct cluster *cluster)
{
    const struct map *jobsets = &cluster->harness.objects[KIND_JOBSET];
    const struct tpu_job *chosen = NULL;
    int64_t seen = 0;
    MAP_EACH(struct object, jobset, jobsets) {
        const struct tpu_job *job = map_get(&cluster->harness.objects[KIND_JOB], jobset->key);
        if (job && job->status->phase == PHASE_RUNNING && !random_between(&cluster->random, 0, seen++))
            chosen = job;
    }
    return must((void *)chosen);
}

int64_t cluster_hosts_of(const struct tpu_job *job)
{
    return job->status->chips / job->slices / HOST_CHIPS;
}
