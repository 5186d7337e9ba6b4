#include "core/drivers/group.h"

#include <string.h>

#include "core/cache/groups.h"
#include "util/str.h"

static int64_t count_started(const struct driver_job *job)
{
    int64_t count = 0;
    VEC_EACH(struct worker, worker, &job->owned->workers)
        count += worker->entry.member.attempt == job->record->attempt;
    return count;
}

bool group_pod_is_current(const struct drivers *drivers, const struct worker *worker)
{
    return !entry_is_leaving(&worker->entry) && groups_controller_of(drivers->cache, worker->pod);
}

bool group_is_complete(const struct drivers *drivers, const struct driver_job *job)
{
    int64_t count = count_started(job);
    VEC_EACH(struct worker, worker, &job->owned->gated)
        count += group_pod_is_current(drivers, worker);
    return count == job->record->workers;
}

int64_t group_index(const struct driver_job *job)
{
    const char *group = str_or(job->spec->workload->group, ""), *dash = strrchr(group, '-');
    int64_t index = 0;
    str_to_int(dash ? dash + 1 : group, &index);
    return index;
}

/* An owner that the cache lacks may only be unreadable. If it has gone, its pods and its jobs go too. */
struct runner_state group_observe(const struct driver_job *job)
{
    return (struct runner_state){.object = job->source ? job->source->object : &job->spec->object,
                                 .has_begun = true};
}

/* An attempt begins with a pod, so one without any has lost them while nobody led. */
bool group_has_lost_pods(const struct driver_job *job, const struct object *runner)
{
    (void)runner;
    return !count_started(job);
}

bool group_lacks_pods(const struct driver_job *job)
{
    const struct worker *first = groups_first_pod(job->owned);
    return !first ||
           (!first->pod->group->has_leader &&
            groups_count_gated(job->owned) != shape_hosts(&job->request->shape) * job->request->wanted.most);
}
