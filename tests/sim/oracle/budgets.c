/* Preemption heeds PodDisruptionBudgets. Each selects the first pods of one owner's groups. */
#include "../model/groups.h"
#include "checks.h"

/* How long a reservation that has been decided may wait behind the writes of a restart. */
#define UNSENT_MS (2 * SECOND_MS)

static const struct owner *protector_of(const struct job *job)
{
    const struct owner *owner = job->gang ? job->gang->owner : NULL;
    return owner && is_present(owner->budget) ? owner : NULL;
}

static bool is_healthy(const struct job *job)
{
    const struct stored *pod = job->gang->pods[0];
    enum stage stage = record_of(job)->stage;
    return (stage == STAGE_CLAIMED || stage == STAGE_STARTED) && job == job->gang->job && is_present(pod) &&
           pod->pod->ready && !pod->object->deleted_ms;
}

static int64_t count_healthy(const struct world *world, const struct owner *owner,
                             const struct record *evictor)
{
    int64_t count = 0;
    JOB_EACH(job, world)
        count += protector_of(job) == owner && is_healthy(job) && !record_evicts(evictor, job) &&
                 !is_victim(world, job);
    return count;
}

void budgets_judge_victims(struct world *world, const struct transition *change)
{
    if (!is_informed(world, change->request))
        return;
    JOB_EACH(victim, world) {
        const struct owner *owner = protector_of(victim);
        if (owner && owner->changed_ms < change->request->knew_until_ms - UNSENT_MS &&
            record_evicts(change->after, victim) && is_healthy(victim) && !is_victim(world, victim) &&
            count_healthy(world, owner, change->after) < owner->budget->budget->desired_healthy)
            world_fail(world, PROMISE_BUDGETS, "%s evicts %s past its budget", change->key, key_of(victim));
    }
}

/* Any choice within the budget shows that there is one, so the last groups are taken to be spare. */
bool budgets_protect(const struct world *world, const struct job *job)
{
    const struct owner *owner = protector_of(job);
    int64_t earlier = 0;
    JOB_EACH(other, world)
        earlier += owner && protector_of(other) == owner && is_healthy(other) && other->gang < job->gang;
    return owner && is_healthy(job) && earlier < owner->budget->budget->desired_healthy;
}
