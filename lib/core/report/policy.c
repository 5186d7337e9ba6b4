#include "core/report/policy.h"

static bool is_in_the_way(const struct job *other, const struct job *job)
{
    const struct obstacle *obstacle = &job->pending->obstacle;
    return other && other->record->priority < job->record->priority &&
           str_eq(other->record->flavor, obstacle->flavor) &&
           (obstacle->wait == WAIT_QUOTA || other->acceptance.demand->shape == job->acceptance.demand->shape);
}

static const char *explain_cohort(struct step *step, const struct job *job, const struct job *other)
{
    const struct tpu_queue *spec = job->queue->spec;
    const char *lead = step_printf(step, "; queue %s runs jobs of lower priority", other->queue->name);
    const struct account *account = quota_account(job->queue, job->pending->obstacle.flavor);
    if (!quota_is_borrowing(quota_account(other->queue, account->flavor)))
        return step_printf(step, "%s, but within its own quota, where they cannot be preempted", lead);
    if (spec->reclaim == PREEMPT_NEVER)
        return step_printf(step, "%s, but preemption.reclaimWithinCohort of queue %s is Never", lead,
                           job->queue->name);
    if (spec->borrow_policy == PREEMPT_NEVER && !step->options.fair_sharing &&
        account->used[VIEW_DECIDED] + job->record->chips > account->total)
        return step_printf(
            step, "%s, but this job would borrow, and preemption.borrowWithinCohort of queue %s is Never",
            lead, job->queue->name);
    return "";
}

const char *policy_explain(struct workloads *workloads, const struct job *job)
{
    struct step *step = workloads->step;
    const struct obstacle *obstacle = &job->pending->obstacle;
    if ((obstacle->wait != WAIT_QUOTA && obstacle->wait != WAIT_SLICES) || !job->queue || !obstacle->flavor)
        return "";
    const struct job *neighbour = NULL;
    VEC_EACH(struct job, other, &job->queue->root->admitted) {
        if (!is_in_the_way(other, job))
            continue;
        if (other->queue == job->queue && job->queue->spec->within_queue == PREEMPT_NEVER)
            return step_printf(
                step, "; jobs of lower priority run, but preemption.withinQueue of queue %s is Never",
                job->queue->name);
        if (other->queue != job->queue && (!neighbour || job_rank(other, neighbour) > 0))
            neighbour = other;
    }
    if (neighbour)
        return explain_cohort(step, job, neighbour);
    VEC_EACH(struct group, group, &job_demand(workloads->fleet, job)->groups) {
        for (size_t i = 0; obstacle->wait == WAIT_SLICES && i < group->units.len; i++) {
            const struct job *holder = ((struct unit *)group->units.at[i])->use->holder;
            if (is_in_the_way(holder, job) && holder->queue && holder->queue->root != job->queue->root)
                return "; jobs of lower priority run in other queues, but priority counts only within a "
                       "cohort";
        }
    }
    return "";
}
