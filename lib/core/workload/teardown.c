#include "core/workload/teardown.h"

#include "core/drivers/gke_slice.h"
#include "core/types/names.h"
#include "core/workload/record.h"
#include "util/str.h"

static bool names(const struct record *record, const struct unit *unit, const struct known_slice *known)
{
    const struct holding *holding = record_holding(record, unit->name);
    return holding && str_eq(holding->gke_slice, known->name);
}

/* A part of a cube whose hosts have gone has no partition id, so all parts are asked. */
static const struct job *job_naming(const struct known_slice *known, const struct vec *units)
{
    VEC_EACH(struct unit, unit, units) {
        VEC_EACH(struct unit, part, &unit->overlapping) {
            const struct job *job = part->use->holder;
            if (job && (names(job->record, part, known) || names(record_stored(job), part, known)))
                return job;
        }
    }
    return NULL;
}

/* One that has failed stays as evidence until its attempt is over, and is then made anew. */
static bool serves(struct step *step, const struct known_slice *known, const struct job *job)
{
    const struct record *stored = record_stored(job);
    return !known->entry || known_slice_is_reusable(known) ||
           (record_is_open(stored) && !known->may_go &&
            str_eq(known_slice_object(known)->claim,
                   names_claim(step->scratch, &job->spec->object, stored->attempt)));
}

static bool has_pods(const struct unit *unit)
{
    VEC_EACH(struct worker, occupant, &unit->parent->summary.occupants)
        VEC_EACH(struct host, host, &unit->hosts)
            if (str_eq(occupant->pod->node, host->node->object.name))
                return true;
    return false;
}

static bool is_going_to_same_shape(const struct known_slice *known, const struct unit *unit)
{
    const struct job *next = unit->use->reserver ? unit->use->reserver : unit->use->next_holder;
    return next && !unit_holder(unit, NULL) &&
           str_eq(next->record->topology, known_slice_object(known)->topology);
}

static bool must_wait(const struct known_slice *known, const struct vec *units)
{
    bool is_handed_over = known_slice_is_reusable(known) && units->len;
    /* One that GKE has refused has never had pods: those on its hosts are another Slice's. */
    bool may_have_pods = !known_slice_object(known)->was_refused;
    VEC_EACH(struct unit, unit, units) {
        if (unit_previous_holder(unit, NULL) || (may_have_pods && has_pods(unit)))
            return true;
        is_handed_over &= is_going_to_same_shape(known, unit);
    }
    return is_handed_over;
}

static enum urgency urgency_for(const struct vec *units)
{
    enum urgency urgency = URGENCY_START;
    VEC_EACH(struct unit, unit, units)
        if (unit_holder(unit, NULL))
            urgency = MIN(urgency, record_urgency(unit_holder(unit, NULL)->record));
    return urgency;
}

static void converge_slice(struct workloads *workloads, struct known_slice *known)
{
    struct fleet *fleet = workloads->fleet;
    if (known->may_exist || known->creation.in_flight) {
        gke_slice_look_for(workloads->drivers, known);
        return;
    }
    if (known->entry && (!known_slice_object(known)->claim || entry_is_leaving(known->entry))) {
        cubes_settle_slice(fleet, known);
        return;
    }
    struct vec units = cubes_units_of(fleet, known);
    const struct job *job = job_naming(known, &units);
    if (job && serves(workloads->step, known, job))
        cubes_settle_slice(fleet, known);
    else if (!known->entry)
        cubes_forget_slice(fleet, known);
    else if (!must_wait(known, &units))
        gke_slice_delete(workloads->drivers, known, urgency_for(&units));
}

void teardown_converge(struct workloads *workloads)
{
    struct vec due = {0};
    MAP_EACH(struct known_slice, known, &workloads->fleet->due_gke_slices)
        step_push(workloads->step, &due, known);
    vec_sort(&due, known_slice_order);
    VEC_EACH(struct known_slice, known, &due)
        converge_slice(workloads, known);
}
