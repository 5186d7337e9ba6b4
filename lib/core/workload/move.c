#include "core/workload/move.h"

#include "core/fleet/health.h"
#include "core/types/keys.h"
#include "core/types/match.h"
#include "core/workload/budgets.h"
#include "core/workload/record.h"
#include "util/str.h"

#define POSTPONED "MovePostponed"

struct move {
    const char *reason; /* NULL if none is due */
    int64_t latest_ms;  /* that leaves it its grace period */
};

static struct move find_move(struct fleet *fleet, const struct job *job)
{
    struct move move = {NULL, NEVER_MS};
    LIST_EACH(struct holding, holding, job->record->slices) {
        const struct unit *unit = fleet_unit(fleet, holding->name);
        if (!move.reason && health_hold(unit) == STOP_HOLD_AND_DRAIN)
            move.reason =
                step_printf(fleet->step, "slice %s is being drained: its spec.hold is HoldAndDrain%s",
                            unit->name, unit->parent->summary.hold_text);
        if (!health_is_ending(fleet->step, unit, job->request.grace_ms))
            continue;
        move.latest_ms = MIN(move.latest_ms, unit->summary.ends_ms - job->request.grace_ms);
        if (!move.reason)
            move.reason = step_printf(fleet->step, "slice %s %s at %s", unit->parent->name,
                                      unit->summary.ends_how, time_text(unit->summary.ends_ms).text);
    }
    /* The maintenance may have been called off since. */
    const struct object *source = job->source ? job->source->object : NULL;
    if (!move.reason && source && source->kind == KIND_POD &&
        label_value(((const struct pod *)source)->labels, LABEL_LEFT_REPLICA_SET))
        move.reason = "its ReplicaSet has been asked for a replacement";
    return move;
}

static bool is_newer(const struct job *job, const struct job *other)
{
    int order = COMPARE(job->record->since_ms, other->record->since_ms);
    return (order ? order : job_age_rank(job, other)) > 0;
}

/* Newer jobs that are due go first, so the budget is kept for them. */
static bool budget_allows(struct workloads *workloads, const struct disruption_budget *budget,
                          const struct job *job)
{
    int64_t spare = budgets_spare(workloads, budget) - budgets_count(budget, job);
    for (struct index_link *link = index_first(&workloads->by_namespace, budget->object.namespace);
         link && spare >= 0; link = link->next) {
        const struct job *other = CONTAINER_OF(link, struct job, in_namespace);
        int64_t count = budgets_count(budget, other);
        if (count && is_newer(other, job) && find_move(workloads->fleet, other).reason)
            spare -= count;
    }
    return spare >= 0;
}

static const char *what_it_awaits(struct workloads *workloads, struct job *job)
{
    struct step *step = workloads->step;
    /* A drain has no deadline, and the replacement may find no room. */
    if (job->driver->awaits_replacement &&
        !due_or_requeue(step, job->move_due_since_ms + step->options.maintenance_lead_ms) &&
        job->driver->awaits_replacement(workloads->drivers, DRIVER_JOB(job)))
        return "its replacement to be ready";
    struct vec budgets = budgets_of(workloads, job);
    VEC_EACH(struct disruption_budget, budget, &budgets)
        if (!budget_allows(workloads, budget, job))
            return step_printf(step, "PodDisruptionBudget %s", budget->object.name);
    return NULL;
}

const char *move_reason(struct workloads *workloads, struct job *job)
{
    struct step *step = workloads->step;
    struct move move = find_move(workloads->fleet, job);
    if (!move.reason) {
        const struct condition *running = condition_find(job->record->conditions, RUNNING);
        if (running && str_eq(running->reason, POSTPONED))
            record_set_condition(step, job, RUNNING, true, RUNNING, "it no longer has to move");
        job->move_due_since_ms = 0;
        return NULL;
    }
    job->move_due_since_ms = job->move_due_since_ms ? job->move_due_since_ms : step->now_ms;
    const char *awaited = job->record->ready_ms ? what_it_awaits(workloads, job) : NULL;
    if (!awaited || due_or_requeue(step, move.latest_ms))
        return move.reason;
    requeue_next_step(step); /* for other jobs' pods */
    record_set_condition(step, job, RUNNING, true, POSTPONED,
                         step_printf(step, "%s; it waits for %s", move.reason, awaited));
    return NULL;
}

void move_announce(struct fleet *fleet, struct job *job)
{
    const struct unit *first = NULL;
    LIST_EACH(struct holding, holding, job->record->slices) {
        const struct unit *unit = fleet_unit(fleet, holding->name);
        if (unit->summary.ends_ms && (!first || unit->summary.ends_ms < first->summary.ends_ms))
            first = unit;
    }
    if (!first || !record_is_live(job->record)) {
        condition_remove(fleet->step->scratch, &record_edit(job)->conditions, MAINTENANCE_SCHEDULED);
        return;
    }
    int64_t lead_ms = fleet->step->options.maintenance_lead_ms + job->request.grace_ms;
    record_set_condition(fleet->step, job, MAINTENANCE_SCHEDULED, true, "MoveScheduled",
                         step_printf(fleet->step,
                                     "slice %s %s at %s; if the job still runs, it is moved %s before",
                                     first->parent->name, first->summary.ends_how,
                                     time_text(first->summary.ends_ms).text, duration_text(lead_ms).text));
}
