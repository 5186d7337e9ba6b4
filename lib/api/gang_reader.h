/* Adds up the roles of a source into the request of its gang. Private to lib/api. */
#pragma once

#include "api/read_source.h"

/* For messages. */
struct gang_words {
    const char *kind, *role;
    const char *remedy; /* for a role of the wrong size; the right one follows it */
};

struct gang {
    struct arena *arena; /* the source's */
    struct arena *scratch;
    struct source *source;
    const struct gang_words *words;
    struct slice_request slice;
    const cJSON *template; /* the first with chips */
    int64_t slices, tries, max_run_seconds;
    const char *problem;
};

/* Notes a problem, unless it is NULL or not the first. `role` may be NULL. */
void gang_object_to(struct gang *gang, const char *role, const char *problem);

/* Counts the slices of a role with chips, and sets its `first_slice`. */
void gang_add_slices(struct gang *gang, struct role *role, const cJSON *template);

/* Sets the source's request and digest. */
void gang_write_request(struct gang *gang);

/* A number from 0 to INT32_MAX. */
int64_t gang_count_at(const cJSON *json, const char *path, int64_t fallback);

/* The readers of read_groups.c. */
void read_grouped_pod(struct gang *gang, const cJSON *json, const struct pod_group *group);
void read_leader_worker_set(struct gang *gang, const cJSON *json);
void read_ray_cluster(struct gang *gang, const cJSON *json);
void read_ray_job(struct gang *gang, const cJSON *json);
