#include "core/fleet/health.h"

#include <string.h>

#include "core/fleet/fleet.h"
#include "core/fleet/parts.h"
#include "core/job/record.h"
#include "core/outbox.h"
#include "core/wake.h"

#define QUARANTINE_MS HOUR_MS
#define LOSS_MEMORY_MS HOUR_MS
#define SHARED_LOSS_MS (30 * SECOND_MS)

static const struct tpu_slice *published(const struct slice *slice)
{
    const struct entry *entry = slice->whole->published;
    return entry ? (const struct tpu_slice *)entry->object : NULL;
}

enum stop_policy health_hold(const struct slice *slice)
{
    return published(slice) ? published(slice)->hold : STOP_NONE;
}

bool health_is_ending(struct core *core, const struct slice *slice, int64_t margin_ms)
{
    int64_t ends_ms = slice->survey.ends_ms;
    return ends_ms && core_due(core, ends_ms - core->options.maintenance_lead_ms - margin_ms);
}

struct verdict health_of(struct core *core, const struct slice *slice, int64_t margin_ms)
{
    if (health_hold(slice) != STOP_NONE)
        return (struct verdict){STATE_HELD, "spec.hold is set on its TpuSlice"};
    if (slice->whole->quarantined_until_ms)
        return (struct verdict){STATE_QUARANTINED,
                                str_or(slice->whole->quarantine_reason, "it failed too often")};
    if (slice->survey.flaw)
        return (struct verdict){STATE_UNHEALTHY, slice->survey.flaw};
    if (health_is_ending(core, slice, margin_ms))
        return (struct verdict){STATE_UNHEALTHY, say(core, "it %s at %s", slice->survey.ends_how,
                                                     time_text(slice->survey.ends_ms).text)};
    return (struct verdict){STATE_FREE, NULL};
}

struct verdict health_unclaimed(struct core *core, const struct slice *slice)
{
    struct verdict verdict = health_of(core, slice, 0);
    const struct worker *stranger = health_stranger(slice, NULL);
    if (verdict.state != STATE_FREE)
        return verdict;
    if (stranger && !stranger->entry.member.request)
        return (struct verdict){STATE_OCCUPIED,
                                say(core, "pod %s is on %s", stranger->pod->object.key, stranger->pod->node)};
    if (stranger || (slice->reserver && slice->reserver->record.reservation.method))
        return (struct verdict){STATE_CLAIMED,
                                "it is kept for a job whose other slices have yet to be provisioned"};
    return verdict;
}

struct verdict health_state(struct core *core, const struct slice *slice)
{
    struct verdict verdict = health_unclaimed(core, slice);
    if (parts_holder(slice, NULL) || parts_leaver(slice, NULL))
        verdict = (struct verdict){STATE_CLAIMED, verdict.state == STATE_CLAIMED ? NULL : verdict.reason};
    return verdict;
}

void health_quarantine(struct core *core, struct slice *slice, const char *reason)
{
    if (slice->quarantined_until_ms)
        return;
    slice->quarantined_until_ms = whole_seconds(core->now_ms + QUARANTINE_MS);
    str_set(&slice->quarantine_reason, reason);
    wake_slice(core, slice);
    /* Jobs on its other parts hear of it in this step, before any of them starts there. */
    wake_holders(core, slice);
    if (slice->published)
        outbox_notify(core, slice->published->object, (struct event){true, "Quarantined", reason});
}

void health_note_loss(struct core *core, struct slice *slice, int64_t time_ms)
{
    int64_t *losses_ms = slice->losses_ms;
    /* The jobs that share a slice each tell of its loss. */
    if (time_ms <= losses_ms[0] + (slice->parts.len ? SHARED_LOSS_MS : 0))
        return;
    memmove(losses_ms + 1, losses_ms, sizeof slice->losses_ms - sizeof *losses_ms);
    losses_ms[0] = time_ms;
    fleet_show_anew(core, slice);
    if (losses_ms[LOSSES_FOR_QUARANTINE - 1])
        health_quarantine(core, slice, "it was lost three times within an hour");
}

void health_accuse(struct core *core, struct slice *slice, const char *job_uid)
{
    fleet_show_anew(core, slice);
    if (slice->accuser && !str_eq(slice->accuser, job_uid))
        health_quarantine(core, slice, "two jobs crashed first on it and then ran well elsewhere");
    else
        str_set(&slice->accuser, job_uid);
}

static void recall(struct slice *slice, const struct slice_status *status)
{
    slice->quarantined_until_ms = status->quarantined_until_ms;
    str_set(&slice->quarantine_reason, status->quarantined_until_ms ? status->reason : NULL);
    str_set(&slice->accuser, status->accuser);
    for (size_t i = 0; i < MIN(status->losses.len, ARRAY_LEN(slice->losses_ms)); i++)
        slice->losses_ms[i] = status->losses.at[i];
}

/* We write the label and the annotation together, so `free` beside this quarantine's time is not ours. */
static bool is_lifted(const struct slice *slice)
{
    VEC_EACH(struct host, host, &slice->hosts) {
        const struct marks *marks = &host->node->marks;
        if (marks->quarantined_until_ms == slice->quarantined_until_ms &&
            str_eq(marks->state, state_names[STATE_FREE]))
            return true;
    }
    return false;
}

void health_review(struct core *core, struct slice *slice, struct heartbeats *heartbeats)
{
    if (!slice->recalled && slice->published)
        recall(slice, &published(slice)->status);
    slice->recalled = true;

    if (slice->quarantined_until_ms && (core_due(core, slice->quarantined_until_ms) || is_lifted(slice))) {
        slice->quarantined_until_ms = 0;
        memset(slice->losses_ms, 0, sizeof slice->losses_ms);
        str_set(&slice->accuser, NULL);
        wake_slice(core, slice);
    }
    for (size_t i = 0; i < ARRAY_LEN(slice->losses_ms); i++) {
        if (slice->losses_ms[i] && core_due(core, slice->losses_ms[i] + LOSS_MEMORY_MS)) {
            slice->losses_ms[i] = 0;
            fleet_show_anew(core, slice);
        }
    }
    const struct host *silent = slice->survey.silent;
    if (silent && !slice->survey.fault.cause &&
        !core_due(core, silent->not_ready_ms + core->options.fence_timeout_ms)) {
        heartbeats->slices++;
        heartbeats->hosts += slice->hosts.len - (size_t)slice->survey.ready_hosts;
    }
}

bool health_remembers(const struct slice *slice)
{
    return slice->quarantined_until_ms || slice->losses_ms[0];
}

void health_review_heartbeats(struct core *core, struct heartbeats lost)
{
    /* Hosts come back one by one, so the last ones get a fresh grace period. */
    if (lost.slices > 1 && lost.hosts * 2 > core->selected_hosts)
        core->trust_silence_ms = NEVER_MS;
    else if (core->trust_silence_ms == NEVER_MS)
        core->trust_silence_ms = core->now_ms + core->options.host_grace_ms;
}

bool health_is_silent(struct core *core, const struct slice *slice)
{
    if (!slice->survey.silent)
        return false;
    core_stay_awake(core); /* for the rest of the fleet */
    int64_t since_ms = slice->survey.silent->not_ready_ms;
    int64_t trusted_ms = MIN(core->trust_silence_ms, since_ms + core->options.fence_timeout_ms);
    return core_due(core, MAX(since_ms + core->options.host_grace_ms, trusted_ms));
}

static bool will_make_way(const struct membership *member)
{
    const struct record *record = member->job ? record_latest(member->job) : NULL;
    return record && (!record->reservation.method || record->provisioning.serial != member->request);
}

bool health_has_foreign_pod(const struct slice *slice, const struct job *job)
{
    VEC_EACH(struct worker, occupant, &slice->whole->survey.occupants)
        if (occupant->entry.member.job != job && !will_make_way(&occupant->entry.member))
            return true;
    return false;
}

const struct worker *health_stranger(const struct slice *slice, const struct job *job)
{
    const struct slice *whole = slice->whole;
    if (whole->holder && whole->survey.sole_owner == whole->holder)
        return NULL;
    VEC_EACH(struct worker, occupant, &whole->survey.occupants) {
        const struct job *owner = occupant->entry.member.job;
        if (owner && (owner == job || owner == whole->holder))
            continue;
        const struct slice *part = parts_claiming(whole, occupant->pod->node);
        if (!owner || !part || owner != part->holder)
            return occupant;
    }
    return NULL;
}
