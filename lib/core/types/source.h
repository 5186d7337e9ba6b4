/* A source is a user's own workload in a managed namespace. What starts and stops together is a gang, and
 * each gang has a TpuSliceJob that its source owns. docs/workloads.md has the user's view. */
#pragma once

#include "core/types/objects.h"

/* In place of a number of tries: the failure spends no budget. */
#define UNCOUNTED (-1)

/* How many attempts may end with one of these exit codes before the gang fails. */
struct failure_rule {
    struct fatal_codes codes;
    int64_t tries;
};

/* A replicatedJob, a worker group of Ray, or all of any other source. A replica or group counts as a Job. */
struct role {
    const char *name;
    int64_t jobs, pods /* of each Job */;
    bool has_chips, leads;
    int64_t first_slice;
    LIST_OF(struct failure_rule) rules; /* the first that matches applies */
    int64_t tries;                      /* where none does; 0 for what spec.restart says */
    int64_t restart_limit;              /* of containers within one Job; 0 if they are not restarted */
};
typedef LIST_OF(struct role) role_list;

/* The core does not read the members that are JSON. */
struct source {
    const char *gang_name; /* NULL unless the object as a whole is a gang */
    const char *request;   /* JSON: the part of the gang's spec that follows from the source's own */
    const char *digest;    /* of that */
    const char *options;   /* JSON: more of the spec, from the annotation; or NULL */
    const char *problem;   /* with those, or with an owner of groups as a whole */
    const char *queue, *kueue_queue;
    const char *user;     /* who made it */
    label_list labels;    /* those that its user chose */
    const char *template; /* JSON: that of the pods with chips, or of the pod itself */

    role_list roles;
    bool any_job_decides; /* one Job of the leading roles is enough for success */

    bool is_held; /* we suspended it, and not its user */
    bool has_ended, has_started, has_completed_indexes;
    bool has_succeeded, cannot_suspend; /* of a RayJob */
    const char *cluster_name;           /* likewise */
    const char *conditions;             /* JSON */
    const char *backoff_limit;          /* of a Job: the user's own */
    text_list other_gates;              /* of a pod */
};

/* The admission policies hold these. */
static inline bool kind_has_sources(enum kind kind)
{
    return kind == KIND_JOBSET || kind == KIND_BATCH_JOB || kind == KIND_POD || kind == KIND_RAY_JOB;
}

/* The pods of these come in groups, which their owner makes again whenever they are deleted. */
static inline bool kind_has_groups(enum kind kind)
{
    return kind == KIND_LEADER_WORKER_SET || kind == KIND_RAY_CLUSTER || kind == KIND_RAY_JOB;
}

/* NULL unless it is a source. A pod is one only while it has our gate. */
static inline const struct source *object_source(const struct object *object)
{
    if (object->kind == KIND_POD)
        return ((const struct pod *)object)->source;
    return kind_is_child(object->kind) ? ((const struct child *)object)->source : NULL;
}

/* The role of that name, or the only one if it has none. Accepts a NULL source. */
const struct role *source_role(const struct source *source, const char *name);

/* Of its queue, options and problem. */
uint64_t source_settings_digest(const struct source *source);
