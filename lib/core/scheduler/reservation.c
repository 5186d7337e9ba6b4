#include "core/scheduler/reservation.h"

#include "core/scheduler/pending.h"
#include "core/scheduler/preempt.h"
#include "core/workload/attempt.h"
#include "core/workload/flavors.h"
#include "core/workload/record.h"
#include "core/workload/restart.h"
#include "util/str.h"

static int64_t request_of(const struct record *record)
{
    return record->stage == STAGE_IDLE ? record->provisioning.serial : 0;
}

void reservation_make(struct scheduler *scheduler, struct job *job, const struct plan *plan)
{
    struct reservation reservation = {.flavor = plan->account->flavor};
    VEC_EACH(struct job, victim, &plan->victims) {
        workqueue_add(scheduler->workqueue, &victim->work);
        job_mark_victim(victim, NULL, plan->kept[victim_index]);
        if (!vec_has(&scheduler->leaving_jobs, victim))
            preempt_note_leaving(scheduler, victim);
        *(struct victim *)LIST_GROW(scheduler->step->scratch, reservation.victims) =
            (struct victim){victim->entry.object->uid, victim->record->attempt, request_of(victim->record),
                            plan->kept[victim_index]};
    }
    /* The victims' cubes may be in another block than its own. */
    const struct record before = *job->record;
    LIST_EACH(struct holding, holding, before.slices)
        if (holding->partition && !vec_has(&plan->units, fleet_unit(scheduler->fleet, holding->name)))
            attempt_drop_unit(scheduler->step, job, holding->name);
    attempt_reserve(scheduler->ledger, job, reservation, &plan->units);
}

/* NULL unless the job has yet to leave, or to shrink, for that reservation. */
static const struct victim *names(const struct reservation *reservation, const struct job *job)
{
    LIST_EACH(struct victim, victim, reservation->victims)
        if (record_is_admitted(job->record) && victim->attempt == job->record->attempt &&
            victim->request == request_of(job->record) && str_eq(victim->uid, job->entry.object->uid) &&
            victim->keeps < job_size(job))
            return victim;
    return NULL;
}

/* Those that have yet to leave. */
static struct vec victims_of(struct scheduler *scheduler, const struct job *job)
{
    struct vec victims = {0};
    LIST_EACH(struct victim, victim, job->record->reservation.victims) {
        struct job *holder = map_get(&scheduler->cache->jobs_by_uid, victim->uid);
        if (holder && names(&job->record->reservation, holder))
            step_push(scheduler->step, &victims, holder);
    }
    return victims;
}

size_t reservation_victims_left(struct scheduler *scheduler, const struct job *job,
                                const struct job **example)
{
    struct vec victims = victims_of(scheduler, job);
    if (example)
        *example = vec_get(&victims, 0);
    return victims.len;
}

bool reservation_evicts_nobody(struct scheduler *scheduler, const struct job *job)
{
    const struct condition *admitted = condition_find(job->record->conditions, ADMITTED);
    struct vec victims = victims_of(scheduler, job);
    VEC_EACH(struct job, holder, &victims) {
        enum cause cause = holder->record->ending.cause;
        bool is_willing =
            job_is_departing(holder) || holder->request.suspend || cause == CAUSE_RUN_TIME_EXCEEDED;
        if (!is_willing || cause == CAUSE_PREEMPTED)
            return false;
    }
    /* Its real victims may have left already. */
    return !admitted || !str_eq(admitted->reason, "Preempting");
}

static struct vec held_and_reserved(struct fleet *fleet, const struct record *record)
{
    struct vec units = {0};
    LIST_EACH(struct holding, holding, record->slices)
        step_push(fleet->step, &units, fleet_unit(fleet, holding->name));
    LIST_EACH(const char *, name, record->reservation.slices)
        step_push(fleet->step, &units, fleet_unit(fleet, *name));
    return units;
}

static bool make_a_set(struct step *step, const struct job *job, const struct vec *units)
{
    const struct unit *first = vec_get(units, 0);
    VEC_EACH(struct unit, unit, units)
        if (unit->summary.needs_forming != first->summary.needs_forming)
            return false;
    size_t size = first ? slice_size(&job->request.shape, first) : 1;
    int64_t slices = slice_count(step, size, units);
    return slices == job_size(job) && (size_t)slices * size == units->len;
}

static bool units_can_be_had(struct fleet *fleet, const struct job *job)
{
    const struct record *record = job->record;
    struct vec units = held_and_reserved(fleet, record);
    if (!make_a_set(fleet->step, job, &units))
        return false;
    LIST_EACH(const char *, name, record->reservation.slices) {
        const struct unit *unit = fleet_unit(fleet, *name);
        VEC_EACH(struct unit, other, &unit->overlapping)
            if ((other->use->holder && !names(&record->reservation, other->use->holder)) ||
                (other->use->reserver && other->use->reserver != job))
                return false;
        if (!str_eq(unit->summary.flavor, record->reservation.flavor) || !restart_can_keep(fleet, job, unit))
            return false;
    }
    return true;
}

/* Whether it has its quota now, or would once every job that is leaving has left. */
static bool has_quota(struct ledger *ledger, const struct job *job, bool in_the_end)
{
    const struct quota_node *root = job->allocation.account->node->root;
    size_t mark = ledger_begin(ledger);
    for (size_t i = 0; in_the_end && i < root->stored_count; i++) {
        struct job *other = root->admitted.at[i];
        if (other != job && job_is_leaving(other))
            ledger_keep(ledger, &other->allocation, job_chips_at(other, job_slices_kept(other)));
    }
    ledger_charge(ledger, job->allocation.account, -job->record->chips);
    bool fits = job->record->chips <= quota_available(job->allocation.account, VIEW_DECIDED);
    ledger_rollback(ledger, mark);
    return fits;
}

bool reservation_will_have_quota(struct ledger *ledger, const struct job *job)
{
    return has_quota(ledger, job, true);
}

static bool is_still_wanted(struct workloads *workloads, const struct job *job)
{
    if (record_is_live(job->record) || !job->queue || job_is_departing(job) ||
        pending_obstacle(workloads->step, job) != WAIT_NONE)
        return false;
    struct vec accounts = flavors_accounts(workloads, job);
    if (!vec_has(&accounts, job->allocation.account))
        return false;
    return job->record->reservation.method || units_can_be_had(workloads->fleet, job);
}

/* Otherwise the stored records would hold more quota than there is, and none would say who must give way. */
static bool victims_are_stored_as_gone(const struct scheduler *scheduler, const struct job *job)
{
    LIST_EACH(struct victim, victim, job->record->reservation.victims) {
        const struct job *holder = map_get(&scheduler->cache->jobs_by_uid, victim->uid);
        const struct record *stored = holder ? record_stored(holder) : NULL;
        if (stored && record_is_admitted(stored) && stored->attempt == victim->attempt &&
            request_of(stored) == victim->request && stored->chips > job_chips_at(holder, victim->keeps))
            return false;
    }
    return true;
}

void reservation_review(struct scheduler *scheduler, struct job *job)
{
    const struct reservation *reservation = &job->record->reservation;
    if (!reservation->flavor)
        return;
    if (!is_still_wanted(scheduler->workloads, job)) {
        attempt_drop_reservation(job);
        return;
    }
    /* Provisioning may take long, and a job with victims can be neither preempted nor overtaken. */
    if (reservation->method && !reservation_victims_left(scheduler, job, NULL) &&
        victims_are_stored_as_gone(scheduler, job))
        attempt_drop_victims(job);
    struct vec victims = victims_of(scheduler, job);
    VEC_EACH(struct job, holder, &victims) {
        workqueue_add(scheduler->workqueue, &holder->work);
        const struct victim *stored = names(&record_stored(job)->reservation, holder);
        job_mark_victim(holder, NULL, names(reservation, holder)->keeps);
        if (stored)
            job_mark_victim(holder, job, stored->keeps);
    }
}

struct plan reservation_plan(struct scheduler *scheduler, struct job *job)
{
    struct plan plan = {.account = job->allocation.account};
    if (!units_can_be_had(scheduler->fleet, job) || !has_quota(scheduler->ledger, job, true))
        return plan;
    plan.grade = !reservation_victims_left(scheduler, job, NULL) && has_quota(scheduler->ledger, job, false)
                     ? GRADE_FIT
                     : GRADE_PREEMPT;
    plan.units = held_and_reserved(scheduler->fleet, job->record);
    return plan;
}
