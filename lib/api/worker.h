/* Pod templates: the user's, and what Slicegate adds to them. Private to lib/api. */
#pragma once

#include "api/request.h"

struct rendering {
    struct arena *arena;
    const struct api_settings *settings;
    const struct launch *launch;
    const char *token;
};

/* Of a companion, or with NULL of the workers. The caller deletes the result. */
cJSON *worker_template(const struct rendering *rendering, const struct companion *companion) NEVER_NULL;
cJSON *map_of_labels(label_list labels) NEVER_NULL;

/* The selectors and tolerations for the launch's shape and flavor. */
void worker_select_hardware(const struct launch *launch, cJSON *spec);

/* Those, and the claim of the attempt. */
void worker_add_placement(const struct launch *launch, cJSON *metadata, cJSON *spec);

/* The annotations by which a pod consumes a ProvisioningRequest. */
void worker_consume(cJSON *metadata, const char *request, const struct tpu_flavor *flavor);

/* Puts our variables before the container's own. */
void worker_add_variables(const struct rendering *rendering, cJSON *container, bool is_companion);

/* Adds the labels that tie an object to its attempt. */
void worker_add_lineage(const struct rendering *rendering, cJSON *labels);

void worker_tolerate(cJSON *pod_spec, const char *taint_key);
