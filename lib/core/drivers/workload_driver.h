/* One table for each way to run a job's pods. The object that makes the pods of one attempt, such as a
 * JobSet, is called its runner here. */
#pragma once

#include "core/drivers/drivers.h"

struct pod_counts {
    int64_t all;
    int64_t companions; /* those without chips */
    int64_t leaders;    /* those that alone decide success */
};

/* The runner of the current attempt, as the cache shows it. */
struct runner_state {
    const struct object *object; /* NULL if there is none */
    bool has_failed;
    bool has_begun; /* its controller has acted on it */
};

/* What to try in a dry run, to learn why pods are missing. */
struct dry_run_sample {
    enum kind kind;
    const struct companion *companion; /* NULL for the workers */
};

struct workload_driver {
    enum kind kind;        /* of its runners */
    const char *kind_name; /* for messages */

    /* Fills in all of the request but its shape. */
    void (*read_request)(const struct tpu_job *spec, struct request *request);

    const char *(*runner_name)(struct arena *arena, const struct tpu_job *spec, int64_t hosts_per_slice);

    /* The label that draws the pods of one slice to its hosts, or NULL if it can have none. */
    const char *(*pin)(struct arena *arena, const struct tpu_job *spec, const char *runner_name,
                       int64_t index);

    /* What keeps a runner of that name from being created, or NULL. */
    const char *(*find_conflict)(struct drivers *drivers, const struct driver_job *job,
                                 const char *runner_name);

    struct pod_counts (*count_pods)(const struct driver_job *job, int64_t slices);
    struct runner_state (*observe)(const struct driver_job *job);
    struct dry_run_sample (*find_missing)(struct drivers *drivers, const struct driver_job *job);

    /* For an attempt that lacks pods although the server would take them. */
    void (*repair)(struct drivers *drivers, const struct driver_job *job);

    /* Makes an ended pod outlive its runner. Returns whether that is done, or cannot be. */
    bool (*keep_pod)(struct drivers *drivers, const struct driver_job *job, struct worker *worker);

    /* Deletes these children of a job, in an order in which none is made again. */
    void (*stop)(struct drivers *drivers, const struct vec *children);
};

extern const struct workload_driver jobset_driver;
