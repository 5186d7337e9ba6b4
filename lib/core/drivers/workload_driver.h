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
    bool has_ended;              /* for good */
    bool has_begun;              /* its controller has acted on it */
    bool has_completed;          /* by its own account, which a drain can deceive */
};

/* What to try in a dry run, to learn why pods are missing. */
struct dry_run_sample {
    enum kind kind;                    /* KIND_COUNT: nothing yet */
    const struct companion *companion; /* NULL for the workers */
};

/* What the API server is asked in dry runs. Whatever exists already has been accepted. */
enum dry_runs { DRY_RUNS_ALL, DRY_RUNS_PODS, DRY_RUNS_NONE };

/* `pin`, `find_conflict`, `repair`, `keep_pod` and `stop` are NULL where there is nothing to do. */
struct workload_driver {
    enum kind kind;        /* of its runners */
    const char *kind_name; /* for messages */

    enum dry_runs dry_runs;
    bool runs_until_stopped; /* no exit of its pods is a success */

    /* Fills in all of the request but its shape. `source` may be NULL. */
    void (*read_request)(const struct tpu_job *spec, const struct entry *source, struct request *request);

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

    /* Whether an attempt that has been ready now has a pod that it did not start with. */
    bool (*has_replaced_pod)(const struct driver_job *job, const struct object *runner);

    /* For an attempt that lacks pods although the server would take them. */
    void (*repair)(struct drivers *drivers, const struct driver_job *job);

    /* Makes an ended pod outlive its runner. Returns whether that is done, or cannot be. */
    bool (*keep_pod)(struct drivers *drivers, const struct driver_job *job, struct worker *worker);

    /* Deletes these children of a job, in an order in which none is made again. */
    void (*stop)(struct drivers *drivers, const struct driver_job *job, const struct vec *children);

    /* The rest is for gangs, whose runner is the user's own object and whose pods are born gated. */

    /* Lets the pods of the stored attempt run. Called in each visit while that attempt is live. */
    void (*start)(struct drivers *drivers, const struct driver_job *job, const struct launch *launch);

    /* Whether a pod of an attempt that is over may be deleted now. If not, works towards that. */
    bool (*may_stop_pod)(struct drivers *drivers, const struct driver_job *job, struct worker *worker);

    /* Whether the attempt that is ending is over only once the source has gone. May be NULL. */
    bool (*must_lose_source)(const struct driver_job *job);

    /* Suspends or ends the source if the stored record calls for that. Called in each visit. May be NULL. */
    void (*update_source)(struct drivers *drivers, const struct driver_job *job);

    /* Whether its owner has yet to make the pods that an attempt would start with. May be NULL. */
    bool (*lacks_pods)(const struct driver_job *job);

    /* Whether its owner has been scaled to a size without it, given how many of the owner's like gangs have
     * pods. NULL unless its source has several gangs. */
    bool (*is_surplus)(const struct driver_job *job, int64_t others);

    /* Before a planned move: has its owner start a replacement. Returns whether one is still to be ready. May
     * be NULL. */
    bool (*awaits_replacement)(struct drivers *drivers, const struct driver_job *job);
};

extern const struct workload_driver jobset_driver, gang_jobset_driver, gang_job_driver, gang_pod_driver,
    leader_worker_set_driver, ray_cluster_driver, ray_job_driver;

const struct workload_driver *workload_driver_for(const struct tpu_job *spec) NEVER_NULL;

/* The `keep_pod` of every driver whose Jobs are deleted between attempts. */
bool jobset_keep_pod(struct drivers *drivers, const struct driver_job *job, struct worker *worker);
