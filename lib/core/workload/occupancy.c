#include "core/workload/occupancy.h"

#include "core/fleet/cubes.h"
#include "core/workload/record.h"

struct verdict occupancy_unclaimed_state(struct step *step, const struct unit *unit)
{
    struct verdict verdict = health_of(step, unit, 0);
    const struct worker *foreign = occupancy_foreign_pod(unit, NULL);
    if (verdict.state != STATE_FREE)
        return verdict;
    if (foreign && !foreign->entry.member.request)
        return (struct verdict){STATE_OCCUPIED, step_printf(step, "pod %s is on %s", foreign->pod->object.key,
                                                            foreign->pod->node)};
    if (foreign || (unit->use->reserver && unit->use->reserver->record->reservation.method))
        return (struct verdict){STATE_CLAIMED,
                                "it is kept for a job whose other slices have yet to be provisioned"};
    return verdict;
}

struct verdict occupancy_state(struct step *step, const struct unit *unit)
{
    struct verdict verdict = occupancy_unclaimed_state(step, unit);
    if (unit_holder(unit, NULL) || unit_previous_holder(unit, NULL))
        verdict = (struct verdict){STATE_CLAIMED, verdict.state == STATE_CLAIMED ? NULL : verdict.reason};
    else if (verdict.state == STATE_FREE && cubes_slice_on(unit))
        verdict.state = STATE_CLAIMED;
    return verdict;
}

static bool will_make_way(const struct entry *entry)
{
    const struct record *record = job_owning(entry) ? record_latest(job_owning(entry)) : NULL;
    return record && (!record->reservation.method || record->provisioning.serial != entry->member.request);
}

bool occupancy_is_lasting(const struct unit *unit, const struct job *job)
{
    VEC_EACH(struct worker, occupant, &unit->parent->summary.occupants)
        if (job_owning(&occupant->entry) != job && !will_make_way(&occupant->entry))
            return true;
    return false;
}

const struct worker *occupancy_foreign_pod(const struct unit *unit, const struct job *job)
{
    const struct unit *parent = unit->parent;
    if (parent->use->holder && parent->summary.sole_owner == &parent->use->holder->entry)
        return NULL;
    VEC_EACH(struct worker, occupant, &parent->summary.occupants) {
        const struct job *owner = job_owning(&occupant->entry);
        if (owner && (owner == job || owner == parent->use->holder))
            continue;
        const struct unit *subslice = unit_claimed_subslice(parent, occupant->pod->node);
        if (!owner || !subslice || owner != subslice->use->holder)
            return occupant;
    }
    return NULL;
}
