/* Runs one group of a LeaderWorkerSet. */
#include "core/cache/groups.h"
#include "core/drivers/group.h"
#include "util/str.h"

/* The workers of an earlier leader have the same names, and may still be there. */
static bool follows_started_leader(const struct drivers *drivers, const struct driver_job *job,
                                   const struct pod *pod)
{
    const char *leader_uid = object_ownership(groups_controller_of(drivers->cache, pod)->object)->owner_uid;
    VEC_EACH(struct worker, worker, &job->owned->workers)
        if (worker->entry.member.attempt == job->record->attempt &&
            str_eq(worker->pod->object.uid, leader_uid))
            return true;
    return false;
}

static void start(struct drivers *drivers, const struct driver_job *job, const struct launch *launch)
{
    bool has_begun = job->owned->jobset_attempt == launch->attempt,
         is_complete = group_is_complete(drivers, job);
    VEC_EACH(struct worker, worker, &job->owned->gated) {
        const struct pod_group *group = worker->pod->group;
        if (job->record->ready_ms || !group_pod_is_current(drivers, worker))
            continue;
        bool may_start = !group->has_leader ? is_complete
                         : group->position  ? follows_started_leader(drivers, job, worker->pod)
                                            : !has_begun;
        if (may_start)
            gang_start_pod(drivers, job, launch, worker, group->position / launch->hosts);
    }
}

/* Groups beyond `replicas` exist only during a rolling update. */
static bool is_surplus(const struct driver_job *job, int64_t others)
{
    (void)others;
    const struct role *role = source_role(gang_source_of(job), NULL);
    return role && group_index(job) >= role->jobs;
}

const struct workload_driver leader_worker_set_driver = {
    .kind = KIND_LEADER_WORKER_SET,
    .kind_name = "LeaderWorkerSet",
    .dry_runs = DRY_RUNS_NONE,
    GROUP_DRIVER_MEMBERS,
    .start = start,
    .lacks_pods = group_lacks_pods,
    .is_surplus = is_surplus,
};
