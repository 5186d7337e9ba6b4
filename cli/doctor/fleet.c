#include "core/types/keys.h"
#include "core/types/match.h"
#include "doctor/checks.h"
#include "util/clock.h"
#include "util/timefmt.h"
#include "views/job.h"

enum { MOST_NAMED = 3, MOST_FINDINGS = 10, SLOW_DELETION_MS = 15 * SECOND_MS };

#define FIRST_QUEUE                                                                                          \
    "Apply this: {apiVersion: " OUR_API ", kind: TpuQueue, metadata: {name: default}, "                      \
    "spec: {namespaceSelector: {}, unlimited: true}}"

/* Returns whether they could be listed. */
static bool load(struct examination *exam, const char *topic, struct query query, struct vec *objects)
{
    struct reply reply = store_load(exam->cli, exam->store, query, false);
    *objects = store_objects(exam->cli->arena, exam->store, query.kind);
    if (reply.code == 403)
        finding_add(exam, LEVEL_SKIPPED, topic,
                    textf(exam->cli, "you may not list %s", api_kinds[query.kind].resource), NULL);
    else if (!reply_is_ok(reply))
        finding_add(exam, LEVEL_PROBLEM, topic, cluster_explain(exam->cli, query, reply),
                    "Try again; if it lasts, check the API server's health.");
    return reply_is_ok(reply);
}

/* Closes a topic whose findings start at `first`: keeps a few, or else says that all is well. */
static void conclude(struct examination *exam, size_t first, const char *topic, const char *all_is_well,
                     const char *command)
{
    size_t count = exam->findings.len - first;
    if (!count)
        finding_add(exam, LEVEL_OK, topic, all_is_well, NULL);
    if (count <= MOST_FINDINGS)
        return;
    enum level worst = LEVEL_WARNING;
    for (size_t i = first + MOST_FINDINGS; i < exam->findings.len; i++)
        worst = MAX(worst, ((const struct finding *)exam->findings.at[i])->level);
    exam->findings.len = first + MOST_FINDINGS;
    finding_add(exam, worst, topic, textf(exam->cli, "and %zu more", count - MOST_FINDINGS),
                textf(exam->cli, "'kubectl tpu %s' lists them.", command));
}

static void check_nodes(struct examination *exam)
{
    struct cli *cli = exam->cli;
    struct vec nodes;
    if (!load(exam, "nodes",
              (struct query){.kind = KIND_NODE, .labels = LABEL_ACCELERATOR, .metadata_only = true}, &nodes))
        return;
    text_list unmanaged = {0};
    VEC_EACH(struct node, node, &nodes)
        if (!node->managed.state)
            words_add(cli->arena, &unmanaged, node->object.name);
    if (!nodes.len)
        finding_add(exam, LEVEL_WARNING, "nodes", "no node has the label " LABEL_ACCELERATOR,
                    "Add a TPU node pool, unless yours scale from zero.");
    else if (unmanaged.len)
        finding_add(exam, LEVEL_WARNING, "nodes",
                    textf(cli, "%zu of %s are not managed: %s", unmanaged.len,
                          words_count(cli->arena, (int64_t)nodes.len, "TPU node"),
                          words_list(cli->arena, unmanaged, MOST_NAMED)),
                    "Check that the controller runs, that its --node-selector matches them and that it may "
                    "patch nodes.");
    else
        finding_add(exam, LEVEL_OK, "nodes",
                    textf(cli, "%s, all managed", words_count(cli->arena, (int64_t)nodes.len, "TPU node")),
                    NULL);
}

static const char *idle_hold_remedy(struct cli *cli, const char *name, const struct vec *slices)
{
    text_list real = {0};
    VEC_EACH(struct tpu_slice, slice, slices)
        if (slice->status.hosts)
            words_add(cli->arena, &real, slice->object.name);
    const char *guess = words_suggest(cli->arena, name, real);
    return textf(cli, "Unless that pool is yet to come, run 'kubectl delete tpuslice %s'%s", name,
                 str_or(guess, "."));
}

static const char *slice_remedy(struct cli *cli, const struct tpu_slice *slice, const struct vec *slices)
{
    const char *name = slice->object.name, *reason = slice->status.reason;
    bool is_held =
        hold_lies_ahead(slice->hold, &slice->hold_terms, clock_now_ms()) && slice->status.state == STATE_HELD;
    if (is_held && !slice->status.hosts)
        return idle_hold_remedy(cli, name, slices);
    if (is_held)
        return textf(cli, "Release it: kubectl tpu release %s", name);
    if (slice->status.quarantined_until_ms)
        return "That lifts by itself, or at once with 'kubectl label node HOST " LABEL_STATE
               "=free --overwrite'.";
    if (str_contains(reason, "which is not Slicegate's"))
        return "Wait for that Slice to go, or delete it. Remove any other controller that forms Slices here.";
    if (str_contains(reason, "has been deleting its Slice"))
        return "See 'kubectl describe slices.accelerator.gke.io NAME'. Leave its finalizer, or the hosts are "
               "never released.";
    if (str_contains(reason, LABEL_CUBE_STATE))
        return "It is used again once GKE calls it HEALTHY or DEGRADED.";
    if (slice->status.state == STATE_OCCUPIED)
        return "Wait for that pod to end, or delete it.";
    if (str_contains(reason, "is labelled " LABEL_STATE))
        return "Whoever set that label must remove it, or set it to free.";
    if (str_contains(reason, USES_DRA) || str_contains(reason, "dynamic-slicing"))
        return textf(
            cli,
            "Nothing is broken, but no TpuSliceJob can run there. To leave such pools to others, give the "
            "controller --node-selector='%s'.",
            str_contains(reason, USES_DRA) ? LABEL_DRA "!=true" : LABEL_TOPOLOGY_MODE "!=PROVISION_ONLY");
    if (str_contains(reason, "is pinned for a JobSet"))
        return "It is free again once that JobSet's label and taint are taken off its hosts.";
    if (str_contains(reason, "cannot be labelled"))
        return "Let the controller patch that node: its log has the whole refusal.";
    if (str_contains(reason, "cordoned"))
        return "When the work on the host is done, run 'kubectl uncordon HOST'.";
    if (str_contains(reason, "maintenance"))
        return "It is free again after the maintenance. A pool that expires needs replacing.";
    return "See 'kubectl describe node HOST', and whether GKE is creating or repairing the pool.";
}

static void check_slices(struct examination *exam)
{
    struct cli *cli = exam->cli;
    struct vec slices;
    if (!load(exam, "slices", (struct query){.kind = KIND_SLICE}, &slices) || !slices.len)
        return;
    check_cubes(exam, &slices);
    size_t first = exam->findings.len;
    VEC_EACH(struct tpu_slice, slice, &slices)
        if (slice->status.reason && !str_contains(slice->status.reason, NO_SLICE_API))
            finding_add(exam, LEVEL_WARNING, "slices",
                        textf(cli, "%s is %s: %s", slice->object.name,
                              str_or(state_names[slice->status.state], "new"), slice->status.reason),
                        slice_remedy(cli, slice, &slices));
    bool lacks_api = false;
    VEC_EACH(struct tpu_slice, slice, &slices)
        lacks_api |= str_contains(slice->status.reason, NO_SLICE_API);
    if (!lacks_api || exam->findings.len > first)
        conclude(exam, first, "slices",
                 textf(cli, "%s, all healthy", words_count(cli->arena, (int64_t)slices.len, "slice")),
                 "slices");
}

static void check_queue(struct examination *exam, const struct tpu_queue *queue)
{
    const struct condition *active = condition_find(queue->status.conditions, "Active");
    if (!active)
        return;
    const char *name = queue->object.name,
               *message = textf(exam->cli, "%s: %s", name, str_or(active->message, ""));
    if (str_eq(active->reason, "Stopped"))
        finding_add(exam, LEVEL_WARNING, "queues", message,
                    textf(exam->cli, "Set that with 'kubectl edit tpuqueue %s'.", name));
    else if (!str_eq(active->status, "True"))
        finding_add(exam, LEVEL_PROBLEM, "queues", message,
                    "Mend it with 'kubectl edit tpuqueue' or 'kubectl edit tpucohort'.");
    else if (str_contains(active->message, "no slice has"))
        finding_add(exam, LEVEL_WARNING, "queues", message,
                    "Compare the quota's flavors with those of 'kubectl tpu slices'.");
}

/* Chips of two generations are not worth the same, in quota or in money. */
static void check_generations(struct examination *exam, const char *flavor)
{
    struct cli *cli = exam->cli;
    struct vec slices = store_objects(cli->arena, exam->store, KIND_SLICE);
    text_list generations = {0};
    VEC_EACH(struct tpu_slice, slice, &slices)
        if (str_eq(slice->status.flavor, flavor) && slice->status.accelerator &&
            str_index(slice->status.accelerator, generations.at, generations.len) < 0)
            words_add(cli->arena, &generations, slice->status.accelerator);
    if (generations.len > 1)
        finding_add(exam, LEVEL_WARNING, "flavors",
                    textf(cli, "%s has slices of several generations: %s", flavor,
                          words_list(cli->arena, generations, generations.len)),
                    "Unless that is meant, add " LABEL_ACCELERATOR " to its spec.nodeLabels.");
}

static void check_flavors(struct examination *exam)
{
    struct vec flavors;
    load(exam, "flavors", (struct query){.kind = KIND_FLAVOR}, &flavors);
    VEC_EACH(struct tpu_flavor, flavor, &flavors) {
        check_generations(exam, flavor->object.name);
        const struct condition *active = condition_find(flavor->status.conditions, "Active");
        if (active && !str_eq(active->status, "True"))
            finding_add(exam, LEVEL_WARNING, "flavors",
                        textf(exam->cli, "%s: %s", flavor->object.name, str_or(active->message, "")),
                        textf(exam->cli,
                              "Provide what it lacks, or change it with 'kubectl edit tpuflavor %s'.",
                              flavor->object.name));
    }
}

static bool is_granted(const struct vec *queues, const char *flavor)
{
    VEC_EACH(struct tpu_queue, queue, queues) {
        if (queue->unlimited)
            return true;
        LIST_EACH(struct quota, quota, queue->quotas)
            if (str_eq(quota->flavor, flavor))
                return true;
    }
    return false;
}

static void check_open_queue(struct examination *exam, const struct tpu_queue *queue,
                             const struct vec *queues)
{
    struct cli *cli = exam->cli;
    text_list limited = {0};
    VEC_EACH(struct tpu_queue, other, queues)
        if (!other->unlimited)
            words_add(cli->arena, &limited, other->object.name);
    if (queue->unlimited && !queue->namespace_selector.len && queue->stop_policy == STOP_NONE && limited.len)
        finding_add(exam, LEVEL_WARNING, "queues",
                    textf(cli,
                          "%s has no limit and serves every namespace, so anyone can pass the quotas of %s",
                          queue->object.name, words_list(cli->arena, limited, MOST_NAMED)),
                    "Give it quotas or a namespaceSelector, or delete it. The chart's goes with "
                    "defaultQueue.enabled=false.");
}

static void check_queues(struct examination *exam)
{
    struct cli *cli = exam->cli;
    struct vec queues, slices = store_objects(cli->arena, exam->store, KIND_SLICE);
    if (!load(exam, "queues", (struct query){.kind = KIND_QUEUE}, &queues))
        return;
    if (!queues.len) {
        finding_add(exam, LEVEL_PROBLEM, "queues", "there is no TpuQueue, so no job can start", FIRST_QUEUE);
        return;
    }
    size_t first = exam->findings.len;
    VEC_EACH(struct tpu_queue, queue, &queues) {
        check_queue(exam, queue);
        check_open_queue(exam, queue, &queues);
    }
    text_list idle = {0};
    VEC_EACH(struct tpu_slice, slice, &slices) {
        const char *flavor = slice->status.flavor;
        if (flavor && str_index(flavor, idle.at, idle.len) < 0 && !is_granted(&queues, flavor))
            words_add(cli->arena, &idle, flavor);
    }
    if (idle.len)
        finding_add(exam, LEVEL_WARNING, "queues",
                    textf(cli, "no queue has quota in %s, so those slices stay idle",
                          words_list(cli->arena, idle, idle.len)),
                    "Add the flavor to a queue's spec.quotas.");
    conclude(exam, first, "queues",
             textf(cli, "%s, all active", words_count(cli->arena, (int64_t)queues.len, "queue")), "queues");
}

static bool is_stuck_in_deletion(const struct tpu_job *job)
{
    int64_t grace_ms = job->template.grace_ms;
    LIST_EACH(struct companion, companion, job->companions)
        grace_ms = MAX(grace_ms, companion->template.grace_ms);
    return job->object.deleted_ms && job->has_finalizer &&
           job->object.deleted_ms + grace_ms + SLOW_DELETION_MS < clock_now_ms();
}

/* Those of every namespace, unless one is named or no other may be read. */
static void check_jobs(struct examination *exam)
{
    struct cli *cli = exam->cli;
    struct query query = {.kind = KIND_JOB, .namespace = args_text(&cli->args, "namespace")};
    if (!query.namespace &&
        cluster_get(cli, textf(cli, "%s?limit=1", api_path(cli->arena, KIND_JOB, NULL, NULL))).code == 403)
        query.namespace = cluster_namespace(cli);
    struct vec jobs;
    if (!load(exam, "jobs", query, &jobs))
        return;
    size_t first = exam->findings.len;
    VEC_EACH(struct tpu_job, job, &jobs) {
        bool urgent = false;
        const char *advice = job_advice(cli->arena, job, &urgent);
        const struct condition *situation = job_situation(job);
        if (is_stuck_in_deletion(job))
            finding_add(
                exam, LEVEL_WARNING, "jobs",
                textf(cli, "%s was deleted %s ago, and is still there", job->object.key,
                      words_duration(cli->arena, clock_now_ms() - job->object.deleted_ms)),
                textf(cli,
                      "It goes once a controller has seen its pods stop: 'kubectl tpu status %s' lists them.",
                      job->object.key));
        else if (!job->status->phase && job->object.created_ms < clock_now_ms() - MINUTE_MS)
            finding_add(exam, LEVEL_PROBLEM, "jobs", textf(cli, "no controller has seen %s", job->object.key),
                        "Have the cluster's administrator check that the controller runs and is ready.");
        else if (urgent && situation)
            finding_add(exam, LEVEL_WARNING, "jobs",
                        textf(cli, "%s cannot start: %s", job->object.key,
                              str_or(situation->message, situation->reason)),
                        advice);
    }
    conclude(exam, first, "jobs",
             textf(cli, "no job in %s is stuck", cluster_scope_text(cli, query.namespace)), "status -A");
}

void check_fleet(struct examination *exam)
{
    check_nodes(exam);
    check_slices(exam);
    check_flavors(exam);
    check_queues(exam);
    check_jobs(exam);
}
