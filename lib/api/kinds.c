#include "api/kinds.h"

#include <ctype.h>
#include <string.h>

#include "core/types/keys.h"
#include "util/buf.h"

const struct api_kind api_kinds[KIND_COUNT] = {
    [KIND_JOB] = {OUR_API, "TpuSliceJob", "tpuslicejobs", .namespaced = true},
    [KIND_QUEUE] = {OUR_API, "TpuQueue", "tpuqueues", .namespaced = false},
    [KIND_COHORT] = {OUR_API, "TpuCohort", "tpucohorts", .namespaced = false},
    [KIND_FLAVOR] = {OUR_API, "TpuFlavor", "tpuflavors", .namespaced = false},
    [KIND_SLICE] = {OUR_API, "TpuSlice", "tpuslices", .namespaced = false},
    [KIND_NODE] = {"v1", "Node", "nodes", .selector = LABEL_ACCELERATOR},
    [KIND_POD] = {"v1", "Pod", "pods", .namespaced = true},
    [KIND_JOBSET] = {JOBSET_API, "JobSet", "jobsets", .namespaced = true},
    [KIND_BATCH_JOB] = {"batch/v1", "Job", "jobs", .namespaced = true},
    [KIND_SERVICE] = {"v1", "Service", "services", .namespaced = true, .metadata_only = true},
    [KIND_NAMESPACE] = {"v1", "Namespace", "namespaces", .metadata_only = true},
    [KIND_PRIORITY_CLASS] = {"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", .namespaced = false},
    [KIND_REQUEST] = {"autoscaling.x-k8s.io/v1", "ProvisioningRequest", "provisioningrequests",
                      .namespaced = true, .selector = LABEL_REQUEST},
    [KIND_POD_TEMPLATE] = {"v1", "PodTemplate", "podtemplates", .namespaced = true, .metadata_only = true,
                           .selector = LABEL_REQUEST},
    [KIND_LEADER_WORKER_SET] = {"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets",
                                .namespaced = true},
    [KIND_STATEFUL_SET] = {"apps/v1", "StatefulSet", "statefulsets", .namespaced = true,
                           .metadata_only = true, .selector = LABEL_LWS_NAME},
    [KIND_RAY_CLUSTER] = {"ray.io/v1", "RayCluster", "rayclusters", .namespaced = true},
    [KIND_RAY_JOB] = {"ray.io/v1", "RayJob", "rayjobs", .namespaced = true},
    [KIND_REPLICA_SET] = {"apps/v1", "ReplicaSet", "replicasets", .namespaced = true,
                          .selector = LABEL_TEMPLATE_HASH},
    [KIND_BUDGET] = {"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", .namespaced = true},
    [KIND_GKE_SLICE] = {"accelerator.gke.io/v1beta1", "Slice", "slices", .namespaced = false},
};

const struct api_kind api_cluster_usage = {OUR_API, "TpuClusterUsage", "tpuclusterusages",
                                           .namespaced = false};
const struct api_kind api_usage = {OUR_API, "TpuUsage", "tpuusages", .namespaced = true};
const struct api_kind api_quota = {OUR_API, "TpuQuota", "tpuquotas", .namespaced = true};
const struct api_kind api_job_log = {OUR_API, "TpuJobLog", "tpujoblogs", .namespaced = true};

/* A name may come from a status, which nothing has validated. */
static void add_name(struct buf *path, const char *name)
{
    buf_puts(path, "/");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        bool plain = isalnum(*c) || *c == '-' || (*c == '.' && *name != '.');
        if (plain)
            buf_add(path, c, 1);
        else
            buf_printf(path, "%%%02X", *c);
    }
}

const char *api_path(struct arena *arena, enum kind kind, const char *namespace, const char *name)
{
    return api_path_of(arena, &api_kinds[kind], namespace, name);
}

const char *api_path_of(struct arena *arena, const struct api_kind *api, const char *namespace,
                        const char *name)
{
    struct buf path = {0};
    buf_printf(&path, "/%s/%s", strchr(api->api_version, '/') ? "apis" : "api", api->api_version);
    if (namespace) {
        buf_puts(&path, "/namespaces");
        add_name(&path, namespace);
    }
    buf_printf(&path, "/%s", api->resource);
    if (name)
        add_name(&path, name);
    return buf_move_to(&path, arena);
}

cJSON *api_object_of(const struct api_kind *api, cJSON *metadata)
{
    return JSON_OBJECT({"apiVersion", json_string(api->api_version)}, {"kind", json_string(api->name)},
                       {"metadata", metadata});
}

cJSON *api_object(enum kind kind, cJSON *metadata, cJSON *spec)
{
    cJSON *object = api_object_of(&api_kinds[kind], metadata);
    json_set(object, "spec", spec);
    return object;
}

cJSON *api_owned_by(const struct object *owner)
{
    const struct api_kind *api = &api_kinds[owner->kind];
    cJSON *reference = JSON_OBJECT({"apiVersion", json_string(api->api_version)},
                                   {"kind", json_string(api->name)}, {"name", json_string(owner->name)},
                                   {"uid", json_string(owner->uid)}, {"controller", json_bool(true)});
    return JSON_ARRAY(reference);
}
