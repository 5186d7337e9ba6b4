/* Runs the least replicas that a RayJob's worker groups need. Its head, and so its driver, outlast an
 * attempt. */
#include "core/drivers/group.h"
#include "core/types/record.h"
#include "util/str.h"

/* Once the autoscaler has removed one of the gang's replicas, KubeRay counts one of a higher index in its
 * place. Deleting that one makes it come back with the index that is free. */
static void renumber(struct drivers *drivers, const struct object *cluster, const struct role *least)
{
    const struct role *desired = source_role(object_source(cluster), least->name);
    struct worker *highest = NULL;
    int64_t all = 0, in_gang = 0;
    MAP_EACH(struct worker, worker, &drivers->cache->tables[KIND_POD].entries) {
        const struct pod_group *group = worker->pod->group;
        if (!group || !str_eq(worker->pod->ownership.owner_uid, cluster->uid) ||
            !str_eq(group->worker_group, least->name))
            continue;
        if (entry_is_leaving(&worker->entry))
            return;
        all++;
        in_gang += group->index < least->jobs;
        if (group->index >= least->jobs && (!highest || group->index > highest->pod->group->index))
            highest = worker;
    }
    if (highest && desired && all == desired->jobs * desired->pods && in_gang < least->jobs * least->pods)
        outbox_add(drivers->outbox, URGENCY_RECOVERY, &highest->entry,
                   write_to(&highest->entry, WRITE_DELETE));
}

static void start(struct drivers *drivers, const struct driver_job *job, const struct launch *launch)
{
    const struct source *source = gang_source_of(job);
    if (job->record->ready_ms || source->is_held)
        return;
    if (group_is_complete(drivers, job)) {
        VEC_EACH(struct worker, worker, &job->owned->gated)
            if (group_pod_is_current(drivers, worker))
                gang_start_pod(drivers, job, launch, worker, gang_slice_by_role(job, worker->pod));
        return;
    }
    const struct entry *cluster = cache_entry_named(drivers->cache, KIND_RAY_CLUSTER,
                                                    job->spec->object.namespace, source->cluster_name);
    requeue_next_step(drivers->step);
    if (cluster)
        LIST_EACH(struct role, role, source->roles)
            renumber(drivers, cluster->object, role);
}

/* It gets no labels, which KubeRay would copy to its cluster. */
static void update_source(struct drivers *drivers, const struct driver_job *job)
{
    const struct source *source = gang_source_of(job);
    if (source->is_held && record_is_live(job->spec->status) && record_is_live(job->record) &&
        !gang_awaits_suspension(drivers, job, (const struct child *)job->source->object))
        gang_write(drivers, record_urgency(job->record), job->source, WRITE_START, (struct source_write){0});
    else if (!source->cannot_suspend && gang_needs_suspension(job))
        gang_write(drivers, URGENCY_START, job->source, WRITE_SUSPEND, (struct source_write){0});
}

const struct workload_driver ray_job_driver = {
    .kind = KIND_RAY_JOB,
    .kind_name = "RayJob",
    .dry_runs = DRY_RUNS_PODS,
    GROUP_DRIVER_MEMBERS,
    .start = start,
    .update_source = update_source,
};
