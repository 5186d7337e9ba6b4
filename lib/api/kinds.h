/* Where each kind of object lives in the Kubernetes API. */
#pragma once

#include "core/types/objects.h"
#include "util/json.h"

#define OUR_API "slicegate.dev/v1alpha1"
#define NODE_LEASES "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
#define JOBSET_API "jobset.x-k8s.io/v1alpha2"

/* The admission policies know our writes by this query, and by our rights. */
#define FIELD_MANAGER "fieldManager=slicegate"

struct api_kind {
    const char *api_version, *name, *resource;
    bool namespaced;
    bool metadata_only;   /* its decoder reads nothing else */
    const char *selector; /* of the objects that matter; NULL for all */
};

extern const struct api_kind api_kinds[KIND_COUNT];

/* What the controller keeps for people to read, and the core never sees. */
extern const struct api_kind api_cluster_usage, api_usage, api_quota, api_job_log;
#define LOCAL_QUOTA_NAME "queues"
enum { JOB_LOGS_KEPT = 10 }; /* each is named JOB.N, where N is the attempt modulo this */

/* The path of an object, or without a name of its collection, or without either of all namespaces'. */
const char *api_path(struct arena *arena, enum kind kind, const char *namespace, const char *name) NEVER_NULL;
const char *api_path_of(struct arena *arena, const struct api_kind *api, const char *namespace,
                        const char *name) NEVER_NULL;

/* Takes over the parts, of which `spec` may be NULL. The caller deletes the result. */
cJSON *api_object(enum kind kind, cJSON *metadata, cJSON *spec) NEVER_NULL;
cJSON *api_object_of(const struct api_kind *api, cJSON *metadata) NEVER_NULL;

/* The ownerReferences of something that `owner` controls. */
cJSON *api_owned_by(const struct object *owner) NEVER_NULL;
