#include "core/admission/reservation.h"

#include "core/admission/line.h"
#include "core/admission/preempt.h"
#include "core/fleet/fleet.h"
#include "core/job/record.h"
#include "core/job/restart.h"
#include "core/wake.h"

static int64_t request_of(const struct job *job)
{
    return job->record.stage == STAGE_IDLE ? job->record.provisioning.serial : 0;
}

void reservation_make(struct core *core, struct job *job, const struct plan *plan)
{
    struct reservation reservation = {.flavor = plan->account->flavor};
    VEC_EACH(struct slice, slice, &plan->slices) {
        if (slice->holder == job)
            continue;
        slice->reserver = job;
        *(const char **)LIST_GROW(core->scratch, reservation.slices) = slice->name;
    }
    VEC_EACH(struct job, victim, &plan->victims) {
        wake_job(core, victim);
        victim->wanted = true;
        if (!vec_has(&core->leavers, victim))
            preempt_note_leaver(core, victim);
        *(struct victim *)LIST_GROW(core->scratch, reservation.victims) =
            (struct victim){victim->spec->object.uid, victim->record.attempt, request_of(victim)};
    }
    job->record.reservation = reservation;
}

static bool names(const struct reservation *reservation, const struct job *job)
{
    LIST_EACH(struct victim, victim, reservation->victims)
        if (record_has_stake(&job->record) && victim->attempt == job->record.attempt &&
            victim->request == request_of(job) && str_eq(victim->uid, job->spec->object.uid))
            return true;
    return false;
}

/* Those that have yet to leave. */
static struct vec victims_of(struct core *core, const struct job *job)
{
    struct vec victims = {0};
    LIST_EACH(struct victim, victim, job->record.reservation.victims) {
        struct job *holder = map_get(&core->jobs_by_uid, victim->uid);
        if (holder && names(&job->record.reservation, holder))
            keep(core, &victims, holder);
    }
    return victims;
}

size_t reservation_victims_left(struct core *core, const struct job *job, const struct job **example)
{
    struct vec victims = victims_of(core, job);
    if (example)
        *example = vec_get(&victims, 0);
    return victims.len;
}

bool reservation_evicts_nobody(struct core *core, const struct job *job)
{
    const struct condition *admitted = condition_find(job->record.conditions, ADMITTED);
    struct vec victims = victims_of(core, job);
    VEC_EACH(struct job, holder, &victims) {
        enum cause cause = holder->record.ending.cause;
        bool is_willing =
            job_is_departing(holder) || holder->spec->suspend || cause == CAUSE_RUN_TIME_EXCEEDED;
        if (!is_willing || cause == CAUSE_PREEMPTED)
            return false;
    }
    /* Its real victims may have left already. */
    return !admitted || !str_eq(admitted->reason, "Preempting");
}

static bool slices_can_be_had(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    if ((int64_t)(record->slices.len + record->reservation.slices.len) != job->spec->slices)
        return false;
    LIST_EACH(const char *, name, record->reservation.slices) {
        const struct slice *slice = fleet_slice(core, *name);
        VEC_EACH(struct slice, kin, &slice->kin)
            if ((kin->holder && !names(&record->reservation, kin->holder)) ||
                (kin->reserver && kin->reserver != job))
                return false;
        if (!str_eq(slice->survey.flavor, record->reservation.flavor) || !restart_can_keep(core, job, slice))
            return false;
    }
    return true;
}

/* Whether it has its quota now, or would once every job that is leaving has left. */
static bool has_quota(struct core *core, const struct job *job, bool in_the_end)
{
    struct vec leaving = {0};
    const struct branch *root = job->charged->branch->root;
    for (size_t i = 0; in_the_end && i < root->bound_tenants; i++)
        if (root->tenants.at[i] != job && preempt_is_leaving(root->tenants.at[i]))
            keep(core, &leaving, root->tenants.at[i]);
    quota_charge_jobs(&leaving, -1);
    quota_charge(job->charged, -job->record.chips);
    bool fits = job->record.chips <= quota_available(job->charged, VIEW_DECIDED);
    quota_charge(job->charged, job->record.chips);
    quota_charge_jobs(&leaving, 1);
    return fits;
}

bool reservation_will_have_quota(struct core *core, const struct job *job)
{
    return has_quota(core, job, true);
}

static bool is_still_wanted(struct core *core, const struct job *job)
{
    if (record_is_open(&job->record) || !job->queue || job_is_departing(job) ||
        line_obstacle(core, job) != WAIT_NONE)
        return false;
    struct vec accounts = plan_accounts(core, job);
    if (!vec_has(&accounts, job->charged))
        return false;
    return job->record.reservation.method || slices_can_be_had(core, job);
}

void reservation_review(struct core *core, struct job *job)
{
    struct reservation *reservation = &job->record.reservation;
    if (!reservation->flavor)
        return;
    if (!is_still_wanted(core, job)) {
        *reservation = (struct reservation){0};
        return;
    }
    /* Provisioning may take long, and a job with victims can be neither preempted nor overtaken. */
    if (reservation->method && !reservation_victims_left(core, job, NULL))
        reservation->victims.len = 0;
    struct vec victims = victims_of(core, job);
    VEC_EACH(struct job, holder, &victims) {
        wake_job(core, holder);
        holder->wanted = true;
        if (!holder->evictor && names(&record_stored(job)->reservation, holder))
            holder->evictor = job;
    }
}

struct plan reservation_plan(struct core *core, struct job *job)
{
    const struct record *record = &job->record;
    struct plan plan = {.account = job->charged};
    if (!slices_can_be_had(core, job) || !has_quota(core, job, true))
        return plan;
    plan.grade =
        !reservation_victims_left(core, job, NULL) && has_quota(core, job, false) ? GRADE_FIT : GRADE_PREEMPT;
    LIST_EACH(struct holding, holding, record->slices)
        keep(core, &plan.slices, fleet_slice(core, holding->name));
    LIST_EACH(const char *, name, record->reservation.slices)
        keep(core, &plan.slices, fleet_slice(core, *name));
    return plan;
}
