#include "core/drivers/capacity_driver.h"

#include <assert.h>

#include "core/drivers/placeholder_pods.h"
#include "core/types/names.h"
#include "core/types/record.h"

const struct capacity_driver *capacity_driver_for(enum method method)
{
    static const struct capacity_driver *const table[PROVISION_COUNT] = {
        [PROVISION_BY_REQUEST] = &provisioning_request_driver,
        [PROVISION_BY_PODS] = &placeholder_pods_driver,
    };
    assert(table[method]);
    return table[method];
}

bool capacity_is_current(const struct record *record, const struct entry *entry)
{
    return record->reservation.method && entry->member.request == record->provisioning.serial;
}

/* A ProvisioningRequest stays for as long as the job holds what it brought, since the provider may tie the
 * hosts to it. */
static bool is_needed(const struct record *stored, const struct entry *entry)
{
    const struct object *object = entry->object;
    int64_t serial = entry->member.request, kept_from = stored->provisioning.kept_from;
    if (capacity_is_current(stored, entry))
        return object->kind != KIND_POD || !((const struct pod *)object)->disruption;
    bool is_provisioned =
        object->kind == KIND_REQUEST && ((const struct provisioning_request *)object)->provisioned;
    return serial > stored->provisioning.serial || (is_provisioned && kept_from && serial >= kept_from);
}

void capacity_delete_unneeded(struct drivers *drivers, const struct driver_job *job,
                              struct capacity_state *state)
{
    const struct record *stored = job->spec->status;
    enum urgency urgency = stored->stage == STAGE_CLAIMED ? record_urgency(stored) : URGENCY_LABELS;
    VEC_EACH(struct entry, entry, &job->owned->capacity) {
        if (entry_is_leaving(entry))
            continue;
        bool is_placeholder = entry->object->kind == KIND_POD;
        struct write write = write_to(entry, WRITE_DELETE);
        write.force = is_placeholder; /* nothing runs in one that needs time to stop */
        if (!is_needed(stored, entry) ||
            (is_placeholder && capacity_is_current(job->record, entry) &&
             placeholder_is_outdated(drivers->fleet, job, state, (const struct pod *)entry->object)))
            outbox_add(drivers->outbox, urgency, entry, write);
    }
}

void capacity_create_next(struct drivers *drivers, const struct capacity_call *call)
{
    const struct driver_job *job = call->job;
    const struct reservation *reservation = &job->record->reservation;
    call->state->expected = reservation->requests * (2 + shape_hosts(&job->request->shape));
    for (int64_t index = 0; index < reservation->requests; index++) {
        const char *name =
            names_request(drivers->step->scratch, &job->spec->object, call->request.serial, index);
        if (!capacity_driver_for(reservation->method)->create(drivers, call, name))
            return;
    }
}

void capacity_start_over(struct capacity_state *state)
{
    state->created = 0;
}

bool capacity_note_created(struct capacity_state *state)
{
    return ++state->created > state->expected;
}

bool capacity_exists(const struct drivers *drivers, const struct driver_job *job, enum kind kind,
                     const char *name)
{
    return cache_entry_named(drivers->cache, kind, job->spec->object.namespace, name) != NULL;
}

void capacity_create(struct drivers *drivers, const struct capacity_call *call, enum kind kind,
                     const char *name, struct capacity_request request)
{
    struct pending_write pending = call->pending;
    pending.write =
        (struct write){.type = WRITE_REQUEST_CAPACITY,
                       .kind = kind,
                       .namespace = call->job->spec->object.namespace,
                       .name = name,
                       .capacity_request = arena_copy(drivers->step->scratch, &request, 1, sizeof request)};
    outbox_add_pending(drivers->outbox, URGENCY_LABELS, pending);
}
