#include "api/read.h"

#include "api/read_source.h"
#include "core/types/keys.h"
#include "util/str.h"
#include <string.h>

#define FUSE_SIDECAR "gke-gcsfuse-sidecar"

/* Our labels can be removed, but not the subdomain that JobSet gives. */
static bool may_be_ours(const cJSON *json)
{
    return find_label(json, LABEL_JOB_UID) || str_or(json_text_at(json, "spec.subdomain"), NULL) ||
           find_named(json_at(json, "spec.schedulingGates"), GATE);
}

/* One without a spec is the outline of a deleted pod, which may have mattered. */
bool pod_matters(const cJSON *json)
{
    const cJSON *spec = json_get(json, "spec");
    return !spec || may_be_ours(json) || template_wants_chips(json);
}

static const char *join_reason(struct arena *arena, const char *reason, const char *message)
{
    reason = str_or(reason, NULL);
    message = str_or(message, NULL);
    if (str_eq(reason, "Error")) /* says no more than an exit code does */
        reason = NULL;
    if (!reason || !message)
        return reason || message ? str_tidy(arena, str_or(reason, message), MOST_POD_MESSAGE_BYTES) : NULL;
    return arena_printf(arena, "%s: %s", str_tidy(arena, reason, 64),
                        str_tidy(arena, message, MOST_POD_MESSAGE_BYTES));
}

const char *read_reason(struct arena *arena, const cJSON *json)
{
    return join_reason(arena, json_text_at(json, "reason"), json_text_at(json, "message"));
}

/* Of a log, only the last line says why the program ended, and the rest is not for a status. */
static const char *failure_message(struct arena *arena, const cJSON *json, const cJSON *ended,
                                   const char *name)
{
    const cJSON *container = find_named(json_at(json, "spec.containers"), name);
    container = container ? container : find_named(json_at(json, "spec.initContainers"), name);
    bool may_be_log = str_eq(json_text_at(container, "terminationMessagePolicy"), "FallbackToLogsOnError");
    char *text = may_be_log ? arena_strdup(arena, json_text_at(ended, "message")) : NULL;
    if (!text)
        return read_reason(arena, ended);
    for (size_t end = strlen(text); end && strchr(" \r\n", text[end - 1]); end--)
        text[end - 1] = '\0';
    return join_reason(arena, json_text_at(ended, "reason"),
                       strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text);
}

static void read_ended(struct json_reader *reader, const cJSON *json, const cJSON *ended, const char *name,
                       struct pod *pod)
{
    /* A container that was deleted before it started has an exit code but no time. */
    int64_t finished_ms = json_read_time(reader, ended, "finishedAt");
    finished_ms = finished_ms ? finished_ms : pod->object.deleted_ms;
    pod->finished_ms = MAX(pod->finished_ms, finished_ms);
    int64_t exit_code = json_read_int(reader, ended, "exitCode", 0);
    if (exit_code)
        *(struct failure *)LIST_GROW(reader->arena, pod->failures) = (struct failure){
            .container = str_tidy(reader->arena, name, 63),
            .message = failure_message(reader->arena, json, ended, name),
            .full_message = arena_strdup(reader->arena, json_text_at(ended, "message")),
            .exit_code = exit_code,
            .finished_ms = finished_ms,
        };
}

/* What the kubelet starts again has not ended the pod. */
static bool restarts_in_place(const cJSON *json, const struct pod *pod)
{
    const char *policy = json_text_at(json, "spec.restartPolicy");
    return pod->phase < POD_SUCCEEDED && (str_eq(policy, "OnFailure") || str_eq(policy, "Always"));
}

static void read_restarts(struct json_reader *reader, const cJSON *json, const cJSON *status,
                          const char *name, struct pod *pod)
{
    struct pod last = {.object = pod->object};
    read_ended(reader, json, json_at(status, "lastState.terminated"), name, &last);
    pod->restarts += json_read_int(reader, status, "restartCount", 0);
    pod->last_restart = last.failures.len ? last.failures.at : pod->last_restart;
}

static void read_containers(struct json_reader *reader, const cJSON *json, const char *path, struct pod *pod)
{
    const cJSON *statuses = json_read_array(reader, json, path), *status;
    cJSON_ArrayForEach(status, statuses) {
        const char *name = json_text_at(status, "name");
        const cJSON *waiting = json_at(status, "state.waiting"), *ended = json_at(status, "state.terminated");
        const char *reason = json_text_at(waiting, "reason");
        bool routine = !reason || str_eq(reason, "PodInitializing") || str_eq(reason, "ContainerCreating");
        if (!routine && !pod->obstacle)
            pod->obstacle = read_reason(reader->arena, waiting);
        bool in_place = restarts_in_place(json, pod);
        if ((!ended && !in_place) || str_eq(name, FUSE_SIDECAR) ||
            container_is_sidecar(find_named(json_at(json, "spec.initContainers"), name)))
            continue;
        if (in_place)
            read_restarts(reader, json, status, name, pod);
        if (ended && !(in_place && json_read_int(reader, ended, "exitCode", 0)))
            read_ended(reader, json, ended, name, pod);
    }
}

static void read_exits(struct arena *arena, const cJSON *json, struct pod *pod)
{
    const cJSON *statuses = json_at(json, "status.containerStatuses"), *status;
    const char *helper = NULL;
    cJSON_ArrayForEach(status, statuses) {
        const char *name = json_text_at(status, "name");
        const cJSON *code = json_at(status, "state.terminated.exitCode");
        if (str_eq(name, FUSE_SIDECAR) || (cJSON_IsNumber(code) && !code->valueint))
            continue;
        if (code || !pod->wants_chips ||
            container_wants_chips(find_named(json_at(json, "spec.containers"), name)))
            return;
        helper = name;
    }
    pod->done = !helper && cJSON_GetArraySize(statuses) > 0;
    pod->helper = helper && pod->phase == POD_RUNNING ? str_tidy(arena, helper, 63) : NULL;
}

/* The node controller takes Ready away and leaves ContainersReady, which no kubelet would do. */
static int64_t abandoned_ms(struct json_reader *reader, const cJSON *json)
{
    const cJSON *ready = find_condition(json, "Ready");
    bool abandoned = condition_says(ready, "False") &&
                     condition_says(find_condition(json, "ContainersReady"), "True") &&
                     !str_eq(json_text_at(ready, "reason"), "ReadinessGatesNotReady");
    return abandoned ? json_read_time(reader, ready, "lastTransitionTime") : 0;
}

static const char *main_container(struct json_reader *reader, const cJSON *json)
{
    const cJSON *containers = json_at(json, "spec.containers"), *container;
    if (!cJSON_IsArray(containers) || cJSON_GetArraySize(containers) < 2)
        return NULL;
    cJSON_ArrayForEach(container, containers)
        if (container_wants_chips(container))
            return read_name(reader, container, "name");
    return read_name(reader, containers->child, "name");
}

static void read_worker(struct json_reader *reader, const cJSON *json, struct pod *pod)
{
    const cJSON *scheduled = find_condition(json, "PodScheduled");
    pod->ready = condition_says(find_condition(json, "Ready"), "True");
    pod->replicated_job = arena_strdup(reader->arena, find_label(json, LABEL_REPLICATED_JOB));
    pod->main_container = main_container(reader, json);
    pod->avoids = arena_strdup(reader->arena, find_label(json, LABEL_AVOIDS));
    pod->abandoned_ms = abandoned_ms(reader, json);
    read_disruption(reader, json, pod);
    if (!pod->overuse)
        read_exits(reader->arena, json, pod);
    if (pod->phase == POD_FAILED)
        pod->obstacle = read_reason(reader->arena, json_get(json, "status"));
    else if (condition_says(scheduled, "False") && !pod->source)
        pod->obstacle = read_reason(reader->arena, scheduled);
    read_containers(reader, json, "status.initContainerStatuses", pod);
    read_containers(reader, json, "status.containerStatuses", pod);
}

void read_pod(struct json_reader *reader, const cJSON *json, struct object *object)
{
    static const char *const phases[] = {"Pending", "Running", "Succeeded", "Failed"};
    struct pod *pod = (struct pod *)object;
    pod->ownership = read_ownership(reader, json);
    pod->ownership.jobset = read_name(reader, json, "spec.subdomain");
    pod->node = read_name(reader, json, "spec.nodeName");
    pod->wants_chips = template_wants_chips(json);
    pod->grace_ms = read_seconds_as_ms(reader, json, "metadata.deletionGracePeriodSeconds", 0);
    if (str_to_int(find_label(json, LABEL_JOB_INDEX), &pod->slice_index) < 0 || pod->slice_index < 0)
        pod->slice_index = UNSET;

    /* Of a pod whose phase is Unknown, something may still be running. */
    bool unknown = str_eq(json_text_at(json, "status.phase"), "Unknown");
    pod->phase = unknown ? POD_RUNNING : (enum pod_phase)READ_CHOICE(reader, json, "status.phase", phases);
    if (!may_be_ours(json))
        return;
    const cJSON *finalizer;
    cJSON_ArrayForEach(finalizer, json_at(json, "metadata.finalizers"))
        pod->is_tracked |= str_eq(cJSON_GetStringValue(finalizer), JOB_FINALIZER);
    pod->group = pod->wants_chips ? read_pod_group(reader->arena, json, &pod->ownership) : NULL;
    pod->source = read_source(reader, json, object);
    read_worker(reader, json, pod);
    if (pod->group && pod->group->worker_group) {
        pod->replicated_job = pod->group->worker_group;
        pod->slice_index = pod->group->index;
    }
    pod->restarts_always = str_eq(json_text_at(json, "spec.restartPolicy"), "Always");
    if (pod->ownership.attempt && (pod->group || pod->restarts_always))
        pod->labels = read_labels(reader, json, "metadata.labels", NULL);
}
