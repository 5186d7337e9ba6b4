#include "core/scheduler/resize.h"

#include <assert.h>

#include "core/scheduler/backfill_draft.h"
#include "core/scheduler/choose.h"
#include "core/scheduler/pending.h"
#include "core/scheduler/place.h"
#include "core/scheduler/retry.h"
#include "core/workload/attempt.h"
#include "core/workload/resize_timing.h"
#include "core/workload/restart.h"
#include "util/str.h"

/* The largest count that a job could have now, beside its present slices. */
struct room {
    int64_t size;     /* 0 if it cannot grow */
    struct vec units; /* that it would add */
    enum wait wait;   /* why not */
};

static struct group *group_with(struct fleet *fleet, const struct job *job, const struct unit *unit)
{
    VEC_EACH(struct group, group, &job_demand(fleet, job)->groups)
        if (group_has(group, unit))
            return group;
    return NULL;
}

/* Whether it waits for quota of the job's tree, or has its quota and waits for hosts that the job might take.
 */
static bool competes(struct scheduler *scheduler, const struct job *waiting, const struct job *job,
                     const struct group *group)
{
    if (waiting->allocation.account || !request_accepts_flavor(&waiting->request, group->flavor))
        return false;
    const struct account *account = quota_usable(waiting->queue, group->flavor, group->flavor_id);
    if (!account || waiting->record->chips > quota_ceiling(account))
        return false;
    bool has_quota = waiting->record->chips <= quota_available(account, VIEW_DECIDED);
    VEC_EACH(struct group, other, &job_demand(scheduler->fleet, waiting)->groups) {
        if (other->flavor_id != group->flavor_id || other->slices < job_size(waiting))
            continue;
        if (waiting->queue->root == job->queue->root || (has_quota && str_eq(other->zone, group->zone)))
            return true;
    }
    return false;
}

static bool is_anyone_ahead(struct scheduler *scheduler, const struct job *job, const struct group *group)
{
    shape_set shapes = retry_shapes_of(scheduler->fleet, job);
    /* One that has lost a slice comes first at any priority. */
    VEC_EACH(struct job, other, &scheduler->workloads->active)
        if (other != job && other->record->stage == STAGE_HOLDING && job_slices_missing(other) &&
            !other->record->reservation.flavor && str_eq(other->record->flavor, group->flavor) &&
            (retry_shapes_of(scheduler->fleet, other) & shapes))
            return true;
    ENTRY_EACH(entry, &scheduler->pending) {
        if (entry->rank.priority < job->record->priority)
            break;
        bool is_related =
            (entry->demand->shape & shapes) || entry->queue->root == job->queue->root || group->needs_forming;
        if (is_related && entry->job != job && competes(scheduler, entry->job, job, group))
            return true;
    }
    return false;
}

static struct room find_room(struct scheduler *scheduler, const struct job *job, const struct vec *own)
{
    assert(own->len);
    struct account *account = job->allocation.account;
    struct group *group = group_with(scheduler->fleet, job, own->at[0]);
    int64_t size = job_size(job);
    if (!account || pending_obstacle(scheduler->step, job) != WAIT_NONE)
        return (struct room){.wait = job->problem.reason ? WAIT_NOT_ACCEPTED : WAIT_QUEUE_STOPPED};
    int64_t spare = MIN(quota_available(account, VIEW_DECIDED), quota_available(account, VIEW_CONFIRMED));
    int64_t allowed = wanted_grant(job->request.wanted, size + spare / job_chips_at(job, 1));
    if (allowed <= size || !group)
        return (struct room){.wait = group ? WAIT_QUOTA : WAIT_SLICES};

    struct room room = {0};
    VEC_EACH(struct unit, unit, ledger_unheld(scheduler->ledger, group))
        if (!unit_holder(unit, NULL) && !backfill_reserves(unit) && place_is_open(scheduler, job, unit) &&
            place_is_ready(job, unit) && !vec_has(own, unit))
            step_push(scheduler->step, &room.units, unit);
    int64_t vacant = slice_count(scheduler->step, group->slice_size, &room.units);
    room.size = wanted_grant(job->request.wanted, MIN(allowed, size + vacant));
    if (room.size <= size)
        return (struct room){.wait = WAIT_SLICES};
    if (is_anyone_ahead(scheduler, job, group))
        return (struct room){.wait = WAIT_TURN};
    choose_slices(scheduler->step, job, &room.units, (size_t)(room.size - size));
    return room;
}

struct vec resize_at_claim(struct scheduler *scheduler, struct job *job, const struct plan *plan)
{
    /* A waiting job has been planned at its largest, and one that has shrunk to this plan has found no more.
     */
    if (job_size(job) >= job->request.wanted.most || plan->size || job->allocation.account != plan->account ||
        job->record->reservation.method || workqueue_is_behind(scheduler->workqueue))
        return plan->units;
    struct room room = find_room(scheduler, job, &plan->units);
    if (!room.size)
        return plan->units;
    attempt_resize(job, room.size);
    VEC_EACH(struct unit, unit, &plan->units)
        step_push(scheduler->step, &room.units, unit);
    return room.units;
}

/* With a slice that it would have to leave, the job would stop and gain nothing. */
static struct room find_room_to_run(struct scheduler *scheduler, const struct job *job)
{
    if (job_size(job) > job->request.wanted.most)
        return (struct room){.size = job->request.wanted.most};
    struct vec own = {0};
    LIST_EACH(struct holding, holding, job->record->slices)
        step_push(scheduler->step, &own, fleet_unit(scheduler->fleet, holding->name));
    struct room room = find_room(scheduler, job, &own);
    for (size_t i = 0; room.size && i < own.len; i++)
        if (!restart_can_keep(scheduler->fleet, job, own.at[i]))
            return (struct room){.wait = WAIT_SLICES};
    return room;
}

static enum resize_obstacle obstacle_of(enum wait wait)
{
    switch (wait) {
    case WAIT_QUOTA:
        return RESIZE_NEEDS_QUOTA;
    case WAIT_SLICES:
        return RESIZE_NEEDS_SLICES;
    case WAIT_TURN:
        return RESIZE_NEEDS_TURN;
    default:
        return wait == WAIT_NOT_ACCEPTED ? RESIZE_NEEDS_SPEC : RESIZE_NEEDS_QUEUE;
    }
}

static bool resize_if_due(struct scheduler *scheduler, struct job *job)
{
    struct room room = find_room_to_run(scheduler, job);
    if (!room.size) {
        resize_timing_note_obstacle(scheduler->workloads, job, obstacle_of(room.wait));
        return false;
    }
    if (!resize_timing_end_if_due(scheduler->workloads, job, room.size))
        return false;
    if (room.units.len) {
        attempt_resize(job, room.size);
        attempt_reserve(scheduler->ledger, job, (struct reservation){.flavor = job->record->flavor},
                        &room.units);
        ledger_allocate(scheduler->ledger, &job->allocation, job->allocation.account, job->record->chips);
    }
    retry_rivals(scheduler, job);
    return true;
}

bool resize_running_jobs(struct scheduler *scheduler)
{
    if (workqueue_is_behind(scheduler->workqueue))
        return false;
    struct vec jobs = {0};
    VEC_EACH(struct job, job, &scheduler->workloads->active) {
        const struct record *record = job->record;
        if (job_size(job) != job->request.wanted.most && record->stage == STAGE_STARTED &&
            record->slices.len && !job->request.has_fixed_size &&
            (record->ready_ms || job_size(job) > job->request.wanted.most) && !record->finished.pods &&
            !job_is_leaving(job))
            step_push(scheduler->step, &jobs, job);
    }
    vec_sort(&jobs, job_order);
    bool any = false;
    VEC_EACH(struct job, job, &jobs)
        any |= resize_if_due(scheduler, job);
    return any;
}
