/* What the drivers of gangs have in common. Private to this folder. */
#pragma once

#include "core/drivers/workload_driver.h"
#include "core/types/source.h"

/* NULL if the source has gone, or is a pod that has been ungated. */
static inline const struct source *gang_source_of(const struct driver_job *job)
{
    return job->source ? object_source(job->source->object) : NULL;
}

/* Whether the stored record says that the gang has succeeded, or is about to. */
bool gang_has_succeeded(const struct driver_job *job);

/* Whether its source is not suspended, although the gang waits or soon will. */
bool gang_needs_suspension(const struct driver_job *job);

void gang_write(struct drivers *drivers, enum urgency urgency, struct entry *target, enum write_type type,
                struct source_write details);

/* Whether our suspension of the source has yet to take effect on `child`, which is the source or a Job of it.
 * Until it has, the source is not resumed: a controller that acts on it late would delete the new pods. */
bool gang_awaits_suspension(struct drivers *drivers, const struct driver_job *job, const struct child *child);

/* Starts the source for the launch's attempt. Returns whether the cache shows that done. */
bool gang_start_source(struct drivers *drivers, const struct driver_job *job, const struct launch *launch);

/* Whether it is a pod of the present attempt that waits at its gate. */
bool gang_pod_is_gated(const struct driver_job *job, const struct worker *worker);

/* The index of a pod's slice, or UNSET. */
int64_t gang_slice_by_role(const struct driver_job *job, const struct pod *pod);

/* Lifts a pod's gate, and gives it the slice with that index. */
void gang_start_pod(struct drivers *drivers, const struct driver_job *job, const struct launch *launch,
                    struct worker *worker, int64_t slice);

/* The same for each gated pod of the attempt. */
void gang_start_pods(struct drivers *drivers, const struct driver_job *job, const struct launch *launch);

/* These are members of struct workload_driver. */
void gang_read_request(const struct tpu_job *spec, const struct entry *source, struct request *request);
const char *gang_runner_name(struct arena *arena, const struct tpu_job *spec, int64_t hosts_per_slice);
struct pod_counts gang_count_pods(const struct driver_job *job, int64_t slices);
struct runner_state gang_observe(const struct driver_job *job);
bool gang_has_gated_pod(const struct driver_job *job, const struct object *runner);
struct dry_run_sample gang_find_missing(struct drivers *drivers, const struct driver_job *job);
bool gang_untrack_pod(struct drivers *drivers, const struct driver_job *job, struct worker *worker);
void gang_update_source(struct drivers *drivers, const struct driver_job *job);

#define GANG_DRIVER_MEMBERS                                                                                  \
    .read_request = gang_read_request, .runner_name = gang_runner_name, .count_pods = gang_count_pods,       \
    .observe = gang_observe, .has_replaced_pod = gang_has_gated_pod, .find_missing = gang_find_missing
