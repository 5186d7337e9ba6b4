/* Does to a file what the mutating admission policies do to its objects. */
#include "api/read_source.h"
#include "commands/commands.h"
#include "core/types/keys.h"
#include "core/types/shape.h"

#define KUEUE_QUEUE "kueue.x-k8s.io/queue-name"
enum { DEFAULT_BACKOFF_LIMIT = 6 };

static cJSON *meta(cJSON *object, const char *map)
{
    return json_edit_map(json_edit_map(object, "metadata"), map);
}

static void move_queue(cJSON *object)
{
    if (find_label(object, KUEUE_QUEUE)) {
        json_set(meta(object, "labels"), LABEL_KUEUE_QUEUE, json_string(find_label(object, KUEUE_QUEUE)));
        cJSON_DeleteItemFromObjectCaseSensitive(meta(object, "labels"), KUEUE_QUEUE);
    }
}

/* GKE refuses a TPU pod that selects no topology. */
static void select_topology(cJSON *template)
{
    cJSON *selector = json_at(template, "spec.nodeSelector");
    if (str_eq(cJSON_GetStringValue(json_get(selector, LABEL_ACCELERATOR)), CUBE_GENERATION) &&
        !json_get(selector, LABEL_TOPOLOGY))
        json_set(selector, LABEL_TOPOLOGY, json_string(find_annotation(template, ANNOTATION_SUBSLICE)));
}

static void add_gate(cJSON *template)
{
    select_topology(template);
    cJSON *gates = json_edit_list(json_edit_map(template, "spec"), "schedulingGates");
    if (!find_named(gates, GATE))
        json_push(gates, JSON_OBJECT({"name", json_string(GATE)}));
    move_queue(template);
}

static void mark(cJSON *object)
{
    json_set(meta(object, "labels"), LABEL_MANAGED, json_string("true"));
    move_queue(object);
}

static void prepare_jobset(cJSON *jobset)
{
    cJSON *list = json_at(jobset, "spec.replicatedJobs"), *item;
    bool wants_chips = false;
    cJSON_ArrayForEach(item, list)
        wants_chips |= template_wants_chips(json_at(item, "template.spec.template"));
    if (!wants_chips)
        return;

    mark(jobset);
    cJSON *rules = json_edit_list(json_edit_map(json_get(jobset, "spec"), "failurePolicy"), "rules");
    if (!find_named(rules, "slicegate"))
        cJSON_InsertItemInArray(rules, 0,
                                JSON_OBJECT({"name", json_string("slicegate")},
                                            {"action", json_string("RestartJobSetAndIgnoreMaxRestarts")}));
    cJSON_ArrayForEach(item, list) {
        cJSON *template = json_at(item, "template.spec.template");
        if (!cJSON_IsObject(template))
            continue;
        add_gate(template);
        json_set(meta(template, "annotations"), ANNOTATION_GANG, json_string("true"));
        if (template_wants_chips(template))
            json_set(meta(template, "annotations"), ANNOTATION_PINNED, json_string("true"));
    }
}

static void prepare_job(struct cli *cli, cJSON *job)
{
    cJSON *template = json_at(job, "spec.template"), *limit = json_at(job, "spec.backoffLimit");
    if (!template_wants_chips(template))
        return;
    mark(job);
    add_gate(template);
    if (read_slice_request(cli->arena, template).hosts == 1 || find_annotation(job, ANNOTATION_BACKOFF_LIMIT))
        return;
    json_set(meta(job, "annotations"), ANNOTATION_BACKOFF_LIMIT,
             json_string(textf(cli, "%d", cJSON_IsNumber(limit) ? limit->valueint : DEFAULT_BACKOFF_LIMIT)));
    json_set(json_get(job, "spec"), "backoffLimit", json_int(INT32_MAX));
}

static void gate_if_needed(cJSON *owner, cJSON *template)
{
    if (template_wants_chips(template)) {
        mark(owner);
        add_gate(template);
    }
}

static void prepare_set(cJSON *set)
{
    gate_if_needed(set, json_at(set, "spec.leaderWorkerTemplate.leaderTemplate"));
    gate_if_needed(set, json_at(set, "spec.leaderWorkerTemplate.workerTemplate"));
}

static void prepare_ray(cJSON *owner, const char *path)
{
    cJSON *cluster = json_at(owner, path), *worker_group;
    gate_if_needed(owner, json_at(cluster, "headGroupSpec.template"));
    cJSON_ArrayForEach(worker_group, json_get(cluster, "workerGroupSpecs"))
        gate_if_needed(owner, json_get(worker_group, "template"));
}

static void prepare(struct cli *cli, cJSON *object)
{
    const char *kind = json_text_at(object, "kind");
    cJSON *template = str_eq(kind, "Pod") ? object : json_at(object, "spec.template"), *item;
    if (str_eq(kind, "JobSet"))
        prepare_jobset(object);
    else if (str_eq(kind, "Job") || str_eq(kind, "CronJob"))
        prepare_job(cli, str_eq(kind, "Job") ? object : json_at(object, "spec.jobTemplate"));
    else if (str_eq(kind, "LeaderWorkerSet"))
        prepare_set(object);
    else if (str_eq(kind, "RayCluster") || str_eq(kind, "RayJob"))
        prepare_ray(object, str_eq(kind, "RayJob") ? "spec.rayClusterSpec" : "spec");
    else if (str_ends(kind, "List"))
        cJSON_ArrayForEach(item, json_get(object, "items"))
            prepare(cli, item);
    else if (!str_eq(kind, "TpuSliceJob") && template_wants_chips(template))
        add_gate(template);
}

static int run(struct cli *cli)
{
    const cJSON *documents = NULL;
    int status = cli_read_files(cli, &documents);
    if (status)
        return status;
    cJSON *objects = json_copy(documents), *object;
    cJSON_ArrayForEach(object, objects)
        prepare(cli, object);
    return cli_print_objects(cli, objects);
}

const struct command prepare_command = {
    .name = "prepare",
    .summary = "Make your own TPU workloads wait for Slicegate",
    .details =
        "Only a cluster without MutatingAdmissionPolicy needs this. It adds the scheduling gate, and what "
        "else those policies would. Other objects pass through.",
    .examples = EXAMPLES("# Submit a JobSet to a managed namespace",
                         "kubectl tpu prepare -f jobset.yaml | kubectl apply -f -"),
    .flags = FLAGS({"filename", 'f', "FILE", "YAML or JSON, or - for standard input; may be repeated"}),
    .formats = "json|yaml",
    .run = run,
};
