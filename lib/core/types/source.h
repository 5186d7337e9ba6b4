/* A source is a user's JobSet, Job or pod in a managed namespace. What starts and stops together is a gang,
 * and each gang has a TpuSliceJob that its source owns. docs/workloads.md has the user's view. */
#pragma once

#include "core/types/objects.h"

/* In place of a number of tries: the failure spends no budget. */
#define UNCOUNTED (-1)

/* How many attempts may end with one of these exit codes before the gang fails. */
struct failure_rule {
    struct fatal_codes codes;
    int64_t tries;
};

/* A replicatedJob, or all of a Job or pod. */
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
    const char *gang_name; /* NULL for a Job whose pods are gangs of their own */
    const char *request;   /* JSON: the part of the gang's spec that follows from the source's own */
    const char *digest;    /* of that */
    const char *options;   /* JSON: more of the spec, from the annotation; or NULL */
    const char *bad_options;
    const char *queue, *kueue_queue;
    const char *template; /* JSON: that of the pods with chips, or of the pod itself */

    role_list roles;
    bool any_job_decides; /* one Job of the leading roles is enough for success */

    bool is_held; /* we suspended it, and not its user */
    bool has_ended, has_started, has_completed_indexes;
    const char *conditions;    /* JSON */
    const char *backoff_limit; /* of a Job: the user's own */
    text_list other_gates;     /* of a pod */
};

static inline bool kind_has_sources(enum kind kind)
{
    return kind == KIND_JOBSET || kind == KIND_BATCH_JOB || kind == KIND_POD;
}

/* NULL unless it is a source. A pod is one only while it has our gate. */
static inline const struct source *object_source(const struct object *object)
{
    if (object->kind == KIND_POD)
        return ((const struct pod *)object)->source;
    return kind_has_sources(object->kind) ? ((const struct child *)object)->source : NULL;
}
