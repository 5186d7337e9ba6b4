#include "core/scheduler/new_units.h"

#include "core/scheduler/reservation.h"
#include "core/workload/provisioning.h"

void new_units_begin_step(struct scheduler *scheduler)
{
    scheduler->provisioners = (struct vec){0};
}

void new_units_review(struct scheduler *scheduler, struct job *job)
{
    if (job->record->reservation.method)
        provisioning_review(scheduler->workloads, job,
                            job->is_victim || reservation_will_have_quota(scheduler->ledger, job));
    if (job->record->reservation.method)
        step_push(scheduler->step, &scheduler->provisioners, job);
}

static bool needs_confirmation(const struct job *job)
{
    return job->record->reservation.method && provisioning_driver(job)->confirms_slices;
}

bool new_units_withhold(struct scheduler *scheduler, const struct job *job, const struct unit *unit)
{
    bool is_awaited = false;
    VEC_EACH(struct job, asker, &scheduler->provisioners) {
        if (unit->summary.booking && asker->record->reservation.method &&
            provisioning_driver(asker)->has_booked(DRIVER_JOB(asker), unit->summary.booking))
            return asker != job;
        is_awaited = is_awaited || provisioning_is_fresh_for(scheduler->step, asker, unit);
    }
    if (!is_awaited)
        return false;
    return !provisioning_is_fresh_for(scheduler->step, job, unit) ||
           (needs_confirmation(job) && !provisioning_progress(scheduler->step, job).fulfilled);
}

bool new_units_are_confirmed(struct step *step, const struct job *job, const struct vec *units)
{
    if (!needs_confirmation(job))
        return true;
    int64_t fresh = 0;
    VEC_EACH(struct unit, unit, units)
        fresh += provisioning_is_fresh_for(step, job, unit);
    return MIN(fresh, job->record->reservation.requests) <= provisioning_progress(step, job).fulfilled;
}
