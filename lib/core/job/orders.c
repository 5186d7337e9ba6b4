#include "core/job/orders.h"

#include <inttypes.h>

#include "core/admission/provision.h"
#include "core/fleet/fleet.h"
#include "core/job/avoid.h"
#include "core/job/launch.h"
#include "core/job/record.h"
#include "core/job/verify.h"
#include "core/names.h"
#include "core/outbox.h"

#define LONGEST_RUN_MS (7 * 24 * HOUR_MS) /* that GKE grants */

static bool is_current(const struct record *record, const struct entry *entry)
{
    return record->reservation.method && entry->member.request == record->provisioning.serial;
}

static const struct capacity_request *as_request(const struct entry *entry)
{
    return entry->object->kind == KIND_REQUEST ? (const struct capacity_request *)entry->object : NULL;
}

static void add_placeholder_news(struct core *core, struct order_news *news, const struct pod *pod)
{
    if (pod->phase == POD_FAILED && !pod->object.deleted_ms && !pod->disruption)
        news->failure = say(core, "placeholder %s failed: %s", pod->object.name,
                            str_or(pod->obstacle, "it gave no reason"));
    else if (!pod->node && !news->delay)
        news->delay = pod->obstacle;
}

struct order_news orders_news(struct core *core, const struct job *job)
{
    struct order_news news = {0}, placeholders = {0};
    int64_t bound = 0;
    VEC_EACH(struct entry, entry, &job->brood.orders) {
        const struct capacity_request *request = is_current(&job->record, entry) ? as_request(entry) : NULL;
        if (request) {
            news.fulfilled += request->provisioned;
            news.expired |= request->expired;
            news.failure = news.failure ? news.failure : request->failure;
            news.delay = news.delay ? news.delay : request->delay;
        } else if (is_current(&job->record, entry) && entry->object->kind == KIND_POD) {
            add_placeholder_news(core, &placeholders, (const struct pod *)entry->object);
            bound += ((const struct pod *)entry->object)->node != NULL;
        }
    }
    if (job->record.reservation.method == PROVISION_BY_PODS) {
        news = placeholders;
        news.fulfilled = bound / MAX(shape_hosts(&job->request.shape), 1);
    }
    if (job->errand.refused && !news.failure)
        news.failure = str_tidy(core->scratch, job->errand.error, 500);
    return news;
}

bool orders_booked(const struct job *job, const char *booking)
{
    VEC_EACH(struct entry, entry, &job->brood.orders)
        if (is_current(&job->record, entry) && as_request(entry) &&
            str_eq(as_request(entry)->booking, booking))
            return true;
    return false;
}

/* Only GKE's requests name the label that their hosts get. */
static bool has_delivered(const struct core *core, const struct job *job,
                          const struct capacity_request *request)
{
    MAP_EACH(struct slice, slice, &core->slices)
        if (request->booking
                ? str_eq(slice->survey.booking, request->booking)
                : provision_came_for(job, slice) && shape_equal(&slice->survey.shape, &job->request.shape))
            return true;
    return false;
}

bool orders_await_nodes(const struct core *core, const struct job *job)
{
    bool awaits = false;
    VEC_EACH(struct entry, entry, &job->brood.orders) {
        const struct capacity_request *request = is_current(&job->record, entry) ? as_request(entry) : NULL;
        if (!request || !request->provisioned || entry->delivered)
            continue;
        entry->delivered = has_delivered(core, job, request);
        awaits |= !entry->delivered;
    }
    return awaits;
}

const char *orders_source(const struct job *job, const struct slice *slice, int64_t first_serial)
{
    VEC_EACH(struct entry, entry, &job->brood.orders) {
        const struct capacity_request *request = as_request(entry);
        if (request && request->provisioned && entry->member.request >= first_serial && request->booking &&
            str_eq(request->booking, slice->survey.booking) && !entry_is_leaving(entry))
            return entry->object->name;
    }
    return NULL;
}

bool orders_have_placeholder(const struct job *job)
{
    VEC_EACH(struct entry, entry, &job->brood.orders)
        if (entry->object->kind == KIND_POD && !worker_has_stopped((const struct worker *)entry))
            return true;
    return false;
}

/* A request stays for as long as the job holds what it brought, since the provider may tie the hosts to it.
 */
static bool is_needed(const struct record *stored, const struct entry *entry)
{
    int64_t serial = entry->member.request, kept_from = stored->provisioning.kept_from;
    if (is_current(stored, entry))
        return entry->object->kind != KIND_POD || !((const struct pod *)entry->object)->disruption;
    return serial > stored->provisioning.serial ||
           (as_request(entry) && as_request(entry)->provisioned && kept_from && serial >= kept_from);
}

/* Hosts that expired within the lead would be too near their end from the start. */
static int64_t duration_ms(const struct core *core, const struct job *job)
{
    int64_t left_ms = job_time_left_ms(job),
            shortest_ms = 2 * (core->options.maintenance_lead_ms + job_grace_ms(job));
    return left_ms == NEVER_MS ? 0 : MIN(MAX(left_ms, shortest_ms), LONGEST_RUN_MS);
}

/* Returns whether it exists. */
static bool ensure(struct core *core, struct job *job, enum kind kind, const char *name, const char *request)
{
    const struct record *record = &job->record;
    if (model_entry(core, kind, say(core, "%s/%s", job->spec->object.namespace, name)))
        return true;
    const char *zone = record->slices.len ? record->zone
                       : record->reservation.slices.len
                           ? fleet_slice(core, record->reservation.slices.at[0])->survey.zone
                           : NULL;
    struct order order = {
        .launch = launch_in_flavor(core, job, model_object(core, KIND_FLAVOR, record->reservation.flavor)),
        .serial = record->provisioning.serial,
        .request = request,
        .zone = zone,
        .duration_ms = duration_ms(core, job),
    };
    if (kind == KIND_POD)
        avoid_fill(core, job, &order);
    outbox_add_errand(core, URGENCY_LABELS, job,
                      (struct write){.type = WRITE_CREATE_ORDER,
                                     .kind = kind,
                                     .namespace = job->spec->object.namespace,
                                     .name = name,
                                     .order = arena_copy(core->scratch, &order, 1, sizeof order)});
    return false;
}

static bool ensure_slice(struct core *core, struct job *job, int64_t index)
{
    const char *name =
        names_request(core->scratch, &job->spec->object, job->record.provisioning.serial, index);
    const char *request = job->record.reservation.method == PROVISION_BY_REQUEST ? name : NULL;
    if (request && !(ensure(core, job, KIND_POD_TEMPLATE, name, request) &&
                     ensure(core, job, KIND_REQUEST, name, request)))
        return false;
    /* The workers of a one-slice job consume its request themselves. */
    int64_t placeholders = request && job->spec->slices == 1 ? 0 : shape_hosts(&job->request.shape);
    for (int64_t host = 0; host < placeholders; host++)
        if (!ensure(core, job, KIND_POD, say(core, "%s-%" PRId64, name, host), request))
            return false;
    return true;
}

void orders_converge(struct core *core, struct job *job)
{
    const struct record *stored = record_stored(job), *record = &job->record;
    VEC_EACH(struct entry, entry, &job->brood.orders) {
        /* Nothing runs in a placeholder that needs time to stop. */
        struct write write = write_to(entry, WRITE_DELETE);
        write.force = entry->object->kind == KIND_POD;
        if (entry_is_leaving(entry))
            continue;
        if (!is_needed(stored, entry) || (write.force && is_current(record, entry) &&
                                          avoid_is_outdated(core, job, (const struct pod *)entry->object)))
            outbox_add(core, stored->stage == STAGE_CLAIMED ? record_urgency(stored) : URGENCY_LABELS, entry,
                       write);
    }
    enum method method = record->reservation.method;
    if (!method || !stored->reservation.method || stored->provisioning.serial != record->provisioning.serial)
        return;
    if (method == PROVISION_BY_REQUEST &&
        !(core->tables[KIND_REQUEST].listed && core->tables[KIND_POD_TEMPLATE].listed))
        return;
    job->orders_wanted = record->reservation.requests * (2 + shape_hosts(&job->request.shape));
    for (int64_t index = 0; index < record->reservation.requests && gate_is_open(core, &job->errand); index++)
        if (!ensure_slice(core, job, index))
            return;
}
