/* Reads a user's own workload as a source of gangs. */
#pragma once

#include "api/read.h"
#include "core/types/source.h"

/* NULL unless the admission policies have marked the object, or it is a LeaderWorkerSet or RayCluster. */
const struct source *read_source(struct json_reader *reader, const cJSON *json, const struct object *object);

/* A Job's own rules for failures, under those of its JobSet, which may be NULL. Returns NULL, or why they
 * cannot be kept. */
const char *read_failure_rules(struct arena *arena, const cJSON *job_spec, int64_t backoff_limit,
                               const cJSON *jobset_policy, struct role *role);

/* Fills in `options` or `problem`. Returns whether they set spec.restart.maxRestarts. */
bool read_options(struct arena *arena, const char *annotation, bool never_fails, struct source *source);

/* NULL unless the pod is of a LeaderWorkerSet's group or of a RayCluster's replica. */
const struct pod_group *read_pod_group(struct arena *arena, const cJSON *json,
                                       const struct ownership *ownership);

bool template_wants_chips(const cJSON *template);

/* The slice that a pod template selects. */
struct slice_request {
    const char *accelerator, *topology, *problem;
    int64_t hosts;
    bool is_subslice;
};
struct slice_request read_slice_request(struct arena *arena, const cJSON *template);

/* All of a pod template that decides where it fits. The caller deletes the result. */
cJSON *reduce_template(const cJSON *template) NEVER_NULL;
