#include "api/source_request.h"

#include <string.h>

#include "api/kinds.h"
#include "api/worker.h"
#include "core/types/keys.h"
#include "core/types/source.h"
#include "util/str.h"
#include "util/timefmt.h"

#define AS_US "?" FIELD_MANAGER
#define AS_HAND_BACK AS_US "-handback"
#define MERGE_PATCH "application/merge-patch+json"

static cJSON *parse(const char *text)
{
    return text ? json_parse(text, strlen(text)) : NULL;
}

static cJSON *gang_spec(struct arena *arena, const struct source_write *details)
{
    const struct object *object = details->object;
    const struct source *settings = details->settings;
    cJSON *spec = parse(details->demand->request), *workload = json_edit_map(spec, "workload");
    cJSON *options = details->refusal ? NULL : parse(settings->options);
    json_merge(spec, options);
    cJSON_Delete(options);
    if (object->kind == KIND_POD) /* it cannot run twice */
        json_set(json_edit_map(spec, "restart"), "maxRestarts", json_int(0));
    json_set(spec, "queue", json_string(settings->queue));

    const char *refusal =
        details->refusal
            ? arena_printf(arena, "annotation " ANNOTATION_OPTIONS " has a wrong value: %s", details->refusal)
            : NULL;
    if (!json_get(workload, "problem"))
        json_set(workload, "problem", json_string(refusal ? refusal : settings->problem));
    json_set(workload, "apiVersion", json_string(api_kinds[object->kind].api_version));
    json_set(workload, "kind", json_string(api_kinds[object->kind].name));
    json_set(workload, "name", json_string(object->name));
    json_set(workload, "uid", json_string(object->uid));
    json_set(workload, "group", json_string(details->group));
    json_set(workload, "digest", json_string(details->digest));
    json_set(workload, "kueueQueue", json_string(settings->kueue_queue));
    if (details->existing) {
        json_set(spec, "suspend", json_bool(details->existing->suspend));
        json_set(spec, "restartRequest", json_string(details->existing->restart_request));
    }
    return spec;
}

static cJSON *replace(const char *path, cJSON *value)
{
    return JSON_OBJECT({"op", json_string("replace")}, {"path", json_string(path)}, {"value", value});
}

static struct source_request gang_request(struct arena *arena, const struct write *write)
{
    const struct source_write *details = write->source;
    const char *path = api_path(arena, KIND_JOB, write->namespace, details->existing ? write->name : NULL);
    path = arena_printf(arena, "%s" AS_US "&fieldValidation=Strict", path);
    cJSON *spec = gang_spec(arena, details);
    if (details->existing)
        return (struct source_request){
            "PATCH", path, "application/json-patch+json",
            JSON_ARRAY(replace("/metadata/resourceVersion", json_string(write->version)),
                       replace("/spec", spec))};

    cJSON *metadata =
        JSON_OBJECT({"name", json_string(write->name)}, {"namespace", json_string(write->namespace)},
                    {"ownerReferences", api_owned_by(details->object)});
    if (details->settings->labels.len)
        json_set(metadata, "labels", map_of_labels(details->settings->labels));
    if (details->settings->user)
        json_set(metadata, "annotations",
                 JSON_OBJECT({ANNOTATION_USER, json_string(details->settings->user)}));
    return (struct source_request){"POST", path, NULL, api_object(KIND_JOB, metadata, spec)};
}

static void set_meta(cJSON *patch, const char *map, const char *key, cJSON *value)
{
    json_set(json_edit_map(json_edit_map(patch, "metadata"), map), key, value);
}

static void lift_gate(cJSON *patch, const struct source *source)
{
    cJSON *gates = json_array();
    LIST_EACH(const char *, name, source->other_gates)
        json_push(gates, JSON_OBJECT({"name", json_string(*name)}));
    json_set(json_edit_map(patch, "spec"), "schedulingGates", gates);
}

static void resume(cJSON *patch, const struct source *source)
{
    if (source->is_held) {
        set_meta(patch, "annotations", ANNOTATION_SUSPENDED, json_null());
        json_set(json_edit_map(patch, "spec"), "suspend", json_bool(false));
    }
}

/* A merge patch replaces the tolerations whole, so it starts from the pod's own. */
static void place(cJSON *patch, const struct source_write *details)
{
    cJSON *pod = parse(object_source(details->object)->template), *spec = json_edit_map(patch, "spec");
    json_set(spec, "nodeSelector", json_copy(json_at(pod, "spec.nodeSelector")));
    json_set(spec, "tolerations", json_copy(json_at(pod, "spec.tolerations")));
    cJSON_Delete(pod);
    worker_add_placement(details->launch, json_edit_map(patch, "metadata"), spec);
    json_set(json_edit_map(spec, "nodeSelector"), LABEL_POOL, json_string(details->pool));
    json_set(json_edit_map(spec, "nodeSelector"), LABEL_GKE_SLICE, json_string(details->gke_slice));
}

static void start(struct arena *arena, cJSON *patch, const struct source_write *details)
{
    const struct object *object = details->object;
    if (details->launch)
        worker_add_lineage(&(struct rendering){arena, .launch = details->launch},
                           json_edit_map(json_edit_map(patch, "metadata"), "labels"));
    if (details->leads)
        set_meta(patch, "labels", LABEL_LEADER, json_string("true"));
    if (object->kind == KIND_POD) {
        lift_gate(patch, object_source(object));
        if (((const struct pod *)object)->wants_chips)
            place(patch, details);
    } else if (object_source(object)) {
        resume(patch, object_source(object));
    }
}

static void hand_back(cJSON *patch, const struct object *object)
{
    static const char *const labels[] = {LABEL_MANAGED, LABEL_JOB, LABEL_JOB_UID, LABEL_ATTEMPT};
    const struct source *source = object_source(object);
    if (object->kind == KIND_POD) {
        lift_gate(patch, source);
        return;
    }
    for (size_t i = 0; i < ARRAY_LEN(labels); i++)
        set_meta(patch, "labels", labels[i], json_null());
    resume(patch, source);
    int64_t limit;
    if (source->backoff_limit && str_to_int(source->backoff_limit, &limit) == 0) {
        set_meta(patch, "annotations", ANNOTATION_BACKOFF_LIMIT, json_null());
        json_set(json_edit_map(patch, "spec"), "backoffLimit", json_int(limit));
    }
}

/* The Job controller stops the pods of a Job that has such a condition, and then adds the final one. */
static void end(struct arena *arena, cJSON *patch, const struct source_write *details, int64_t now_ms)
{
    const struct source *source = object_source(details->object);
    bool is_job = details->object->kind == KIND_BATCH_JOB;
    const char *type = details->succeeded ? (is_job ? "SuccessCriteriaMet" : "Completed")
                                          : (is_job ? "FailureTarget" : "Failed");
    cJSON *status = json_edit_map(patch, "status");
    json_set(status, "conditions", parse(source->conditions));
    json_push(json_edit_list(status, "conditions"),
              JSON_OBJECT({"type", json_string(type)}, {"status", json_string("True")},
                          {"reason", json_string(details->reason)},
                          {"message", json_string(str_tidy(arena, details->message, 1024))},
                          {"lastTransitionTime", json_time(whole_seconds(now_ms))}));
    if (!is_job)
        json_set(status, "terminalState", json_string(type));
    else if (!source->has_started)
        json_set(status, "startTime", json_time(whole_seconds(now_ms)));
}

/* Only a strategic patch removes just that finalizer. A gated pod may yet start in a later attempt, and then
 * needs it. */
static struct source_request untrack_request(const char *path, const struct write *write)
{
    cJSON *metadata = JSON_OBJECT({"uid", json_string(write->uid)}, {"$deleteFromPrimitiveList/finalizers",
                                                                     JSON_ARRAY(json_string(JOB_FINALIZER))});
    if (object_source(write->source->object))
        json_set(metadata, "resourceVersion", json_string(write->version));
    return (struct source_request){"PATCH", path, "application/strategic-merge-patch+json",
                                   JSON_OBJECT({"metadata", metadata})};
}

struct source_request source_request(struct arena *arena, const struct write *write, int64_t now_ms)
{
    const struct source_write *details = write->source;
    if (write->type == WRITE_GANG)
        return gang_request(arena, write);

    bool is_status = write->type == WRITE_END || write->type == WRITE_RESET_INDEXES;
    const char *path =
        arena_printf(arena, "%s%s%s", api_path(arena, write->kind, write->namespace, write->name),
                     is_status ? "/status" : "", details->is_unmanaged ? AS_HAND_BACK : AS_US);
    if (write->type == WRITE_UNTRACK)
        return untrack_request(path, write);

    cJSON *patch = JSON_OBJECT({"metadata", JSON_OBJECT({"resourceVersion", json_string(write->version)})});
    if (write->type == WRITE_START) {
        start(arena, patch, details);
    } else if (write->type == WRITE_SUSPEND) {
        set_meta(patch, "annotations", ANNOTATION_SUSPENDED, json_string("true"));
        json_set(json_edit_map(patch, "spec"), "suspend", json_bool(true));
    } else if (write->type == WRITE_END) {
        end(arena, patch, details, now_ms);
    } else if (write->type == WRITE_DETACH) {
        set_meta(patch, "labels", LABEL_TEMPLATE_HASH, json_null());
        set_meta(patch, "labels", LABEL_LEFT_REPLICA_SET,
                 json_string(object_ownership(details->object)->owner_uid));
    } else if (write->type == WRITE_RESET_INDEXES) {
        json_set(patch, "status", JSON_OBJECT({"completedIndexes", json_null()}, {"succeeded", json_int(0)}));
    } else {
        hand_back(patch, details->object);
    }
    return (struct source_request){"PATCH", path, MERGE_PATCH, patch};
}

cJSON *source_sample_pod(struct arena *arena, const struct launch *launch)
{
    cJSON *template = parse(launch->source ? launch->source->template : NULL);
    cJSON *metadata =
        JSON_OBJECT({"generateName", json_string(arena_printf(arena, "%s-", launch->jobset_name))},
                    {"labels", json_copy(json_at(template, "metadata.labels"))},
                    {"annotations", json_copy(json_at(template, "metadata.annotations"))});
    cJSON *pod = api_object(KIND_POD, metadata, json_copy(json_get(template, "spec")));
    cJSON_Delete(template);
    return pod;
}
