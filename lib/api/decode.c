#include "api/decode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/kinds.h"
#include "api/read.h"
#include "api/read_source.h"
#include "core/types/keys.h"
#include "core/types/match.h"
#include "core/types/shape.h"
#include "util/layout_json.h"
#include "util/str.h"
#include "util/timefmt.h"

#define MULTI_TIER_DRIVER "multitier-checkpoint.csi.storage.gke.io"
#define GROW_AFTER_MS (30 * MINUTE_MS) /* for resizing a job that is not elastic */
#define LARGEST_AMOUNT 1e9             /* of chips, weight or money: keeps sums and products in range */

static const char *const stop_policies[] = {"None", "Hold", "HoldAndDrain"};

/* Kueue would take the JobSet for its own, and the rest we set ourselves. */
static bool stays_on_job(const char *key)
{
    return str_contains(key, "kueue.x-k8s.io/") || str_starts(key, "kubectl.kubernetes.io/") ||
           str_eq(key, LABEL_MANAGED) || str_eq(key, ANNOTATION_EXCLUSIVE) || str_eq(key, ANNOTATION_PINNED);
}

static void read_finalizers(struct json_reader *reader, const cJSON *json, struct tpu_job *job)
{
    text_list all = read_texts(reader, json, "metadata.finalizers");
    LIST_EACH(const char *, finalizer, all) {
        if (str_eq(*finalizer, FINALIZER))
            job->has_finalizer = true;
        else
            *(const char **)LIST_GROW(reader->arena, job->other_finalizers) = *finalizer;
    }
}

static void read_restart(struct json_reader *reader, const cJSON *json, struct tpu_job *job)
{
    job->max_restarts = json_read_int(reader, json, "spec.restart.maxRestarts", 0);
    job->start_timeout_ms = read_seconds_as_ms(reader, json, "spec.restart.startTimeoutSeconds", 0);
    job->progress_timeout_ms = read_seconds_as_ms(reader, json, "spec.restart.progressTimeoutSeconds", 0);
    job->first_progress_timeout_ms = read_seconds_as_ms(
        reader, json, "spec.restart.firstProgressTimeoutSeconds", job->progress_timeout_ms);

    struct fatal_codes *codes = &job->fatal_codes;
    codes->not_in = str_eq(json_text_at(json, "spec.restart.fatalExitCodes.operator"), "NotIn");
    codes->container = read_name(reader, json, "spec.restart.fatalExitCodes.containerName");
    const cJSON *values = json_read_array(reader, json, "spec.restart.fatalExitCodes.values"), *value;
    LIST_RESERVE(reader, codes->values, values);
    cJSON_ArrayForEach(value, values)
        *LIST_ADD(int64_t, codes->values) = json_read_int(reader, value, "", 0);
}

static void read_elastic(struct json_reader *reader, const cJSON *json, struct tpu_job *job)
{
    job->grow_after_ms = read_seconds_as_ms(reader, json, "spec.elastic.growAfterSeconds", GROW_AFTER_MS);
    const cJSON *counts = json_read_array(reader, json, "spec.elastic.sliceCounts"), *item;
    LIST_RESERVE(reader, job->slice_counts, counts);
    cJSON_ArrayForEach(item, counts) {
        int64_t count = json_read_int(reader, item, "", 0);
        if (count >= 1 && count <= job->slices)
            *LIST_ADD(int64_t, job->slice_counts) = count;
        else
            json_complain(reader, "spec.elastic.sliceCounts must be from 1 to spec.slices");
    }
}

static struct log_settings read_log_settings(struct json_reader *reader, const cJSON *json)
{
    static const char *const formats[] = {NULL, "None", "MaxText", "Orbax", "AXLearn", "Levanter"};
    struct log_settings settings = {
        (enum log_format)READ_CHOICE(reader, json, "spec.progress.fromLogs", formats),
        read_name(reader, json, "spec.progress.patterns.step"),
        read_name(reader, json, "spec.progress.patterns.checkpoint")};
    if (settings.step_pattern || settings.checkpoint_pattern)
        settings.format = LOGS_BY_PATTERNS;
    return settings;
}

/* Its driver derives each host's rank from the JobSet, and gives up on one with several replicatedJobs. */
static const char *multi_tier_problem(struct arena *arena, const cJSON *template)
{
    const cJSON *volume;
    cJSON_ArrayForEach(volume, json_at(template, "spec.volumes"))
        if (str_eq(json_text_at(volume, "csi.driver"), MULTI_TIER_DRIVER))
            return arena_printf(
                arena,
                "spec.companions: the volume \"%s\" uses multi-tier checkpointing, which needs a JobSet with "
                "exactly one replicatedJob, and each companion is another; leave out the companions or "
                "that volume",
                str_tidy(arena, json_text_at(volume, "name"), 63));
    return NULL;
}

static void read_companions(struct json_reader *reader, const cJSON *json, struct tpu_job *job)
{
    const cJSON *companions = json_read_array(reader, json, "spec.companions"), *item;
    LIST_RESERVE(reader, job->companions, companions);
    cJSON_ArrayForEach(item, companions) {
        const char *path = arena_printf(reader->arena, "spec.companions[%zu].template", job->companions.len);
        struct companion *companion = LIST_ADD(struct companion, job->companions);
        companion->name = str_or(read_name(reader, item, "name"), "");
        companion->pods = json_read_int(reader, item, "pods", 1);
        companion->leader = json_read_bool(reader, item, "leader");
        companion->start_first = json_read_bool(reader, item, "startFirst");
        read_template(reader->arena, json_get(item, "template"), path, &companion->template);
        if (companion->template.chips && !companion->template.problem)
            companion->template.problem = arena_printf(
                reader->arena,
                "%s requests " RESOURCE_TPU ", but only the workers of spec.template can have chips", path);
    }
    if (job->companions.len && !job->template.problem)
        job->template.problem = multi_tier_problem(reader->arena, json_at(json, "spec.template"));
}

static const struct workload_ref *read_workload(struct json_reader *reader, const cJSON *json)
{
    static const enum kind kinds[] = {KIND_JOBSET,      KIND_BATCH_JOB, KIND_POD, KIND_LEADER_WORKER_SET,
                                      KIND_RAY_CLUSTER, KIND_RAY_JOB};
    if (!json)
        return NULL;
    struct workload_ref *workload = arena_alloc(reader->arena, 1, sizeof *workload);
    *workload = (struct workload_ref){.kind = KIND_COUNT,
                                      .name = str_or(read_name(reader, json, "name"), ""),
                                      .uid = read_name(reader, json, "uid"),
                                      .digest = read_name(reader, json, "digest"),
                                      .problem = read_name(reader, json, "problem"),
                                      .kueue_queue = read_name(reader, json, "kueueQueue")};
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        if (str_eq(json_text_at(json, "kind"), api_kinds[kinds[i]].name))
            workload->kind = kinds[i];
    if (kind_has_groups(workload->kind) && !kind_has_sources(workload->kind))
        workload->group = str_or(read_name(reader, json, "group"), "");
    if (workload->kind != KIND_COUNT)
        return workload;
    json_complain(reader, "spec.workload.kind is none that this version knows");
    return NULL;
}

static void read_job(struct json_reader *reader, const cJSON *json, struct object *object)
{
    struct tpu_job *job = (struct tpu_job *)object;
    job->labels = read_labels(reader, json, "metadata.labels", stays_on_job);
    job->annotations = read_labels(reader, json, "metadata.annotations", stays_on_job);
    read_finalizers(reader, json, job);

    job->accelerator = read_name(reader, json, "spec.accelerator");
    job->topology = read_name(reader, json, "spec.topology");
    job->queue = read_name(reader, json, "spec.queue");
    job->priority_class = read_name(reader, json, "spec.priorityClassName");
    job->replicated_job = str_or(read_name(reader, json, "spec.replicatedJobName"), "");
    job->slices = json_read_int(reader, json, "spec.slices", 0);
    if (job->slices < 1 || job->slices > MOST_SLICES || !*job->replicated_job) {
        json_complain(reader, "spec.slices or spec.replicatedJobName was not checked by the server; apply "
                              "the CRDs of this version");
        job->slices = 1;
    }
    read_elastic(reader, json, job);
    job->flavors = read_texts(reader, json, "spec.flavors");
    job->allow_subslice = json_read_bool(reader, json, "spec.allowSubslice");
    job->suspend = json_read_bool(reader, json, "spec.suspend");
    job->restart_request = read_name(reader, json, "spec.restartRequest");
    job->rolls_back = job->restart_request &&
                      str_eq(job->restart_request, json_text_at(json, "spec.rollback.restartRequest"));
    job->rollback_to = job->rolls_back ? read_name(reader, json, "spec.rollback.checkpoint") : NULL;
    job->logs = read_log_settings(reader, json);
    job->concurrency = (struct concurrency){read_name(reader, json, "spec.concurrency.group"),
                                            json_read_int(reader, json, "spec.concurrency.maxRunning", 1)};
    job->checkpoint_dir = read_name(reader, json, "spec.checkpoint.dir");
    job->queue_timeout_ms = read_seconds_as_ms(reader, json, "spec.queueTimeoutSeconds", 0);
    job->max_run_ms = read_seconds_as_ms(reader, json, "spec.maxRunSeconds", 0);
    job->ttl_ms = read_seconds_as_ms(reader, json, "spec.ttlSecondsAfterFinished", UNSET);
    job->helper_timeout_ms =
        read_seconds_as_ms(reader, json, "spec.helperTimeoutSeconds", MOST_SECONDS * SECOND_MS);
    read_restart(reader, json, job);
    job->workload = read_workload(reader, json_at(json, "spec.workload"));
    const char *path = job->workload ? "spec.workload.template" : "spec.template";
    read_template(reader->arena, json_at(json, path), path, &job->template);
    read_companions(reader, json, job);
}

static int64_t scale_amount(struct json_reader *reader, const char *path, double amount, double scale)
{
    if (amount >= 0 && amount <= LARGEST_AMOUNT)
        return llround(amount * scale);
    json_complain(reader, "%s must be a number from 0 to %.0f", path, LARGEST_AMOUNT);
    return 0;
}

static int64_t read_amount(struct json_reader *reader, const cJSON *json, const char *path, double scale,
                           int64_t fallback)
{
    return json_at(json, path) ? scale_amount(reader, path, json_read_number(reader, json, path, 0), scale)
                               : fallback;
}

static void read_quota_node(struct json_reader *reader, const cJSON *json, struct tpu_queue *node,
                            const char *parent_path)
{
    node->parent = read_name(reader, json, parent_path);
    node->weight_milli = read_amount(reader, json, "spec.weight", 1000, 0);
    const cJSON *quotas = json_read_array(reader, json, "spec.quotas"), *item;
    LIST_RESERVE(reader, node->quotas, quotas);
    cJSON_ArrayForEach(item, quotas) {
        const char *before = reader->error;
        struct quota *quota = LIST_ADD(struct quota, node->quotas);
        quota->flavor = str_or(json_read_string(reader, item, "flavor"), "");
        quota->nominal = read_amount(reader, item, "nominalQuota", 1, 0);
        quota->borrowing_limit = read_amount(reader, item, "borrowingLimit", 1, UNSET);
        quota->lending_limit = read_amount(reader, item, "lendingLimit", 1, UNSET);
        read_locate(reader, before, "spec.quotas[%zu]", node->quotas.len - 1);
    }
}

static void read_cohort(struct json_reader *reader, const cJSON *json, struct object *object)
{
    read_quota_node(reader, json, (struct tpu_queue *)object, "spec.parentName");
}

static struct hold_terms read_hold_terms(struct json_reader *reader, const cJSON *json)
{
    const char *reason = str_or(json_text_at(json, "reason"), NULL);
    return (struct hold_terms){reason ? str_tidy(reader->arena, reason, MOST_PROBLEM_BYTES) : NULL,
                               json_read_time(reader, json, "from"), json_read_time(reader, json, "until")};
}

static void read_queue(struct json_reader *reader, const cJSON *json, struct object *object)
{
    static const char *const strategies[] = {"Backfill", "StrictFIFO", "BestEffortFIFO"};
    static const char *const policies[] = {"Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any"};
    struct tpu_queue *queue = (struct tpu_queue *)object;
    read_quota_node(reader, json, queue, "spec.cohortName");
    queue->namespace_selector = read_selector(reader, json, "spec.namespaceSelector");
    queue->unlimited = json_read_bool(reader, json, "spec.unlimited");
    queue->strategy = (enum strategy)READ_CHOICE(reader, json, "spec.queueingStrategy", strategies);
    queue->stop_policy = (enum stop_policy)READ_CHOICE(reader, json, "spec.stopPolicy", stop_policies);
    queue->within_queue =
        (enum preempt_policy)READ_CHOICE(reader, json, "spec.preemption.withinQueue", policies);
    queue->reclaim =
        (enum preempt_policy)READ_CHOICE(reader, json, "spec.preemption.reclaimWithinCohort", policies);
    queue->borrow_policy =
        (enum preempt_policy)READ_CHOICE(reader, json, "spec.preemption.borrowWithinCohort.policy", policies);
    queue->borrow_threshold =
        json_read_int(reader, json, "spec.preemption.borrowWithinCohort.maxPriorityThreshold", INT64_MAX);
    queue->reserve_after_ms = read_seconds_as_ms(reader, json, "spec.reserveAfterSeconds", 0);
    queue->min_run_ms = read_seconds_as_ms(reader, json, "spec.minRunSeconds", 0);
    queue->hold_ms = read_seconds_as_ms(reader, json, "spec.holdSeconds", 0);
    queue->stop_terms = read_hold_terms(reader, json_at(json, "spec.holdDetails"));
    queue->run_limits = (struct run_limits){read_seconds_as_ms(reader, json, "spec.defaultRunSeconds", 0),
                                            read_seconds_as_ms(reader, json, "spec.maxRunSeconds", 0)};
    queue->most_running = json_read_int(reader, json, "spec.perNamespace.maxRunningJobs", 0);
    queue->most_waiting = json_read_int(reader, json, "spec.perNamespace.maxWaitingJobs", 0);
    queue->logs = read_log_settings(reader, json);
}

static int64_t read_price_micros(struct json_reader *reader, const cJSON *json, const char *path)
{
    const char *text = read_name(reader, json, path);
    if (!text)
        return UNSET;
    char *end;
    double price = strtod(text, &end);
    return scale_amount(reader, path, *end ? NAN : price, 1e6);
}

static void read_provisioning(struct json_reader *reader, const cJSON *json, struct tpu_flavor *flavor)
{
    flavor->provisioning.method =
        (enum method)READ_CHOICE(reader, json, "spec.provisioning.method", method_names);
    flavor->provisioning.class_name = read_name(reader, json, "spec.provisioning.className");
    flavor->provisioning.parameters = read_labels(reader, json, "spec.provisioning.parameters", NULL);
    flavor->provisioning.topologies = read_texts(reader, json, "spec.provisioning.topologies");
    flavor->provisioning.timeout_ms = read_seconds_as_ms(reader, json, "spec.provisioning.timeoutSeconds", 0);
}

/* One with a built-in flavor's name stands for that flavor, as when it only sets a price. */
static void read_flavor_name(struct arena *arena, struct tpu_flavor *flavor)
{
    const char *name = flavor->object.name;
    enum capacity capacity = CAPACITY_COUNT - 1;
    while (!str_ends(name, capacity_suffixes[capacity]))
        capacity--;
    int length = (int)(strlen(name) - strlen(capacity_suffixes[capacity]));
    struct shape shape = {.generation = shape_generation(arena, arena_printf(arena, "%.*s", length, name))};
    if (!shape_label(&shape) || label_value(flavor->node_labels, LABEL_ACCELERATOR))
        return;
    flavor->generation = shape.generation;
    if (!flavor->node_labels.len && flavor->capacity == CAPACITY_STANDARD)
        flavor->capacity = capacity;
}

static void read_flavor(struct json_reader *reader, const cJSON *json, struct object *object)
{
    static const char *const capacities[CAPACITY_COUNT] = {"Standard", "Spot", "Flex"};
    struct tpu_flavor *flavor = (struct tpu_flavor *)object;
    flavor->capacity = (enum capacity)READ_CHOICE(reader, json, "spec.capacity", capacities);
    flavor->node_labels = read_labels(reader, json, "spec.nodeLabels", NULL);
    read_flavor_name(reader->arena, flavor);
    flavor->tolerations = read_tolerations(reader, json, "spec.tolerations");
    flavor->tolerations_text = read_as_text(reader, json_read_array(reader, json, "spec.tolerations"));
    flavor->price_micros = read_price_micros(reader, json, "spec.pricePerChipHour");
    flavor->available_until_ms = json_read_time(reader, json, "spec.availableUntil");
    read_provisioning(reader, json, flavor);
}

static void read_slice(struct json_reader *reader, const cJSON *json, struct object *object)
{
    struct tpu_slice *slice = (struct tpu_slice *)object;
    slice->hold = (enum stop_policy)READ_CHOICE(reader, json, "spec.hold", stop_policies);
    slice->hold_terms = read_hold_terms(reader, json_at(json, "spec.holdDetails"));
}

/* The Job controller writes its first status together with the count of the pods that it has just made. It
 * may leave out the start time of a Job that was created suspended. */
static bool is_idle(struct json_reader *reader, const cJSON *job)
{
    static const char *const counts[] = {"status.active", "status.succeeded", "status.failed",
                                         "status.terminating"};
    static const char *const lists[] = {"status.uncountedTerminatedPods.succeeded",
                                        "status.uncountedTerminatedPods.failed"};
    bool idle = (json_text_at(job, "status.startTime") || json_at(job, "status.ready")) &&
                !json_read_bool(reader, job, "spec.suspend");
    for (size_t i = 0; i < ARRAY_LEN(counts) && idle; i++)
        idle = !json_read_int(reader, job, counts[i], 0);
    for (size_t i = 0; i < ARRAY_LEN(lists) && idle; i++)
        idle = !cJSON_GetArraySize(json_at(job, lists[i]));
    return idle && cJSON_GetArraySize(json_at(job, "status.conditions")) ==
                       condition_says(find_condition(job, "Suspended"), "False");
}

/* A RayJob has no conditions. */
static bool confirms_suspension(const cJSON *json)
{
    return condition_says(find_condition(json, "Suspended"), "True") ||
           str_eq(json_text_at(json, "status.jobDeploymentStatus"), "Suspended");
}

static void read_child(struct json_reader *reader, const cJSON *json, struct object *object)
{
    struct child *child = (struct child *)object;
    child->ownership = read_ownership(reader, json);
    child->ownership.jobset = arena_strdup(reader->arena, find_label(json, LABEL_JOBSET_NAME));
    child->failed = object->kind == KIND_JOBSET && condition_says(find_condition(json, "Failed"), "True");
    child->completed =
        object->kind == KIND_JOBSET && condition_says(find_condition(json, "Completed"), "True");
    child->idle = object->kind == KIND_BATCH_JOB && is_idle(reader, json);
    child->suspended = json_read_bool(reader, json, "spec.suspend");
    child->is_suspending = child->suspended && object->generation > 1 && !confirms_suspension(json);
    child->source = read_source(reader, json, object);
}

/* The Deployment controller notes on each ReplicaSet how many pods it may have in all. */
static void read_replica_set(struct json_reader *reader, const cJSON *json, struct object *object)
{
    struct replica_set *set = (struct replica_set *)object;
    int64_t desired = 0, most = 0;
    str_to_int(find_annotation(json, "deployment.kubernetes.io/desired-replicas"), &desired);
    str_to_int(find_annotation(json, "deployment.kubernetes.io/max-replicas"), &most);
    set->replicas = json_read_int(reader, json, "spec.replicas", 1);
    set->may_surge = most > desired;
}

static void read_budget(struct json_reader *reader, const cJSON *json, struct object *object)
{
    struct disruption_budget *budget = (struct disruption_budget *)object;
    bool is_known = json_read_int(reader, json, "status.observedGeneration", 0) >= object->generation &&
                    !str_eq(json_text_at(find_condition(json, "DisruptionAllowed"), "reason"), "SyncFailed");
    budget->selector = read_selector(reader, json, "spec.selector");
    budget->selects_nothing = !json_at(json, "spec.selector");
    budget->desired_healthy =
        is_known ? MAX(json_read_int(reader, json, "status.desiredHealthy", 0), 0) : INT64_MAX;
}

static void read_request(struct json_reader *reader, const cJSON *json, struct object *object)
{
    static const char *const endings[] = {"Failed", "CapacityRevoked"};
    struct provisioning_request *request = (struct provisioning_request *)object;
    const cJSON *provisioned = find_condition(json, "Provisioned");
    read_child(reader, json, object);
    request->provisioned = condition_says(provisioned, "True");
    request->expired = condition_says(find_condition(json, "BookingExpired"), "True");
    request->delay = request->provisioned ? NULL : read_reason(reader->arena, provisioned);
    request->booking = read_name(reader, json, "status.provisioningClassDetails.ResizeRequestName");
    for (size_t i = 0; i < ARRAY_LEN(endings) && !request->failure; i++)
        if (condition_says(find_condition(json, endings[i]), "True"))
            request->failure =
                str_or(read_reason(reader->arena, find_condition(json, endings[i])), endings[i]);
}

static void read_namespace(struct json_reader *reader, const cJSON *json, struct object *object)
{
    struct namespace *namespace = (struct namespace *)object;
    namespace->labels = read_labels(reader, json, "metadata.labels", NULL);
    namespace->is_managed = str_eq(find_label(json, LABEL_MANAGED), "true");
    const char *queue = str_or(find_annotation(json, ANNOTATION_DEFAULT_QUEUE), NULL);
    namespace->default_queue = queue ? str_tidy(reader->arena, queue, 253) : NULL;
}

static void read_priority_class(struct json_reader *reader, const cJSON *json, struct object *object)
{
    struct priority_class *class = (struct priority_class *)object;
    class->value = json_read_int(reader, json, "value", 0);
    class->is_default = json_read_bool(reader, json, "globalDefault");
}

static void (*const decoders[KIND_COUNT])(struct json_reader *, const cJSON *, struct object *) = {
    [KIND_JOB] = read_job,
    [KIND_QUEUE] = read_queue,
    [KIND_COHORT] = read_cohort,
    [KIND_FLAVOR] = read_flavor,
    [KIND_SLICE] = read_slice,
    [KIND_NODE] = read_node,
    [KIND_POD] = read_pod,
    [KIND_JOBSET] = read_child,
    [KIND_BATCH_JOB] = read_child,
    [KIND_SERVICE] = read_child,
    [KIND_NAMESPACE] = read_namespace,
    [KIND_PRIORITY_CLASS] = read_priority_class,
    [KIND_REQUEST] = read_request,
    [KIND_POD_TEMPLATE] = read_child,
    [KIND_LEADER_WORKER_SET] = read_child,
    [KIND_STATEFUL_SET] = read_child,
    [KIND_RAY_CLUSTER] = read_child,
    [KIND_RAY_JOB] = read_child,
    [KIND_REPLICA_SET] = read_replica_set,
    [KIND_BUDGET] = read_budget,
    [KIND_GKE_SLICE] = read_gke_slice,
};

/* Leaves `reader` at work in the object's arena. */
static struct object *read_all_but_status(struct json_reader *reader, enum kind kind, const cJSON *json,
                                          size_t room)
{
    const cJSON *metadata = json_get(json, "metadata");
    const char *name = str_or(json_text_at(metadata, "name"), NULL);
    if (!name || (kind == KIND_POD && !pod_matters(json)))
        return NULL;
    const char *namespace =
        api_kinds[kind].namespaced ? str_or(json_text_at(metadata, "namespace"), "default") : NULL;
    *reader = (struct json_reader){.arena = arena_with_room(room)};
    struct object *object =
        object_new(reader->arena, kind, namespace, name, str_or(json_text_at(metadata, "uid"), ""),
                   str_or(json_text_at(metadata, "resourceVersion"), ""));
    object->generation = json_read_int(reader, json, "metadata.generation", 0);
    object->created_ms = json_read_time(reader, json, "metadata.creationTimestamp");
    object->deleted_ms = json_read_time(reader, json, "metadata.deletionTimestamp");
    decoders[kind](reader, json, object);
    return object;
}

static void read_status(struct json_reader *reader, const cJSON *json, struct object *object)
{
    if (object->kind == KIND_JOB && !json)
        return;
    if (object->kind == KIND_JOB) {
        struct record *record = xcalloc(1, sizeof *record); /* fits where the core's working copy was */
        arena_on_free(reader->arena, free, record);
        ((struct tpu_job *)object)->status = record;
    }
    const char *before = reader->error;
    layout_from_json(status_layout_of(object->kind), (void *)object_status(object), reader, json);
    read_locate(reader, before, "status");
}

static struct object *decode(enum kind kind, const cJSON *json, size_t room)
{
    struct json_reader reader;
    struct object *object = read_all_but_status(&reader, kind, json, room);
    if (object && status_layout_of(kind))
        read_status(&reader, json_get(json, "status"), object);
    if (object && reader.error)
        object->invalid = str_tidy(object->arena, reader.error, MOST_PROBLEM_BYTES);
    return object;
}

static size_t usual_room(enum kind kind)
{
    enum { USUAL_NAME_BYTES = 128 };
    return object_size(kind) + USUAL_NAME_BYTES;
}

struct object *api_decode(enum kind kind, const cJSON *json)
{
    return decode(kind, json, usual_room(kind));
}

/* The status is left out of the measure, so that a new version fits exactly where an old one was. */
struct object *api_decode_compact(enum kind kind, const cJSON *json)
{
    struct object *trial = read_all_but_status(&(struct json_reader){0}, kind, json, usual_room(kind));
    struct object *object = trial ? decode(kind, json, arena_room_needed(trial->arena)) : NULL;
    object_free(trial);
    return object;
}
