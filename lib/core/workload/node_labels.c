#include "core/workload/node_labels.h"

#include "core/fleet/cubes.h"
#include "core/fleet/slice.h"
#include "core/types/managed_labels.h"
#include "core/types/names.h"
#include "core/workload/occupancy.h"
#include "core/workload/record.h"
#include "util/hash.h"
#include "util/str.h"

/* A host that no job holds is free only once its Slice has gone. */
#define IN_SLICE ((struct managed_labels){.state = state_names[STATE_CLAIMED], .guard = GUARD_OURS})

/* The holder's stored claim on the slice, once it is the only one and no change to it is under way. */
static const struct holding *confirmed_holding(const struct unit *unit)
{
    const struct job *job = unit->use->holder;
    return job && !unit_previous_holder(unit, NULL) ? record_holding(record_stored(job), unit->name) : NULL;
}

static bool is_claimed(const struct unit *unit)
{
    return unit_present_or_previous_holder(unit);
}

/* A claimed sub-slice labels its own hosts, and the parent labels the rest. */
static bool labels_host(const struct unit *unit, const struct host *host)
{
    return is_claimed(unit) ||
           (!unit_is_subslice(unit) && !unit_claimed_subslice(unit, host->node->object.name));
}

static void label_hosts(struct workloads *workloads, struct unit *unit)
{
    const struct holding *holding = confirmed_holding(unit);
    if (!holding && (is_claimed(unit) || unit_is_subslice(unit))) {
        unit->labels->carried = 0;
        return;
    }
    enum slice_state state = holding ? STATE_CLAIMED : occupancy_unclaimed_state(workloads->step, unit).state;
    bool is_divided = !holding && (unit_holder(unit, NULL) || unit_previous_holder(unit, NULL));
    const struct job *job = unit->use->holder;
    const struct record *stored = holding ? record_stored(job) : NULL;
    struct managed_labels wanted = {.state = state_names[state],
                                    .guard = state == STATE_CLAIMED ? GUARD_OURS : GUARD_NONE};
    if (state == STATE_QUARANTINED)
        wanted.quarantined_until_ms = unit->quarantined_until_ms;

    uint64_t digest = 1 + state + (uint64_t)wanted.quarantined_until_ms * STATE_COUNT;
    if (holding)
        digest = str_hash(
            str_hash((uint64_t)stored->attempt << 32 | (uint32_t)holding->index, job->spec->object.uid),
            stored->jobset_name);
    digest = hash_fold(digest, unit->summary.serial);
    if (digest == unit->labels->carried && !is_divided)
        return;
    enum urgency urgency = URGENCY_LABELS;
    if (holding)
        urgency = record_urgency(stored) == URGENCY_RECOVERY ? URGENCY_RECOVERY : URGENCY_PINS;
    if (digest == unit->labels->lacked && !is_divided && outbox_postpones(workloads->outbox, urgency))
        return;
    if (holding) {
        wanted.claim = names_claim(workloads->step->scratch, &job->spec->object, stored->attempt);
        wanted.pin = job_pin(workloads->step->scratch, job, stored->jobset_name, holding->index);
    }

    unit->labels->carried = is_divided ? 0 : digest;
    VEC_EACH(struct host, host, &unit->hosts) {
        struct write write = write_to(&host->entry, WRITE_NODE_LABELS);
        write.node = host->node;
        write.managed = managed_labels_for(
            state == STATE_FREE && cubes_host_is_in_slice(host) ? IN_SLICE : wanted, host->node);
        /* A withdrawn claim may come back under the same label while its removal can still land. Only a newer
         * version rules that out, and a patch that changes nothing makes none. */
        if (host->may_lose_claim && str_eq(wanted.claim, host->node->managed.claim))
            write.managed.claim = NULL;
        /* A host that refuses us is tried until it yields, or it would stay flawed for ever. */
        if ((node_carries(host->node, &write.managed) && !host->entry.backoff.refused) ||
            !labels_host(unit, host))
            continue;
        unit->labels->carried = 0;
        outbox_requeue(workloads->outbox,
                       urgency); /* even during a back-off, so that the unit is visited again */
        outbox_add(workloads->outbox, urgency, &host->entry, write);
    }
    unit->labels->lacked = unit->labels->carried || is_divided ? 0 : digest;
    if (holding && unit->labels->carried)
        workqueue_add(workloads->workqueue, &unit->use->holder->work);
}

void node_labels_converge(struct workloads *workloads, struct unit *parent)
{
    VEC_EACH(struct unit, unit, &parent->overlapping)
        label_hosts(workloads, unit);
}

bool node_labels_are_ready(struct fleet *fleet, const struct job *job)
{
    slice_list slices = slices_of(fleet, job->record);
    LIST_EACH(struct slice, slice, slices) {
        VEC_EACH(struct unit, unit, &slice->units)
            if (unit->use->holder != job || !unit->labels->carried)
                return false;
        if (!slice_is_ready(slice, &job->request.shape))
            return false;
    }
    return true;
}

void node_labels_remove_unselected(struct fleet *fleet)
{
    MAP_EACH(struct host, host, &fleet->unselected) {
        struct write write = write_to(&host->entry, WRITE_NODE_LABELS);
        write.node = host->node;
        write.managed = managed_labels_without_ours(host->node);
        if (node_carries(host->node, &write.managed))
            fleet_forget_unselected(fleet, host);
        else
            outbox_add(fleet->outbox, URGENCY_LABELS, &host->entry, write);
    }
}

static bool has_claim(const struct unit *unit, const char *prefix)
{
    VEC_EACH(struct host, host, &unit->hosts)
        if (host->node->managed.claim && str_starts(host->node->managed.claim, prefix) &&
            !host->entry.backoff.refused && labels_host(unit, host))
            return true;
    return false;
}

/* Only the active units need a look: one whose labels are not right yet stays among them. */
bool node_labels_have_stale_claim(const struct fleet *fleet, const char *prefix)
{
    VEC_EACH(struct unit, parent, &fleet->active)
        VEC_EACH(struct unit, unit, &parent->overlapping)
            if (!unit->labels->carried && has_claim(unit, prefix))
                return true;
    return false;
}

void node_labels_postpone(struct step *step, struct unit *parent)
{
    VEC_EACH(struct unit, unit, &parent->overlapping)
        *unit->labels = (struct unit_labels){0};
    requeue_next_step(step);
}
