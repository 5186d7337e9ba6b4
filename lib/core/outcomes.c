/* Hands out writes, and takes each outcome to the layer that it concerns. */
#include "core/cache/cache.h"
#include "core/changes.h"
#include "core/core.h"
#include "core/drivers/stuck_jobs.h"
#include "core/fleet/cubes.h"
#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/fleet/unit.h"
#include "core/state.h"
#include "core/workload/job.h"
#include "core/workload/record.h"
#include "core/workload/side_requests.h"
#include "core/writes/outbox.h"
#include "util/str.h"

#define STATUS_INTERVAL_MS 500 /* between two statuses of a queue, cohort or flavor */

bool core_next_write(struct core *core, struct write *out)
{
    struct entry *entry;
    if (outbox_send_usage(&core->outbox, out))
        return true;
    if (!core_is_synced(core) || !outbox_send(&core->outbox, out, &entry))
        return false;
    if (out->type == WRITE_NODE_LABELS)
        fleet_note_patch((struct host *)entry, &out->managed);
    else if (out->type == WRITE_STATUS && out->kind == KIND_JOB)
        record_sent((struct job *)entry);
    else if (out->kind == KIND_GKE_SLICE)
        cubes_note_sent(&core->fleet, out);
    return true;
}

static void note_applied(struct entry *entry, const struct in_flight *sent, const struct outcome *outcome)
{
    if (sent->status && outcome->object && !object_has_status(outcome->object, sent->status)) {
        backoff_fail(&entry->backoff, &(struct outcome){.result = RESULT_REFUSED,
                                                        .message = "the status was not stored whole"});
        return;
    }
    backoff_reset(&entry->backoff);
    cache_note_applied(entry, sent->type, sent->force);
    if (sent->type == WRITE_READ && sent->kind == KIND_BATCH_JOB)
        stuck_jobs_note_read((struct batch_job *)entry, outcome->object);
    else if (sent->type == WRITE_READ && sent->kind == KIND_NODE)
        fleet_note_read((struct host *)entry, sent->token, sent->sent_ms);
    else if (sent->type == WRITE_STATUS && sent->kind != KIND_JOB && sent->kind != KIND_SLICE)
        backoff_pause(&entry->backoff, STATUS_INTERVAL_MS);
}

static void write_done(struct entry *entry, const struct in_flight *sent, const struct outcome *outcome)
{
    enum result result = outcome->result;
    bool outdated = result == RESULT_CONFLICT || result == RESULT_GONE;
    backoff_set_in_flight(&entry->backoff, false);
    /* Without the right to read an object, its watch has to do. */
    if (result == RESULT_APPLIED || (outdated && sent->type == WRITE_DELETE) ||
        (result == RESULT_REFUSED && sent->type == WRITE_READ))
        note_applied(entry, sent, outcome);
    else if (!outdated)
        backoff_fail(&entry->backoff, outcome);
    else if (str_eq(entry->object->version, sent->version))
        backoff_await_watch(&entry->backoff);

    bool not_applied = result == RESULT_RETRY || result == RESULT_REFUSED || result == RESULT_INVALID;
    if (sent->kind == KIND_JOB && sent->type == WRITE_STATUS && not_applied)
        record_not_applied((struct job *)entry);
    if (sent->entry_kind == KIND_JOB && entry->backoff.refused)
        record_drop_draft((struct job *)entry);
}

void core_write_done(struct core *core, uint64_t id, const struct outcome *outcome)
{
    struct in_flight *sent = outbox_finish(&core->outbox, id);
    outbox_clear(&core->outbox);
    struct entry *entry = sent->uid ? cache_entry(&core->cache, sent->entry_kind, sent->key) : NULL;
    struct unit *unit = sent->type == WRITE_CREATE_SLICE ? map_get(&core->fleet.units, sent->key) : NULL;
    if (entry && !str_eq(entry->object->uid, sent->uid))
        entry = NULL;

    if (entry && sent->type == WRITE_READ_LEASE) {
        health_note_lease((struct host *)entry, sent->sent_ms, outcome->renewed_ms);
        entry = NULL;
    }
    if (sent->kind == KIND_GKE_SLICE)
        cubes_note_outcome(&core->fleet, sent, outcome);
    if (unit)
        fleet_note_creation(&core->fleet, unit, outcome);
    else if (entry && sent->is_side_request)
        side_request_done((struct job *)entry, sent, outcome);
    else if (entry)
        write_done(entry, sent, outcome);
    if (entry)
        changes_note_outcome(core, entry);
    if (outcome->object)
        cache_take_reply(&core->cache, outcome->object);
    arena_free(sent->arena);
}
