#include "core/writes/outbox.h"

#include <assert.h>

#define LONGEST_HOLD_MS SECOND_MS
#define BUSY_MS 250 /* the server and other controllers catch up with a burst of writes */
enum {
    LONG_BURST = 96,          /* writes, after which it gets more slots */
    WRITES_PER_SLOT = 3,      /* a few at a time, since each takes a TLS handshake */
    MOST_BULK_IN_FLIGHT = 16, /* so that labels and details never crowd out a restart */
    MOST_BESIDE_RECOVERY = 2, /* or the API server would be busy with the others */
    KEPT_FOR_RECOVERY = 2,    /* so that its first write never waits for a slot */
    MOST_EVENTS = 1000,
};

/* An Event or a usage record. */
struct notice {
    struct arena *arena;
    struct write write;
};

struct write write_to(const struct entry *entry, enum write_type type)
{
    const struct object *object = entry->object;
    return (struct write){.type = type,
                          .kind = object->kind,
                          .namespace = object->namespace,
                          .name = object->name,
                          .uid = object->uid,
                          .version = object->version};
}

static size_t spare(size_t limit, size_t used)
{
    return limit - MIN(used, limit);
}

static size_t others_in_flight(const struct outbox *outbox)
{
    return outbox->in_flight.len - outbox->recovery_in_flight;
}

static bool has_urgent_in_flight(const struct outbox *outbox)
{
    return outbox->in_flight.len > outbox->bulk_in_flight;
}

/* Labels and details that are under way take no slot from an urgent write. */
static size_t limit(const struct outbox *outbox, enum urgency urgency)
{
    if (outbox->is_slowed && urgency != URGENCY_RECOVERY)
        return USUAL_IN_FLIGHT;
    size_t widening = spare(outbox->burst, LONG_BURST) / WRITES_PER_SLOT;
    return MIN(USUAL_IN_FLIGHT + outbox->bulk_in_flight + widening, MOST_IN_FLIGHT);
}

size_t outbox_free_slots(const struct outbox *outbox, enum urgency urgency)
{
    size_t scale = MAX(step_batch(outbox->step) / DEFAULT_BATCH, 1);
    size_t most = limit(outbox, urgency) * scale - (urgency == URGENCY_RECOVERY ? 0 : KEPT_FOR_RECOVERY);
    size_t slots = spare(most, outbox->in_flight.len);
    if (urgency == URGENCY_RECOVERY) /* the limit may just have fallen below what is in flight */
        return MAX(slots, spare(KEPT_FOR_RECOVERY, outbox->recovery_in_flight));
    if (urgency == URGENCY_DETAIL && outbox->holds_details &&
        outbox->step->now_ms < outbox->details_held_ms + LONGEST_HOLD_MS)
        return 0;
    if (outbox->yields)
        slots = MIN(slots, outbox->step->now_ms < outbox->paused_until_ms
                               ? 0
                               : spare(MOST_BESIDE_RECOVERY, others_in_flight(outbox)));
    return urgency < URGENCY_LABELS ? slots
                                    : MIN(slots, spare(MOST_BULK_IN_FLIGHT * scale, outbox->bulk_in_flight));
}

bool outbox_is_full(const struct outbox *outbox, enum urgency urgency)
{
    return outbox->pending[urgency].len >= outbox_free_slots(outbox, urgency);
}

bool outbox_has_slot_for(const struct outbox *outbox, unsigned urgencies)
{
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++)
        if (urgencies >> urgency & 1 && !outbox_is_full(outbox, urgency))
            return true;
    return false;
}

void outbox_requeue(struct outbox *outbox, enum urgency urgency)
{
    outbox->step->requeue->writes |= 1U << urgency;
}

bool outbox_postpones(struct outbox *outbox, enum urgency urgency)
{
    if (!outbox_is_full(outbox, urgency))
        return false;
    outbox_requeue(outbox, urgency);
    return true;
}

bool outbox_takes(struct outbox *outbox, enum urgency urgency, struct backoff *backoff)
{
    if (!backoff_allows(outbox->step, backoff))
        return false;
    outbox_requeue(outbox, urgency);
    /* What would not fit in flight can wait: every outcome brings another step. */
    return !outbox_is_full(outbox, urgency);
}

void outbox_yield_to_recovery(struct outbox *outbox)
{
    int64_t now_ms = outbox->step->now_ms;
    outbox->yields = true;
    if (!outbox->paused_until_ms)
        outbox->paused_until_ms = now_ms < outbox->busy_until_ms ? now_ms + LONGEST_HOLD_MS : now_ms;
    refresh_due_or_requeue(outbox->step, outbox->paused_until_ms);
}

bool outbox_is_urgent(const struct outbox *outbox)
{
    bool is_short_burst = has_urgent_in_flight(outbox) && outbox->burst <= LONG_BURST && !outbox->is_slowed;
    return outbox->yields || is_short_burst;
}

void outbox_slow_down(struct outbox *outbox)
{
    outbox->is_slowed = true;
    outbox->busy_until_ms = outbox->step->now_ms + BUSY_MS; /* another controller is behind */
    if (!outbox->yields)                                    /* or the burst is the recovery's */
        outbox->burst = 0;
}

void outbox_hold_details(struct outbox *outbox)
{
    outbox->holds_details = true;
    outbox->details_held_ms = outbox->details_held_ms ? outbox->details_held_ms : outbox->step->now_ms;
    refresh_due_or_requeue(outbox->step, outbox->details_held_ms + LONGEST_HOLD_MS);
}

void outbox_add_pending(struct outbox *outbox, enum urgency urgency, struct pending_write pending)
{
    if (outbox_takes(outbox, urgency, pending.backoff))
        vec_push(&outbox->pending[urgency], arena_copy(outbox->step->scratch, &pending, 1, sizeof pending));
}

void outbox_add(struct outbox *outbox, enum urgency urgency, struct entry *entry, struct write write)
{
    if (write.type == WRITE_STATUS)
        write.layout = status_layout_of(write.kind);
    outbox_add_pending(outbox, urgency, (struct pending_write){write, entry, .backoff = &entry->backoff});
}

bool outbox_add_status(struct outbox *outbox, struct entry *entry, const void *status)
{
    if (object_has_status(entry->object, status))
        return false;
    struct write write = write_to(entry, WRITE_STATUS);
    write.status = arena_copy(outbox->step->scratch, status, 1, status_layout_of(write.kind)->size);
    outbox_add(outbox, write.kind == KIND_SLICE ? URGENCY_LABELS : URGENCY_DETAIL, entry, write);
    return true;
}

static struct notice *add_notice(struct vec *notices, enum write_type type, const struct object *about)
{
    struct arena *arena = arena_new();
    struct notice *notice = arena_alloc(arena, 1, sizeof *notice);
    notice->arena = arena;
    notice->write = (struct write){.type = type,
                                   .kind = about->kind,
                                   .namespace = arena_strdup(arena, about->namespace),
                                   .name = arena_strdup(arena, about->name),
                                   .uid = arena_strdup(arena, about->uid)};
    vec_push(notices, notice);
    return notice;
}

void outbox_add_event(struct outbox *outbox, const struct object *about, struct event event)
{
    if (outbox->events.len >= MOST_EVENTS)
        return;
    struct notice *notice = add_notice(&outbox->events, WRITE_EVENT, about);
    notice->write.event = (struct event){event.warning, arena_strdup(notice->arena, event.reason),
                                         arena_strdup(notice->arena, event.message)};
}

void outbox_add_usage(struct outbox *outbox, const struct object *job, struct usage usage)
{
    struct notice *notice = add_notice(&outbox->usage_records, WRITE_USAGE, job);
    usage.attempt = layout_clone(&attempt_layout, usage.attempt, notice->arena);
    usage.queue = arena_strdup(notice->arena, usage.queue);
    usage.flavor = arena_strdup(notice->arena, usage.flavor);
    usage.accelerator = arena_strdup(notice->arena, usage.accelerator);
    usage.topology = arena_strdup(notice->arena, usage.topology);
    notice->write.usage = usage;
}

static struct in_flight *start(struct outbox *outbox, struct arena *arena, struct write *write,
                               enum urgency urgency)
{
    struct in_flight *sent = arena_alloc(arena, 1, sizeof *sent);
    write->id = ++outbox->last_id;
    *sent = (struct in_flight){.arena = arena,
                               .id = write->id,
                               .type = write->type,
                               .kind = write->kind,
                               .urgency = urgency,
                               .sent_ms = outbox->step->now_ms};
    vec_push(&outbox->in_flight, sent);
    outbox->burst += urgency < URGENCY_LABELS;
    outbox->bulk_in_flight += urgency >= URGENCY_LABELS;
    outbox->recovery_in_flight += urgency == URGENCY_RECOVERY;
    if (others_in_flight(outbox) >= USUAL_IN_FLIGHT - KEPT_FOR_RECOVERY)
        outbox->busy_until_ms = outbox->step->now_ms + BUSY_MS;
    return sent;
}

static bool send_notice(struct outbox *outbox, struct vec *notices, struct write *out)
{
    struct notice *notice = vec_get(notices, 0);
    if (!notice)
        return false;
    vec_remove(notices, notice);
    *out = notice->write;
    start(outbox, notice->arena, out, URGENCY_DETAIL);
    return true;
}

static const struct pending_write *take_pending(struct outbox *outbox, enum urgency urgency)
{
    const struct pending_write *pending;
    do
        pending = vec_get(&outbox->pending[urgency], outbox->next[urgency]++);
    while (pending && pending->backoff->in_flight);
    return pending;
}

static void send_pending(struct outbox *outbox, enum urgency urgency, const struct pending_write *pending,
                         struct write *out)
{
    *out = pending->write;
    backoff_set_in_flight(pending->backoff, true);
    struct in_flight *sent = start(outbox, arena_new(), out, urgency);
    sent->token = pending->token;
    sent->force = out->type == WRITE_DELETE && out->force;
    sent->key = arena_strdup(sent->arena, pending->entry ? pending->entry->object->key : out->name);
    if (out->type == WRITE_STATUS)
        sent->status = layout_clone(out->layout, out->status, sent->arena);
    if (!pending->entry)
        return;
    const struct object *object = pending->entry->object;
    sent->is_side_request = pending->backoff != &pending->entry->backoff;
    sent->entry_kind = object->kind;
    sent->generation = object->generation;
    sent->uid = arena_strdup(sent->arena, object->uid);
    sent->version = arena_strdup(sent->arena, object->version);
}

bool outbox_send_usage(struct outbox *outbox, struct write *out)
{
    return send_notice(outbox, &outbox->usage_records, out);
}

bool outbox_send(struct outbox *outbox, struct write *out, struct entry **entry)
{
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++) {
        const struct pending_write *pending =
            outbox_free_slots(outbox, urgency) ? take_pending(outbox, urgency) : NULL;
        if (pending) {
            send_pending(outbox, urgency, pending, out);
            *entry = pending->entry;
            return true;
        }
    }
    *entry = NULL;
    return outbox_free_slots(outbox, URGENCY_DETAIL) && send_notice(outbox, &outbox->events, out);
}

struct in_flight *outbox_finish(struct outbox *outbox, uint64_t id)
{
    struct in_flight *found = NULL;
    VEC_EACH(struct in_flight, sent, &outbox->in_flight)
        found = sent->id == id ? sent : found;
    assert(found && "each write has exactly one outcome");
    vec_remove(&outbox->in_flight, found);
    outbox->has_urgent_outcome |= found->urgency < URGENCY_LABELS;
    outbox->bulk_in_flight -= found->urgency >= URGENCY_LABELS;
    outbox->recovery_in_flight -= found->urgency == URGENCY_RECOVERY;
    return found;
}

void outbox_clear(struct outbox *outbox)
{
    for (size_t urgency = 0; urgency < URGENCY_COUNT; urgency++)
        outbox->pending[urgency].len = outbox->next[urgency] = 0;
}

void outbox_begin_step(struct outbox *outbox)
{
    outbox_clear(outbox);
    if (outbox->has_urgent_outcome || has_urgent_in_flight(outbox))
        outbox->burst_until_ms = outbox->step->now_ms + BUSY_MS;
    outbox->burst = outbox->step->now_ms < outbox->burst_until_ms ? outbox->burst : 0;
    outbox->details_held_ms = outbox->holds_details ? outbox->details_held_ms : 0;
    outbox->paused_until_ms = outbox->yields ? outbox->paused_until_ms : 0;
    outbox->yields = outbox->holds_details = outbox->is_slowed = outbox->has_urgent_outcome = false;
}

static void free_notices(struct vec *notices)
{
    VEC_EACH(struct notice, notice, notices)
        arena_free(notice->arena);
    vec_fini(notices);
}

void outbox_fini(struct outbox *outbox)
{
    for (size_t urgency = 0; urgency < URGENCY_COUNT; urgency++)
        vec_fini(&outbox->pending[urgency]);
    VEC_EACH(struct in_flight, sent, &outbox->in_flight)
        arena_free(sent->arena);
    vec_fini(&outbox->in_flight);
    free_notices(&outbox->events);
    free_notices(&outbox->usage_records);
}
