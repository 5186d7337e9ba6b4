#include "core/drivers/placeholder_pods.h"

#include <inttypes.h>

#include "core/ledger/ledger.h"
#include "core/types/record.h"
#include "util/str.h"

#define REVIEW_MS (10 * SECOND_MS) /* also a placeholder's shortest life, so that the autoscaler sees it */

/* Whether the unit is one of those that the job had reserved before it last asked for more. */
static bool was_reserved_before(struct fleet *fleet, const struct driver_job *job, const struct unit *unit)
{
    const struct reservation *reservation = &job->record->reservation;
    int64_t before =
        request_size(job->request, job->record) - record_granted(job->record) - reservation->requests;
    LIST_EACH(const char *, name, reservation->slices)
        before -= fleet_unit(fleet, *name)->summary.born_ms < unit->summary.born_ms;
    return before > 0;
}

/* Placeholders would land on any idle unit of their shape, and then nothing new would come. */
static bool is_avoided(struct fleet *fleet, const struct driver_job *job, const struct unit *unit)
{
    const struct unit_summary *summary = &unit->summary;
    if (unit_is_subslice(unit) || !summary->shape.topology ||
        !shape_equal(&summary->shape, &job->request->shape))
        return false;
    if (!record_asked_before(job->record, summary->born_ms) || unit_holder(unit, NULL))
        return true;
    return unit->use->reserver &&
           (unit->use->reserver != job->identity || was_reserved_before(fleet, job, unit));
}

static text_list renew_avoided(struct fleet *fleet, const struct driver_job *job,
                               struct capacity_state *state)
{
    struct step *step = fleet->step;
    struct vec names = {0};
    uint64_t digest = 0;
    MAP_EACH(struct unit, unit, &fleet->units) {
        const struct unit_summary *summary = &unit->summary;
        if (!is_avoided(fleet, job, unit))
            continue;
        const char *name = shape_hosts(&summary->shape) > 1 ? str_or(summary->pool, unit->name) : unit->name;
        step_push(step, &names, arena_strdup(step->scratch, name));
        digest += str_hash(0, name); /* whatever their order */
    }
    if (digest != state->avoids)
        state->created = 0;
    state->avoids = digest;
    state->avoids_ms = step->now_ms;
    return (text_list){(const char *const *)names.at, names.len};
}

static const char *avoids_label(struct step *step, const struct capacity_state *state)
{
    return step_printf(step, "%" PRIx64, state->avoids);
}

bool placeholder_is_outdated(struct fleet *fleet, const struct driver_job *job, struct capacity_state *state,
                             const struct pod *placeholder)
{
    struct step *step = fleet->step;
    if (placeholder->node)
        return false;
    if (state->avoids_ms + REVIEW_MS <= step->now_ms)
        renew_avoided(fleet, job, state);
    refresh_due_or_requeue(step, state->avoids_ms + REVIEW_MS);
    return !str_eq(placeholder->avoids, avoids_label(step, state)) &&
           refresh_due_or_requeue(step, placeholder->object.created_ms + REVIEW_MS);
}

bool placeholders_create(struct drivers *drivers, const struct capacity_call *call, const char *stem,
                         const char *consumes)
{
    for (int64_t host = 0; host < shape_hosts(&call->job->request->shape); host++) {
        const char *name = step_printf(drivers->step, "%s-%" PRId64, stem, host);
        if (capacity_exists(drivers, call->job, KIND_POD, name))
            continue;
        struct capacity_request request = call->request;
        request.request = consumes;
        request.avoided = renew_avoided(drivers->fleet, call->job, call->state);
        request.avoids = avoids_label(drivers->step, call->state);
        capacity_create(drivers, call, KIND_POD, name, request);
        return false;
    }
    return true;
}

bool placeholders_remain(const struct owned_objects *owned)
{
    VEC_EACH(struct entry, entry, &owned->capacity)
        if (entry->object->kind == KIND_POD && !worker_has_stopped((const struct worker *)entry))
            return true;
    return false;
}

static const char *impediment(const struct cache *cache)
{
    (void)cache;
    return NULL;
}

static bool create(struct drivers *drivers, const struct capacity_call *call, const char *name)
{
    return placeholders_create(drivers, call, name, NULL);
}

static struct capacity_progress progress(struct step *step, const struct driver_job *job)
{
    struct capacity_progress found = {0};
    int64_t bound = 0;
    VEC_EACH(struct entry, entry, &job->owned->capacity) {
        if (!capacity_is_current(job->record, entry) || entry->object->kind != KIND_POD)
            continue;
        const struct pod *pod = (const struct pod *)entry->object;
        bound += pod->node != NULL;
        if (pod->phase == POD_FAILED && !pod->object.deleted_ms && !pod->disruption)
            found.failure = step_printf(step, "placeholder %s failed: %s", pod->object.name,
                                        str_or(pod->obstacle, "it gave no reason"));
        else if (!pod->node && !found.delay)
            found.delay = pod->obstacle;
    }
    found.fulfilled = bound / MAX(shape_hosts(&job->request->shape), 1);
    return found;
}

/* Only a placeholder that is bound tells of a VM, and by then its Node exists. */
static bool awaits_nodes(const struct fleet *fleet, const struct driver_job *job)
{
    (void)fleet, (void)job;
    return false;
}

static bool has_booked(const struct driver_job *job, const char *booking)
{
    (void)job, (void)booking;
    return false;
}

const struct capacity_driver placeholder_pods_driver = {
    .impediment = impediment,
    .create = create,
    .progress = progress,
    .awaits_nodes = awaits_nodes,
    .has_booked = has_booked,
};
