/* Runs one replica of a RayCluster's worker group. */
#include <inttypes.h>
#include <stdio.h>

#include "core/drivers/group.h"
#include "util/str.h"

static void start(struct drivers *drivers, const struct driver_job *job, const struct launch *launch)
{
    if (job->record->ready_ms || !group_is_complete(drivers, job))
        return;
    VEC_EACH(struct worker, worker, &job->owned->gated)
        if (group_pod_is_current(drivers, worker))
            gang_start_pod(drivers, job, launch, worker, 0);
}

/* KubeRay scales down by any replica, and gives a new one the lowest index that is free. */
static bool is_surplus(const struct driver_job *job, int64_t others)
{
    const struct source *source = gang_source_of(job);
    if (!source)
        return false;
    LIST_EACH(struct role, role, source->roles) {
        char group[128];
        snprintf(group, sizeof group, "%s-%" PRId64, role->name, group_index(job));
        if (str_eq(group, job->spec->workload->group))
            return MAX(group_index(job), others) >= role->jobs;
    }
    return true;
}

const struct workload_driver ray_cluster_driver = {
    .kind = KIND_RAY_CLUSTER,
    .kind_name = "RayCluster",
    .dry_runs = DRY_RUNS_NONE,
    GROUP_DRIVER_MEMBERS,
    .start = start,
    .lacks_pods = group_lacks_pods,
    .is_surplus = is_surplus,
};
