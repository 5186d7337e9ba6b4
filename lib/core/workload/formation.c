#include "core/workload/formation.h"

#include "core/drivers/gke_slice.h"
#include "core/types/names.h"
#include "core/workload/record.h"
#include "core/workload/unplaced.h"
#include "util/str.h"

#define PROBE_MS (6 * SECOND_MS) /* GKE asks for each Slice's health every 5 s */

static slice_list formed_slices(struct fleet *fleet, const struct job *job)
{
    return record_is_on_cubes(job->record) ? slices_of(fleet, job->record) : (slice_list){0};
}

static const char *claim_of(struct step *step, const struct job *job)
{
    return names_claim(step->scratch, &job->spec->object, job->record->attempt);
}

static struct formation formation_of(struct fleet *fleet, const struct job *job, const struct slice *slice)
{
    /* Nothing is asked for while nobody leads. */
    return (struct formation){slice, job->record->topology, claim_of(fleet->step, job),
                              MAX(job->record->since_ms, fleet->cache->synced_ms)};
}

static struct formation_state state_of(struct fleet *fleet, const struct job *job, const struct slice *slice)
{
    struct formation formation = formation_of(fleet, job, slice);
    return gke_slice_observe(fleet, &formation);
}

static void describe_delay(struct step *step, struct job *job, const char *delay)
{
    const struct unplaced *unplaced = &job->record->unplaced;
    const char *message =
        unplaced->is_unformed ? step_printf(step, "%s; before that, %s", delay, unplaced->message) : delay;
    const struct condition *running = condition_find(job->record->conditions, RUNNING);
    /* A quick formation is not held up by a write of the status. */
    if (running && !str_eq(running->message, message) &&
        refresh_due_or_requeue(step, job->record->since_ms + SECOND_MS) && record_may_refresh(step, job))
        record_set_condition(step, job, RUNNING, false, "Starting", message);
}

struct ending formation_review(struct fleet *fleet, struct job *job)
{
    const char *delay = NULL, *failure = NULL;
    struct vec failed = {0};
    slice_list slices = formed_slices(fleet, job);
    LIST_EACH(struct slice, slice, slices) {
        struct formation_state state = state_of(fleet, job, slice);
        delay = delay ? delay : state.delay;
        failure = failure || !state.has_failed ? failure : state.delay;
        for (size_t i = 0; state.has_failed && i < slice->units.len; i++)
            step_push(fleet->step, &failed, slice->units.at[i]);
    }
    if (failure)
        return (struct ending){CAUSE_UNPLACED,
                               .message = unplaced_note_unformed(fleet->step, job, &failed, failure)};
    if (delay)
        describe_delay(fleet->step, job, delay);
    return (struct ending){0};
}

bool formation_is_complete(struct fleet *fleet, const struct job *job)
{
    slice_list slices = formed_slices(fleet, job);
    LIST_EACH(struct slice, slice, slices)
        if (state_of(fleet, job, slice).delay)
            return false;
    return true;
}

static bool is_sole_holder(const struct job *job, const struct slice *slice)
{
    VEC_EACH(struct unit, unit, &slice->units)
        if (unit->use->holder != job || unit_previous_holder(unit, NULL))
            return false;
    return true;
}

void formation_converge(struct drivers *drivers, const struct job *job)
{
    slice_list slices = formed_slices(drivers->fleet, job);
    LIST_EACH(struct slice, slice, slices) {
        struct formation formation = formation_of(drivers->fleet, job, slice);
        if (is_sole_holder(job, slice))
            gke_slice_form(drivers, &formation, record_urgency(job->record));
        else
            requeue_next_step(drivers->step);
    }
}

static bool starts_slice(const struct record *record, const struct holding *holding)
{
    return holding->gke_slice && (holding == record->slices.at || holding->index != holding[-1].index);
}

const char *formation_fault(struct fleet *fleet, const struct job *job)
{
    const char *fault = NULL;
    LIST_EACH(struct holding, holding, job->record->slices)
        if (!fault && starts_slice(job->record, holding))
            fault = gke_slice_fault(fleet, holding->gke_slice, claim_of(fleet->step, job));
    return fault;
}

bool formation_verify(struct workloads *workloads, const struct job *job)
{
    bool all_read = true;
    LIST_EACH(struct holding, holding, job->record->slices) {
        struct known_slice *known = starts_slice(job->record, holding)
                                        ? cubes_slice_named(workloads->fleet, holding->gke_slice)
                                        : NULL;
        if (!known || !known->entry || known->read_for >= job->verification)
            continue;
        all_read = false;
        outbox_add_pending(workloads->outbox, URGENCY_RECOVERY,
                           (struct pending_write){write_to(known->entry, WRITE_READ), known->entry,
                                                  &known->entry->backoff, workloads->verifications});
    }
    return all_read;
}

bool formation_has_been_probed(struct step *step, const struct job *job)
{
    return !record_is_on_cubes(job->record) || due_or_requeue(step, job->record->ending.since_ms + PROBE_MS);
}
