#include "core/workload/budgets.h"

#include "core/types/match.h"
#include "util/str.h"

int64_t budgets_count(const struct disruption_budget *budget, const struct job *job)
{
    int64_t count = 0;
    if (budget->selects_nothing || !str_eq(budget->object.namespace, job->spec->object.namespace) ||
        !record_is_live(job->record) || job_is_leaving(job))
        return 0;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers)
        count += worker->pod->ready && worker->pod->labels.len && !worker->gone &&
                 !entry_is_leaving(&worker->entry) &&
                 requirements_hold(budget->selector, worker->pod->labels);
    return count;
}

struct vec budgets_of(const struct workloads *workloads, const struct job *job)
{
    struct vec budgets = {0};
    if (!job->spec->workload)
        return budgets;
    MAP_EACH(struct entry, entry, &workloads->cache->tables[KIND_BUDGET].entries)
        if (budgets_count((const struct disruption_budget *)entry->object, job))
            step_push(workloads->step, &budgets, entry->object);
    return budgets;
}

int64_t budgets_spare(const struct workloads *workloads, const struct disruption_budget *budget)
{
    int64_t healthy = 0;
    for (struct index_link *link = index_first(&workloads->by_namespace, budget->object.namespace); link;
         link = link->next)
        healthy += budgets_count(budget, CONTAINER_OF(link, struct job, in_namespace));
    return MAX(healthy - budget->desired_healthy, 0);
}
