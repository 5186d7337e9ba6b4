#include "core/drivers/gke_slice.h"

#include "core/fleet/health.h"
#include "util/str.h"

/* The cubes of a Slice that has just gone may be released late, so a refusal gets this part of the timeout.
 */
enum { PATIENCE_DIVISOR = 6, LONGEST_ERROR = 500 };

static const char *name_of(const struct formation *formation)
{
    return formation->slice->holdings->gke_slice;
}

static const struct known_slice *slice_in_the_way(const struct slice *slice)
{
    VEC_EACH(struct unit, unit, &slice->units)
        if (cubes_slice_on(unit))
            return cubes_slice_on(unit);
    return NULL;
}

static struct formation_state waiting(struct step *step, const char *delay, int64_t since_ms,
                                      int64_t timeout_ms)
{
    if (!due_or_requeue(step, since_ms + timeout_ms))
        return (struct formation_state){delay, false};
    return (struct formation_state){step_printf(step, "after %s, %s", duration_text(timeout_ms).text, delay),
                                    true};
}

static struct formation_state observe_claimed(struct step *step, const struct formation *formation,
                                              const struct known_slice *known)
{
    const struct gke_slice *slice = known_slice_object(known);
    if (known_slice_is_reusable(known))
        return (struct formation_state){0};
    const char *delay =
        slice->is_ready ? step_printf(step, "GKE has yet to label the hosts of Slice %s", slice->object.name)
                        : step_printf(step, "Slice %s is %s", slice->object.name,
                                      str_or(slice->state, "waiting for GKE"));
    if (slice->has_failed)
        return (struct formation_state){delay, true};
    /* The time of creation is rounded down. */
    return waiting(step, delay, MAX(formation->since_ms, slice->object.created_ms + SECOND_MS),
                   step->options.formation_timeout_ms / (slice->was_refused ? PATIENCE_DIVISOR : 1));
}

struct formation_state gke_slice_observe(struct fleet *fleet, const struct formation *formation)
{
    struct step *step = fleet->step;
    if (!cubes_are_watched(fleet))
        return (struct formation_state){.delay = "waiting for the watch of Slices"};
    const struct known_slice *known = cubes_slice_named(fleet, name_of(formation));
    const struct gke_slice *slice = known_slice_object(known);
    if (slice && str_eq(slice->claim, formation->claim) && !known_slice_is_leaving(known))
        return observe_claimed(step, formation, known);

    const struct backoff *backoff = !known ? NULL : slice ? &known->entry->backoff : &known->creation;
    if (backoff && backoff->refused)
        return waiting(step,
                       step_printf(step, "the server refuses Slice %s: %s", known->name,
                                   str_tidy(step->scratch, backoff->error, LONGEST_ERROR)),
                       formation->since_ms, step->options.formation_timeout_ms);
    const struct known_slice *old = slice_in_the_way(formation->slice);
    const char *delay = old && old->entry && !(old == known && known_slice_is_reusable(known))
                            ? step_printf(step, "the earlier Slice %s has yet to go", old->name)
                            : step_printf(step, "Slice %s is being requested", name_of(formation));
    return waiting(step, delay, formation->since_ms, health_teardown_timeout_ms(step));
}

void gke_slice_form(struct drivers *drivers, const struct formation *formation, enum urgency urgency)
{
    struct arena *arena = drivers->step->scratch;
    struct known_slice *known = cubes_slice_named(drivers->fleet, name_of(formation));
    bool is_reusable = known_slice_is_reusable(known);
    if (!cubes_are_watched(drivers->fleet) ||
        (is_reusable ? str_eq(known_slice_object(known)->claim, formation->claim)
                     : slice_in_the_way(formation->slice) != NULL))
        return;

    size_t count = formation->slice->units.len;
    const char **ids = arena_alloc(arena, count, sizeof *ids);
    for (size_t i = 0; i < count; i++)
        ids[i] = formation->slice->holdings[i].partition;
    struct gke_slice wanted = {
        .topology = formation->topology, .partitions = {ids, count}, .claim = formation->claim};
    struct write write = is_reusable ? write_to(known->entry, WRITE_CLAIM_GKE_SLICE)
                                     : (struct write){.type = WRITE_CREATE_GKE_SLICE, .kind = KIND_GKE_SLICE};
    write.gke_slice = arena_copy(arena, &wanted, 1, sizeof wanted);
    if (is_reusable) {
        outbox_add(drivers->outbox, urgency, known->entry, write);
    } else if (!known || !known->entry) {
        known = cubes_expect_slice(drivers->fleet, name_of(formation), wanted.partitions);
        write.name = known->name;
        outbox_add_pending(drivers->outbox, urgency,
                           (struct pending_write){write, .backoff = &known->creation});
    }
}

const char *gke_slice_fault(struct fleet *fleet, const char *name, const char *claim)
{
    const struct gke_slice *slice = known_slice_object(cubes_slice_named(fleet, name));
    if (!slice && !cubes_are_watched(fleet))
        return NULL;
    if (!slice || slice->object.deleted_ms || !str_eq(slice->claim, claim))
        return step_printf(fleet->step, "Slice %s was deleted or taken over", name);
    return slice->has_failed ? step_printf(fleet->step, "Slice %s is %s", name, slice->state) : NULL;
}

void gke_slice_look_for(struct drivers *drivers, struct known_slice *known)
{
    struct write write = {.type = WRITE_READ, .kind = KIND_GKE_SLICE, .name = known->name};
    outbox_add_pending(drivers->outbox, URGENCY_START,
                       (struct pending_write){write, .backoff = &known->creation});
}

void gke_slice_delete(struct drivers *drivers, struct known_slice *known, enum urgency urgency)
{
    outbox_add(drivers->outbox, urgency, known->entry, write_to(known->entry, WRITE_DELETE_GKE_SLICE));
}
