/* Reads past the watches, where acting on a stale view would break an invariant. Each function that takes the
 * core asks for the reads that it still needs. */
#pragma once

#include "core/workload/job.h"

/* Whether any object of the current attempt has been seen. */
bool verify_sees_objects(const struct job *job);

/* Whether the view can be trusted on whether the current attempt's runner exists. */
bool verify_runner_is_known(struct outbox *outbox, struct job *job);

/* Whether the ending is stored, nothing is left that could create pods, and no pod is seen to run. */
bool verify_all_seem_stopped(struct outbox *outbox, struct job *job);

/* Whether the server has confirmed that no pod runs. */
bool verify_pods_stopped(struct workloads *workloads, struct job *job);

/* Whether every host has been read since the first call for this attempt. */
bool verify_hosts(struct workloads *workloads, struct job *job);

/* Whether the watch shows a pod of the job, of any attempt, that has not stopped. */
bool verify_sees_live_pod(const struct job *job);
