#include "core/fleet/health.h"

#include <string.h>

#include "util/str.h"

#define QUARANTINE_MS HOUR_MS
#define LOSS_MEMORY_MS HOUR_MS
#define SUSPICION_MS MINUTE_MS /* by then Kubernetes has called a dead host NotReady */
#define SHARED_LOSS_MS (30 * SECOND_MS)

static const struct tpu_slice *published(const struct unit *unit)
{
    const struct entry *entry = unit->parent->published;
    return entry ? (const struct tpu_slice *)entry->object : NULL;
}

enum stop_policy health_hold(const struct unit *unit)
{
    return unit->parent->summary.hold;
}

bool health_is_ending(struct step *step, const struct unit *unit, int64_t margin_ms)
{
    int64_t ends_ms = unit->summary.ends_ms;
    return ends_ms && due_or_requeue(step, ends_ms - step->options.maintenance_lead_ms - margin_ms);
}

struct verdict health_of(struct step *step, const struct unit *unit, int64_t margin_ms)
{
    if (health_hold(unit) != STOP_NONE)
        return (struct verdict){STATE_HELD, step_printf(step, "spec.hold is set on its TpuSlice%s",
                                                        unit->parent->summary.hold_text)};
    if (unit->parent->quarantined_until_ms)
        return (struct verdict){STATE_QUARANTINED,
                                str_or(unit->parent->quarantine_reason, "it failed too often")};
    if (unit->summary.flaw)
        return (struct verdict){STATE_UNHEALTHY, unit->summary.flaw};
    const struct host *stale = health_stale_host(unit);
    if (stale)
        return (struct verdict){STATE_UNHEALTHY,
                                step_printf(step, "host %s " STOPPED_RENEWING, stale->node->object.name)};
    if (unit->summary.foreign_slice)
        return (struct verdict){
            STATE_OCCUPIED,
            step_printf(step, "it is in Slice %s, which is not Slicegate's", unit->summary.foreign_slice)};
    const struct object *deleted = unit->summary.deleted_slice;
    if (deleted && due_or_requeue(step, deleted->deleted_ms + health_teardown_timeout_ms(step)))
        return (struct verdict){STATE_UNHEALTHY,
                                step_printf(step, "GKE has been deleting its Slice %s since %s",
                                            deleted->name, time_text(deleted->deleted_ms).text)};
    if (health_is_ending(step, unit, margin_ms))
        return (struct verdict){
            unit->summary.ends_by_hold ? STATE_HELD : STATE_UNHEALTHY,
            step_printf(step, "it %s at %s", unit->summary.ends_how, time_text(unit->summary.ends_ms).text)};
    return (struct verdict){STATE_FREE, NULL};
}

void health_quarantine(struct fleet *fleet, struct unit *unit, const char *reason)
{
    if (unit->quarantined_until_ms)
        return;
    unit->quarantined_until_ms = whole_seconds(fleet->step->now_ms + QUARANTINE_MS);
    str_set(&unit->quarantine_reason, reason);
    fleet_requeue_changed(fleet, unit);
    /* Jobs on its other sub-slices hear of it in this step, before any of them starts there. */
    fleet->listener.tell_holders(fleet->listener.core, unit);
    if (unit->published)
        outbox_add_event(fleet->outbox, unit->published->object, (struct event){true, "Quarantined", reason});
}

struct lease_reading *health_lease(struct host *host)
{
    if (!host->lease)
        host->lease = xcalloc(1, sizeof *host->lease);
    return host->lease;
}

void health_suspect(struct fleet *fleet, struct host *host)
{
    struct unit *unit = host->unit;
    health_lease(host)->is_stale = true;
    if (unit->suspected_until_ms)
        return;
    unit->suspected_until_ms = fleet->step->now_ms + SUSPICION_MS;
    fleet_requeue_changed(fleet, unit);
}

const struct host *health_stale_host(const struct unit *unit)
{
    for (size_t i = 0; unit->parent->suspected_until_ms && i < unit->parent->hosts.len; i++)
        if (health_has_stale_lease(unit->parent->hosts.at[i]))
            return unit->parent->hosts.at[i];
    return NULL;
}

static void review_suspicion(struct fleet *fleet, struct unit *unit)
{
    if (!unit->suspected_until_ms || !(unit->summary.silent || unit->summary.fault.cause ||
                                       due_or_requeue(fleet->step, unit->suspected_until_ms)))
        return;
    unit->suspected_until_ms = 0;
    VEC_EACH(struct host, host, &unit->hosts)
        if (host->lease)
            host->lease->is_stale = false;
    fleet_requeue_changed(fleet, unit);
}

void health_note_lease(struct host *host, int64_t read_ms, int64_t renewed_ms)
{
    struct lease_reading *lease = health_lease(host);
    backoff_set_in_flight(&lease->backoff, false);
    lease->first_read_ms = lease->renewed_ms == renewed_ms ? lease->first_read_ms : read_ms;
    lease->read_ms = read_ms;
    lease->renewed_ms = renewed_ms;
}

void health_note_loss(struct fleet *fleet, struct unit *unit, int64_t time_ms)
{
    int64_t *losses_ms = unit->losses_ms;
    /* The jobs that share a slice each tell of its loss. */
    if (time_ms <= losses_ms[0] + (unit->subslices.len ? SHARED_LOSS_MS : 0))
        return;
    memmove(losses_ms + 1, losses_ms, sizeof unit->losses_ms - sizeof *losses_ms);
    losses_ms[0] = time_ms;
    fleet_requeue(fleet, unit);
    if (losses_ms[LOSSES_FOR_QUARANTINE - 1])
        health_quarantine(fleet, unit, "it was lost three times within an hour");
}

void health_accuse(struct fleet *fleet, struct unit *unit, const char *job_uid)
{
    fleet_requeue(fleet, unit);
    if (unit->accuser && !str_eq(unit->accuser, job_uid))
        health_quarantine(fleet, unit, "two jobs crashed first on it and then ran well elsewhere");
    else
        str_set(&unit->accuser, job_uid);
}

static void restore(struct unit *unit, const struct slice_status *status)
{
    unit->quarantined_until_ms = status->quarantined_until_ms;
    str_set(&unit->quarantine_reason, status->quarantined_until_ms ? status->reason : NULL);
    str_set(&unit->accuser, status->accuser);
    for (size_t i = 0; i < MIN(status->losses.len, ARRAY_LEN(unit->losses_ms)); i++)
        unit->losses_ms[i] = status->losses.at[i];
}

/* We write the label and the annotation together, so `free` beside this quarantine's time is not ours. */
static bool is_lifted(const struct unit *unit)
{
    VEC_EACH(struct host, host, &unit->hosts) {
        const struct managed_labels *managed = &host->node->managed;
        if (managed->quarantined_until_ms == unit->quarantined_until_ms &&
            str_eq(managed->state, state_names[STATE_FREE]))
            return true;
    }
    return false;
}

void health_review(struct fleet *fleet, struct unit *unit, struct heartbeats *heartbeats)
{
    if (!unit->is_restored && unit->published)
        restore(unit, &published(unit)->status);
    unit->is_restored = true;
    review_suspicion(fleet, unit);

    if (unit->quarantined_until_ms &&
        (due_or_requeue(fleet->step, unit->quarantined_until_ms) || is_lifted(unit))) {
        unit->quarantined_until_ms = 0;
        memset(unit->losses_ms, 0, sizeof unit->losses_ms);
        str_set(&unit->accuser, NULL);
        fleet_requeue_changed(fleet, unit);
    }
    for (size_t i = 0; i < ARRAY_LEN(unit->losses_ms); i++) {
        if (unit->losses_ms[i] && due_or_requeue(fleet->step, unit->losses_ms[i] + LOSS_MEMORY_MS)) {
            unit->losses_ms[i] = 0;
            fleet_requeue(fleet, unit);
        }
    }
    const struct host *silent = unit->summary.silent;
    if (silent && !unit->summary.fault.cause &&
        !due_or_requeue(fleet->step, silent->not_ready_ms + fleet->step->options.fence_timeout_ms)) {
        heartbeats->units++;
        heartbeats->hosts += unit->hosts.len - (size_t)unit->summary.ready_hosts;
    }
}

bool health_remembers(const struct unit *unit)
{
    return unit->quarantined_until_ms || unit->losses_ms[0];
}

void health_review_heartbeats(struct fleet *fleet, struct heartbeats lost)
{
    /* Hosts come back one by one, so the last ones get a fresh grace period. */
    if (lost.units > 1 && lost.hosts * 2 > fleet->selected_hosts)
        fleet->trust_silence_ms = NEVER_MS;
    else if (fleet->trust_silence_ms == NEVER_MS)
        fleet->trust_silence_ms = fleet->step->now_ms + fleet->step->options.host_grace_ms;
}

bool health_is_silent(struct fleet *fleet, const struct unit *unit)
{
    if (!unit->summary.silent)
        return false;
    requeue_next_step(fleet->step); /* for the rest of the fleet */
    int64_t since_ms = unit->summary.silent->not_ready_ms;
    int64_t trusted_ms = MIN(fleet->trust_silence_ms, since_ms + fleet->step->options.fence_timeout_ms);
    return due_or_requeue(fleet->step, MAX(since_ms + fleet->step->options.host_grace_ms, trusted_ms));
}
