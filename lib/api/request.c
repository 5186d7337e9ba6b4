#include "api/request.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/capacity.h"
#include "api/gke_slice.h"
#include "api/jobset.h"
#include "api/kinds.h"
#include "api/node_patch.h"
#include "api/report.h"
#include "api/source_request.h"
#include "api/unread.h"
#include "core/types/keys.h"
#include "util/layout_json.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { MOST_EVENT_BYTES = 1024, MOST_EVENT_NAME_BYTES = 200, USUAL_TREE_BYTES = 16 * 1024 };
#define COMPONENT "slicegate"
/* By default the server decodes a body twice, to warn of unknown fields. Ours have none, or are read back. */
#define UNCHECKED "?fieldValidation=Ignore"

static cJSON *status_update(const struct write *write)
{
    cJSON *metadata =
        JSON_OBJECT({"name", json_string(write->name)}, {"namespace", json_string(write->namespace)},
                    {"uid", json_string(write->uid)}, {"resourceVersion", json_string(write->version)});
    cJSON *object = api_object(write->kind, metadata, NULL);
    json_set(object, "status", layout_to_json(write->layout, write->status));
    return object;
}

/* A merge patch keeps whatever it does not name, so absent fields are named as null. */
static cJSON *progress_patch(const struct write *write)
{
    cJSON *status = layout_to_json(&progress_layout, write->status),
          *progress = json_edit_map(status, "progress");
    for (size_t i = 0; i < progress_layout.count; i++) {
        const char *key = progress_layout.fields[i].path + strlen("progress.");
        if (!json_get(progress, key))
            json_set(progress, key, json_null());
    }
    return JSON_OBJECT({"status", status});
}

static cJSON *finalizer_patch(const struct write *write)
{
    cJSON *finalizers = json_array();
    LIST_EACH(const char *, finalizer, write->other_finalizers)
        json_push(finalizers, json_string(*finalizer));
    if (write->add_finalizer)
        json_push(finalizers, json_string(FINALIZER));
    return JSON_OBJECT({"metadata", JSON_OBJECT({"finalizers", finalizers})});
}

static cJSON *under_version(const struct write *write, cJSON *patch)
{
    json_set(json_edit_map(patch, "metadata"), "resourceVersion", json_string(write->version));
    return patch;
}

static cJSON *delete_options(const struct write *write)
{
    const char *version = write->type == WRITE_DELETE_GKE_SLICE ? write->version : NULL;
    return JSON_OBJECT({"propagationPolicy", json_string("Background")},
                       {"preconditions", JSON_OBJECT({"uid", json_string(write->uid)},
                                                     {"resourceVersion", json_string(version)})},
                       {"gracePeriodSeconds", write->force ? json_int(0) : NULL});
}

static cJSON *event(struct arena *arena, const struct write *write, int64_t now_ms)
{
    const struct api_kind *api = &api_kinds[write->kind];
    /* Names rise with time, which orders the Events of one second. */
    uint64_t stamp = (uint64_t)now_ms * 1000000 + write->id % 1000000;
    const char *name = arena_printf(arena, "%.*s.%" PRIx64, MOST_EVENT_NAME_BYTES, write->name, stamp);
    cJSON *target =
        JSON_OBJECT({"apiVersion", json_string(api->api_version)}, {"kind", json_string(api->name)},
                    {"namespace", json_string(write->namespace)}, {"name", json_string(write->name)},
                    {"uid", json_string(write->uid)});
    return JSON_OBJECT({"apiVersion", json_string("v1")}, {"kind", json_string("Event")},
                       {"metadata", JSON_OBJECT({"name", json_string(name)})}, {"involvedObject", target},
                       {"type", json_string(write->event.warning ? "Warning" : "Normal")},
                       {"reason", json_string(write->event.reason)},
                       {"message", json_string(str_tidy(arena, write->event.message, MOST_EVENT_BYTES))},
                       {"source", JSON_OBJECT({"component", json_string(COMPONENT)})},
                       {"reportingComponent", json_string(COMPONENT)},
                       {"firstTimestamp", json_time(whole_seconds(now_ms))},
                       {"lastTimestamp", json_time(whole_seconds(now_ms))}, {"count", json_int(1)});
}

/* Takes over `body`, which may be NULL. */
static struct api_request request(struct arena *arena, const char *method, const char *path, cJSON *body)
{
    char *text = body ? json_finish(body) : NULL;
    struct api_request made = {.method = method, .path = path, .body = arena_strdup(arena, text)};
    if (str_eq(method, "PATCH"))
        made.content_type = "application/merge-patch+json";
    free(text);
    return made;
}

static struct api_request strategic_patch(struct arena *arena, const char *path, cJSON *patch)
{
    struct api_request made = request(arena, "PATCH", path, patch);
    made.content_type = "application/strategic-merge-patch+json";
    return made;
}

/* A UID cannot change, so the patch fails on a successor of the same name. The Job controller would never
 * take its finalizer off a pod that another kind owns, and only a strategic patch removes just that one. */
static struct api_request adoption_request(struct arena *arena, const char *path, const struct write *write)
{
    cJSON *owners = api_owned_by(&write->owner->object), *finalizers = json_array();
    json_push(owners, JSON_OBJECT({"$patch", json_string("replace")}));
    json_push(finalizers, json_string(JOB_FINALIZER));
    cJSON *metadata = JSON_OBJECT({"uid", json_string(write->uid)}, {"ownerReferences", owners},
                                  {"$deleteFromPrimitiveList/finalizers", finalizers});
    return strategic_patch(arena, path, JSON_OBJECT({"metadata", metadata}));
}

static struct api_request launch_request(struct arena *arena, const struct api_settings *settings,
                                         const struct write *write)
{
    const struct launch *launch = write->launch;
    const struct object *job = &launch->job->object;
    if (write->kind == KIND_NAMESPACE) {
        const char *path = api_path(arena, KIND_NAMESPACE, NULL, job->namespace);
        return (struct api_request){.method = "GET",
                                    .path = arena_printf(arena, "%s/resourcequotas", path),
                                    .headroom = headroom_needed(launch)};
    }
    if (launch->job->workload)
        return request(arena, "POST",
                       arena_printf(arena, "%s?dryRun=All", api_path(arena, KIND_POD, job->namespace, NULL)),
                       source_sample_pod(arena, launch));
    struct rendering rendering = {
        arena, settings, launch,
        report_token(arena, settings->token_key, job->key, job->uid, launch->attempt)};
    bool dry = write->type == WRITE_DRY_RUN;
    enum kind kind = dry ? write->kind : KIND_JOBSET;
    cJSON *(*render)(const struct rendering *) = kind == KIND_POD         ? jobset_sample_pod
                                                 : kind == KIND_BATCH_JOB ? jobset_sample_job
                                                                          : jobset_render;
    const char *path = arena_printf(arena, "%s?%sfieldValidation=Strict&" FIELD_MANAGER,
                                    api_path(arena, kind, job->namespace, NULL), dry ? "dryRun=All&" : "");
    struct api_request made = request(arena, "POST", path, render(&rendering));
    made.token = rendering.token;
    made.template_paths = jobset_template_paths(arena, launch, kind);
    return made;
}

static struct api_request request_for_source(struct arena *arena, const struct write *write, int64_t now_ms)
{
    struct source_request parts = source_request(arena, write, now_ms);
    struct api_request made = request(arena, parts.method, parts.path, parts.body);
    made.content_type = parts.content_type;
    return made;
}

static struct api_request count_request(struct arena *arena, const struct write *write)
{
    const struct object *job = &write->owner->object;
    const char *path = arena_printf(arena, "%s?labelSelector=" LABEL_JOB_UID "%%3D%s",
                                    api_path(arena, KIND_POD, job->namespace, NULL), job->uid);
    struct api_request made = request(arena, "GET", path, NULL);
    LIST_EACH(const char *, uid, write->lookalikes)
        *(const char **)LIST_GROW(arena, made.lookalikes) = arena_strdup(arena, *uid);
    return made;
}

static struct api_request render(struct arena *arena, const struct api_settings *settings,
                                 const struct write *write, int64_t now_ms)
{
    const char *path = api_path(arena, write->kind, write->namespace, write->name);
    switch (write->type) {
    case WRITE_STATUS:
        return request(arena, "PUT", arena_printf(arena, "%s/status" UNCHECKED, path), status_update(write));
    case WRITE_PROGRESS:
        return request(arena, "PATCH", arena_printf(arena, "%s/status" UNCHECKED, path),
                       under_version(write, progress_patch(write)));
    case WRITE_FINALIZER:
        return request(arena, "PATCH", arena_printf(arena, "%s" UNCHECKED, path),
                       under_version(write, finalizer_patch(write)));
    case WRITE_NODE_LABELS: /* for a merge patch, the server would print and parse the whole Node */
        return strategic_patch(arena, arena_printf(arena, "%s" UNCHECKED, path),
                               under_version(write, node_patch(write->node, &write->managed)));
    case WRITE_CREATE_JOBSET:
    case WRITE_DRY_RUN:
        return launch_request(arena, settings, write);
    case WRITE_REQUEST_CAPACITY:
        path = api_path(arena, write->kind, write->namespace, NULL);
        return request(arena, "POST", arena_printf(arena, "%s?" FIELD_MANAGER, path),
                       capacity_render(arena, settings, write));
    case WRITE_GANG:
    case WRITE_START:
    case WRITE_SUSPEND:
    case WRITE_END:
    case WRITE_RESET_INDEXES:
    case WRITE_UNTRACK:
    case WRITE_DETACH:
    case WRITE_HAND_BACK:
        return request_for_source(arena, write, now_ms);
    case WRITE_CREATE_SLICE:
        return request(arena, "POST", api_path(arena, KIND_SLICE, NULL, NULL),
                       api_object(KIND_SLICE, JSON_OBJECT({"name", json_string(write->name)}), NULL));
    case WRITE_CREATE_GKE_SLICE:
        return request(arena, "POST", api_path(arena, KIND_GKE_SLICE, NULL, NULL), gke_slice_render(write));
    case WRITE_CLAIM_GKE_SLICE:
        return request(arena, "PATCH", path, under_version(write, gke_slice_render(write)));
    case WRITE_DELETE:
    case WRITE_DELETE_GKE_SLICE:
        return request(arena, "DELETE", path, delete_options(write));
    case WRITE_KEEP_POD:
        return adoption_request(arena, arena_printf(arena, "%s?" FIELD_MANAGER, path), write);
    case WRITE_READ:
        return request(arena, "GET", path, NULL);
    case WRITE_READ_LEASE:
        return request(arena, "GET", arena_printf(arena, NODE_LEASES "%s", strrchr(path, '/')), NULL);
    case WRITE_COUNT_PODS:
        return count_request(arena, write);
    case WRITE_EVENT:
        path = api_path(arena, KIND_NAMESPACE, NULL, str_or(write->namespace, "default"));
        return request(arena, "POST", arena_printf(arena, "%s/events", path), event(arena, write, now_ms));
    case WRITE_USAGE:
        break;
    }
    abort(); /* a usage record is no request */
}

struct api_request api_render(struct arena *arena, const struct api_settings *settings,
                              const struct write *write, int64_t now_ms)
{
    struct arena *trees = arena_with_room(USUAL_TREE_BYTES);
    struct arena *before = json_allocate_in(trees);
    struct api_request made = render(arena, settings, write, now_ms);
    json_allocate_in(before);
    arena_free(trees);
    made.type = write->type;
    made.kind = write->type == WRITE_CREATE_JOBSET ? KIND_JOBSET : write->kind;
    made.unread =
        write->type == WRITE_CREATE_JOBSET ? api_unread_in(KIND_JOBSET, "", 0) : api_unread(made.kind);
    return made;
}

cJSON *api_usage_record(const struct write *write)
{
    const struct usage *usage = &write->usage;
    cJSON *record = JSON_OBJECT(
        {"namespace", json_string(write->namespace)}, {"job", json_string(write->name)},
        {"uid", json_string(write->uid)}, {"queue", json_string(usage->queue)},
        {"flavor", json_string(usage->flavor)}, {"accelerator", json_string(usage->accelerator)},
        {"topology", json_string(usage->topology)}, {"chips", json_int(usage->chips)},
        {"chipSeconds", json_number((double)usage->chip_ms / SECOND_MS)},
        {"cost", usage->cost_micros == UNSET ? NULL : json_number((double)usage->cost_micros / 1e6)});
    cJSON *attempt = layout_to_json(&attempt_layout, usage->attempt), *field;
    /* A log line has a message of its own. */
    cJSON_ArrayForEach(field, attempt)
        json_set(record, str_eq(field->string, "message") ? "detail" : field->string, json_copy(field));
    cJSON_Delete(attempt);
    return record;
}
