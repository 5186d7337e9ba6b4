#include "core/drivers/provisioning_request.h"

#include "core/drivers/capacity_driver.h"
#include "core/drivers/drivers.h"
#include "core/drivers/placeholder_pods.h"
#include "core/fleet/fleet.h"
#include "core/types/record.h"
#include "util/str.h"

static const struct provisioning_request *as_request(const struct entry *entry)
{
    return entry->object->kind == KIND_REQUEST ? (const struct provisioning_request *)entry->object : NULL;
}

static const struct provisioning_request *if_current(const struct driver_job *job, const struct entry *entry)
{
    return capacity_is_current(job->record, entry) ? as_request(entry) : NULL;
}

const char *provisioning_request_for(const struct owned_objects *owned, const struct unit *unit,
                                     int64_t first_serial)
{
    VEC_EACH(struct entry, entry, &owned->capacity) {
        const struct provisioning_request *request = as_request(entry);
        if (request && request->provisioned && entry->member.request >= first_serial && request->booking &&
            str_eq(request->booking, unit->summary.booking) && !entry_is_leaving(entry))
            return entry->object->name;
    }
    return NULL;
}

static const char *impediment(const struct cache *cache)
{
    if (!cache->tables[KIND_REQUEST].absent && !cache->tables[KIND_POD_TEMPLATE].absent)
        return NULL;
    return "this cluster does not serve the ProvisioningRequest API (autoscaling.x-k8s.io/v1), or the "
           "controller may not use it; enable queued provisioning, or use the method PlaceholderPods";
}

static bool create(struct drivers *drivers, const struct capacity_call *call, const char *name)
{
    static const enum kind kinds[] = {KIND_POD_TEMPLATE, KIND_REQUEST};
    if (!drivers->cache->tables[KIND_REQUEST].listed || !drivers->cache->tables[KIND_POD_TEMPLATE].listed)
        return false;
    struct capacity_request request = call->request;
    request.request = name;
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (!capacity_exists(drivers, call->job, kinds[i], name)) {
            capacity_create(drivers, call, kinds[i], name, request);
            return false;
        }
    }
    /* The workers of a one-slice job consume its request themselves. */
    return request_size(call->job->request, call->job->record) == 1 ||
           placeholders_create(drivers, call, name, name);
}

static struct capacity_progress progress(struct step *step, const struct driver_job *job)
{
    (void)step;
    struct capacity_progress found = {0};
    VEC_EACH(struct entry, entry, &job->owned->capacity) {
        const struct provisioning_request *request = if_current(job, entry);
        if (!request)
            continue;
        found.fulfilled += request->provisioned;
        found.expired |= request->expired;
        found.failure = found.failure ? found.failure : request->failure;
        found.delay = found.delay ? found.delay : request->delay;
    }
    return found;
}

/* Only GKE's requests name the label that their hosts get. */
static bool has_hosts(const struct fleet *fleet, const struct driver_job *job,
                      const struct provisioning_request *request)
{
    MAP_EACH(struct unit, unit, &fleet->units) {
        const struct unit_summary *summary = &unit->summary;
        if (request->booking ? str_eq(summary->booking, request->booking)
                             : record_asked_before(job->record, summary->born_ms) &&
                                   shape_equal(&summary->shape, &job->request->shape))
            return true;
    }
    return false;
}

/* Provisioned says only that the VMs exist. */
static bool awaits_nodes(const struct fleet *fleet, const struct driver_job *job)
{
    bool awaits = false;
    VEC_EACH(struct request_entry, entry, &job->owned->capacity) {
        const struct provisioning_request *request = if_current(job, &entry->entry);
        if (!request || !request->provisioned || entry->has_delivered)
            continue;
        entry->has_delivered = has_hosts(fleet, job, request);
        awaits |= !entry->has_delivered;
    }
    return awaits;
}

static bool has_booked(const struct driver_job *job, const char *booking)
{
    VEC_EACH(struct entry, entry, &job->owned->capacity)
        if (if_current(job, entry) && str_eq(as_request(entry)->booking, booking))
            return true;
    return false;
}

const struct capacity_driver provisioning_request_driver = {
    .impediment = impediment,
    .create = create,
    .progress = progress,
    .awaits_nodes = awaits_nodes,
    .has_booked = has_booked,
    .confirms_slices = true,
};
