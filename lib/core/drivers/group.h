/* What the drivers of LeaderWorkerSets and of Ray have in common. An attempt starts pods that wait at their
 * gates, and stops by deleting them, after which their owner makes them again. Private to this folder. */
#pragma once

#include "core/drivers/gang.h"

/* Whether it may be started: neither it nor its controller is being deleted. */
bool group_pod_is_current(const struct drivers *drivers, const struct worker *worker);

/* Whether those pods, with the ones that the attempt has started, are exactly the gang. */
bool group_is_complete(const struct drivers *drivers, const struct driver_job *job);

/* The number at the end of spec.workload.group. */
int64_t group_index(const struct driver_job *job);

/* These are members of struct workload_driver. */
struct runner_state group_observe(const struct driver_job *job);
bool group_has_lost_pods(const struct driver_job *job, const struct object *runner);
bool group_lacks_pods(const struct driver_job *job);

#define GROUP_DRIVER_MEMBERS                                                                                 \
    .runs_until_stopped = true, .read_request = gang_read_request, .runner_name = gang_runner_name,          \
    .count_pods = gang_count_pods, .observe = group_observe, .has_replaced_pod = group_has_lost_pods,        \
    .find_missing = gang_find_missing
