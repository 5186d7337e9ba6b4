/* The workers' pod template: the user's, and what Slicegate adds to it. Private to lib/api. */
#pragma once

#include "api/request.h"

struct rendering {
    struct arena *arena;
    const struct api_settings *settings;
    const struct launch *launch;
    const char *token;
};

/* The caller deletes the result. */
cJSON *worker_template(const struct rendering *rendering) NEVER_NULL;

/* Puts our variables before the container's own. */
void worker_add_variables(const struct rendering *rendering, cJSON *container);

/* Adds the labels that tie an object to its attempt. */
void worker_add_lineage(const struct rendering *rendering, cJSON *labels);

void worker_tolerate(cJSON *pod_spec, const char *taint_key);

/* The member of that name, which is added, or replaces a value of another type, if need be. */
cJSON *edit_map(cJSON *parent, const char *key) NEVER_NULL;
cJSON *edit_list(cJSON *parent, const char *key) NEVER_NULL;
