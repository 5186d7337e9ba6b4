#include "core/outbox.h"

#include <stdlib.h>

#include "core/fleet/fleet.h"
#include "core/job/check.h"
#include "core/job/record.h"
#include "core/job/unstick.h"
#include "core/member.h"
#include "core/wake.h"

enum {
    MOST_IN_FLIGHT = 64,
    MOST_BULK_IN_FLIGHT = 16, /* so that labels and details never crowd out a restart */
    MOST_BESIDE_RECOVERY = 2, /* or the API server would be busy with the others */
    MOST_EVENTS = 1000,
};
#define FIRST_RETRY_MS 50
#define FIRST_REFUSED_RETRY_MS SECOND_MS
#define LONGEST_RETRY_MS (5 * SECOND_MS)
#define LONGEST_REFUSED_RETRY_MS (30 * SECOND_MS)
#define SUMMARY_INTERVAL_MS 500
#define REPLACEMENT_PAUSE_MS SECOND_MS

struct wish {
    struct write write;
    struct entry *entry; /* the target, or an errand's job */
    struct slice *slice;
    struct gate *gate;

    uint64_t token;
};

/* Holds names, not pointers: the target may be gone when the outcome comes. */
struct flight {
    struct arena *arena;
    uint64_t id, token;
    int64_t generation;
    enum write_type type;
    enum kind kind, entry_kind;
    const char *key, *uid, *version;
    const void *status;
    enum urgency urgency;
    bool errand, force;
};

struct notice {
    struct arena *arena;
    struct write write;
};

static const struct {
    const struct layout *layout;
    size_t offset;
} statuses[KIND_COUNT] = {
    [KIND_JOB] = {&record_layout, offsetof(struct tpu_job, status)},
    [KIND_QUEUE] = {&quota_status_layout, offsetof(struct tpu_queue, status)},
    [KIND_COHORT] = {&quota_status_layout, offsetof(struct tpu_queue, status)},
    [KIND_FLAVOR] = {&flavor_status_layout, offsetof(struct tpu_flavor, status)},
    [KIND_SLICE] = {&slice_status_layout, offsetof(struct tpu_slice, status)},
};

static bool has_status(const struct object *object, const void *status)
{
    return layout_equal(statuses[object->kind].layout, (const char *)object + statuses[object->kind].offset,
                        status);
}

bool gate_is_open(struct core *core, struct gate *gate)
{
    if (gate->pause_ms) {
        gate->opens_ms = core->now_ms + gate->pause_ms;
        gate->pause_ms = 0;
    }
    return !gate->busy && core_due(core, gate->opens_ms);
}

void gate_reset(struct gate *gate)
{
    free(gate->error);
    *gate = (struct gate){.busy = gate->busy};
}

static void gate_fail(struct gate *gate, const struct outcome *outcome)
{
    gate->refused = outcome->result == RESULT_REFUSED || outcome->result == RESULT_INVALID;
    gate->behind = false;
    int64_t first_ms = gate->refused ? FIRST_REFUSED_RETRY_MS : FIRST_RETRY_MS;
    int64_t longest_ms = gate->refused ? LONGEST_REFUSED_RETRY_MS : LONGEST_RETRY_MS;
    gate->pause_ms = MAX(MIN(first_ms << MIN(gate->failures, 10), longest_ms), outcome->retry_after_ms);
    gate->failures++;
    str_set(&gate->error, outcome->message);
}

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

size_t outbox_room(const struct core *core, enum urgency urgency)
{
    const struct outbox *outbox = &core->outbox;
    size_t scale = MAX(core_batch(core) / MOST_IN_FLIGHT, 1);
    if (urgency == URGENCY_RECOVERY)
        return spare(MOST_IN_FLIGHT, outbox->recovery_flights);
    size_t room = outbox->yields ? spare(MOST_BESIDE_RECOVERY, outbox->flights.len - outbox->recovery_flights)
                                 : spare(MOST_IN_FLIGHT * scale, outbox->flights.len);
    return urgency < URGENCY_LABELS ? room
                                    : MIN(room, spare(MOST_BULK_IN_FLIGHT * scale, outbox->bulk_flights));
}

bool outbox_is_full(const struct core *core, enum urgency urgency)
{
    return core->outbox.lines[urgency].len >= outbox_room(core, urgency);
}

void outbox_wish(struct core *core, enum urgency urgency)
{
    core->needs->wishes |= 1U << urgency;
}

bool outbox_postpones(struct core *core, enum urgency urgency)
{
    if (!outbox_is_full(core, urgency))
        return false;
    outbox_wish(core, urgency);
    return true;
}

bool outbox_has_room_for(const struct core *core, unsigned wishes)
{
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++)
        if (wishes >> urgency & 1 && !outbox_is_full(core, urgency))
            return true;
    return false;
}

bool outbox_takes(struct core *core, enum urgency urgency, struct gate *gate)
{
    if (!gate_is_open(core, gate))
        return false;
    outbox_wish(core, urgency);
    /* What would not fit in flight can wait: every outcome brings another step. */
    return !outbox_is_full(core, urgency);
}

static void add(struct core *core, enum urgency urgency, struct wish wish)
{
    if (outbox_takes(core, urgency, wish.gate))
        vec_push(&core->outbox.lines[urgency], arena_copy(core->scratch, &wish, 1, sizeof wish));
}

void outbox_add(struct core *core, enum urgency urgency, struct entry *entry, struct write write)
{
    if (write.type == WRITE_STATUS)
        write.layout = statuses[write.kind].layout;
    add(core, urgency, (struct wish){.write = write, .entry = entry, .gate = &entry->gate});
}

void outbox_add_errand(struct core *core, enum urgency urgency, struct job *job, struct write write)
{
    bool is_check = write.type == WRITE_DRY_RUN;
    add(core, urgency,
        (struct wish){.write = write,
                      .entry = &job->entry,
                      .gate = is_check ? &job->checker.gate : &job->errand,
                      .token = (uint64_t)job->record.attempt});
}

void outbox_add_read(struct core *core, struct host *host, uint64_t verification)
{
    add(core, URGENCY_RECOVERY,
        (struct wish){.write = write_to(&host->entry, WRITE_READ),
                      .entry = &host->entry,
                      .gate = &host->entry.gate,
                      .token = verification});
}

void outbox_add_slice_creation(struct core *core, struct slice *slice)
{
    add(core, URGENCY_DETAIL,
        (struct wish){.write = {.type = WRITE_CREATE_SLICE, .kind = KIND_SLICE, .name = slice->name},
                      .slice = slice,
                      .gate = &slice->creation});
}

bool outbox_add_status(struct core *core, struct entry *entry, const void *status)
{
    if (has_status(entry->object, status))
        return false;
    struct write write = write_to(entry, WRITE_STATUS);
    write.status = arena_copy(core->scratch, status, 1, statuses[write.kind].layout->size);
    outbox_add(core, entry->object->kind == KIND_SLICE ? URGENCY_LABELS : URGENCY_DETAIL, entry, write);
    return true;
}

static struct notice *add_notice(struct core *core, enum write_type type, const struct object *about)
{
    struct arena *arena = arena_new();
    struct notice *notice = arena_alloc(arena, 1, sizeof *notice);
    notice->arena = arena;
    notice->write = (struct write){.type = type,
                                   .kind = about->kind,
                                   .namespace = arena_strdup(arena, about->namespace),
                                   .name = arena_strdup(arena, about->name),
                                   .uid = arena_strdup(arena, about->uid)};
    vec_push(type == WRITE_USAGE ? &core->outbox.bills : &core->outbox.events, notice);
    return notice;
}

void outbox_notify(struct core *core, const struct object *about, struct event event)
{
    if (core->outbox.events.len >= MOST_EVENTS)
        return;
    struct notice *notice = add_notice(core, WRITE_EVENT, about);
    notice->write.event = (struct event){event.warning, arena_strdup(notice->arena, event.reason),
                                         arena_strdup(notice->arena, event.message)};
}

void outbox_bill(struct core *core, const struct object *job, struct usage usage)
{
    struct notice *notice = add_notice(core, WRITE_USAGE, job);
    usage.attempt = layout_clone(&attempt_layout, usage.attempt, notice->arena);
    usage.queue = arena_strdup(notice->arena, usage.queue);
    usage.flavor = arena_strdup(notice->arena, usage.flavor);
    usage.accelerator = arena_strdup(notice->arena, usage.accelerator);
    usage.topology = arena_strdup(notice->arena, usage.topology);
    notice->write.usage = usage;
}

static struct flight *take_off(struct outbox *outbox, struct arena *arena, struct write *write,
                               enum urgency urgency)
{
    struct flight *flight = arena_alloc(arena, 1, sizeof *flight);
    write->id = ++outbox->last_id;
    *flight = (struct flight){
        .arena = arena, .id = write->id, .type = write->type, .kind = write->kind, .urgency = urgency};
    vec_push(&outbox->flights, flight);
    outbox->bulk_flights += urgency >= URGENCY_LABELS;
    outbox->recovery_flights += urgency == URGENCY_RECOVERY;
    return flight;
}

static bool send_notice(struct outbox *outbox, struct vec *notices, struct write *out)
{
    struct notice *notice = vec_get(notices, 0);
    if (!notice)
        return false;
    vec_remove(notices, notice);
    *out = notice->write;
    take_off(outbox, notice->arena, out, URGENCY_DETAIL);
    return true;
}

static bool send_wish(struct core *core, enum urgency urgency, struct write *out)
{
    struct outbox *outbox = &core->outbox;
    struct wish *wish;
    do
        wish = vec_get(&outbox->lines[urgency], outbox->next[urgency]++);
    while (wish && wish->gate->busy);
    if (!wish)
        return false;

    *out = wish->write;
    wish->gate->busy = true;
    struct flight *flight = take_off(outbox, arena_new(), out, urgency);
    flight->token = wish->token;
    flight->force = out->type == WRITE_DELETE && out->force;
    flight->key = arena_strdup(flight->arena, wish->entry ? wish->entry->object->key : wish->slice->name);
    if (wish->entry) {
        const struct object *object = wish->entry->object;
        flight->errand = wish->gate != &wish->entry->gate;
        flight->entry_kind = object->kind;
        flight->generation = object->generation;
        flight->uid = arena_strdup(flight->arena, object->uid);
        flight->version = arena_strdup(flight->arena, object->version);
        if (out->type == WRITE_MARKS && !str_eq(out->marks.claim, out->node->marks.claim))
            ((struct host *)wish->entry)->may_lose_claim = out->node->marks.claim != NULL;
    }
    if (out->type == WRITE_STATUS)
        flight->status = layout_clone(out->layout, out->status, flight->arena);
    if (out->type == WRITE_STATUS && out->kind == KIND_JOB)
        record_sent((struct job *)wish->entry);
    return true;
}

bool core_next_write(struct core *core, struct write *out)
{
    struct outbox *outbox = &core->outbox;
    if (send_notice(outbox, &outbox->bills, out))
        return true;
    if (!core_is_synced(core))
        return false;
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++)
        if (outbox_room(core, urgency) && send_wish(core, urgency, out))
            return true;
    return outbox_room(core, URGENCY_DETAIL) && send_notice(outbox, &outbox->events, out);
}

static void land_errand(struct job *job, const struct flight *flight, const struct outcome *outcome)
{
    enum result result = outcome->result;
    int64_t attempt = (int64_t)flight->token;
    struct gate *gate = flight->type == WRITE_DRY_RUN ? &job->checker.gate : &job->errand;
    bool done = result == RESULT_APPLIED || (flight->type == WRITE_READ && result == RESULT_GONE) ||
                (flight->type == WRITE_DRY_RUN && result == RESULT_CONFLICT);
    gate->busy = false;
    if (done)
        gate_reset(gate);
    else
        gate_fail(gate, outcome);

    if (flight->type == WRITE_CREATE_ORDER) {
        /* Something else may be deleting them as fast as they are made. */
        if (done && ++job->orders_made > job->orders_wanted)
            gate->pause_ms = REPLACEMENT_PAUSE_MS;
        return;
    }
    if (flight->type == WRITE_DRY_RUN) {
        check_answered(job, flight->kind, flight->generation, done, outcome);
    } else if (flight->type == WRITE_COUNT_PODS) {
        job->counted_attempt = done ? attempt : 0;
    } else if (flight->type == WRITE_READ) {
        job->read_attempt = done ? attempt : 0;
    } else if (gate->refused) {
        check_refused(job, flight->generation, outcome);
    } else if (result != RESULT_RETRY) {
        job->untried_attempt = 0;
    }
    if (outcome->object && flight->type != WRITE_DRY_RUN)
        member_note_jobset(job, (const struct child *)outcome->object);
}

static void note_success(struct entry *entry, const struct flight *flight, const struct outcome *outcome)
{
    if (flight->status && outcome->object && !has_status(outcome->object, flight->status)) {
        gate_fail(&entry->gate,
                  &(struct outcome){.result = RESULT_REFUSED, .message = "the status was not stored whole"});
        return;
    }
    gate_reset(&entry->gate);
    entry->doomed |= flight->type == WRITE_DELETE;
    if (flight->kind == KIND_POD) {
        ((struct worker *)entry)->forced |= flight->force;
        ((struct worker *)entry)->read |= flight->type == WRITE_READ;
        ((struct worker *)entry)->adopted |= flight->type == WRITE_KEEP_POD;
    } else if (flight->type == WRITE_READ && flight->kind == KIND_BATCH_JOB) {
        unstick_read((struct batch_job *)entry, outcome->object);
    } else if (flight->type == WRITE_READ) {
        ((struct host *)entry)->read_for = flight->token;
    } else if (flight->type == WRITE_STATUS && flight->kind != KIND_JOB && flight->kind != KIND_SLICE) {
        entry->gate.pause_ms = SUMMARY_INTERVAL_MS;
    }
}

static void land(struct entry *entry, const struct flight *flight, const struct outcome *outcome)
{
    enum result result = outcome->result;
    bool outdated = result == RESULT_CONFLICT || result == RESULT_GONE;
    entry->gate.busy = false;
    /* Without the right to read an object, its watch has to do. */
    if (result == RESULT_APPLIED || (outdated && flight->type == WRITE_DELETE) ||
        (result == RESULT_REFUSED && flight->type == WRITE_READ)) {
        note_success(entry, flight, outcome);
    } else if (!outdated) {
        gate_fail(&entry->gate, outcome);
    } else if (str_eq(entry->object->version, flight->version)) {
        entry->gate.behind = true;
        entry->gate.pause_ms = LONGEST_RETRY_MS;
    }

    bool not_applied = result == RESULT_RETRY || result == RESULT_REFUSED || result == RESULT_INVALID;
    if (flight->kind == KIND_JOB && flight->type == WRITE_STATUS && not_applied)
        record_not_applied((struct job *)entry);
    if (flight->kind == KIND_JOB && entry->gate.refused)
        record_drop_draft((struct job *)entry);
}

static void land_slice_creation(struct core *core, struct slice *slice, const struct outcome *outcome)
{
    slice->creation.busy = false;
    fleet_show_anew(core, slice);
    if (outcome->result == RESULT_APPLIED)
        gate_reset(&slice->creation);
    else
        gate_fail(&slice->creation, outcome);
}

static void wake_owner(struct core *core, struct entry *entry)
{
    const struct object *object = entry->object;
    if (object->kind == KIND_JOB)
        wake_with_news(core, (struct job *)entry);
    else if (object->kind == KIND_NODE && ((struct host *)entry)->slice)
        fleet_spoil_survey(core, ((struct host *)entry)->slice);
    else if (object->kind == KIND_SLICE)
        fleet_published_changed(core, object->name, entry, false);
    else if (entry->member.job)
        wake_with_news(core, entry->member.job);
}

static struct flight *take_flight(struct outbox *outbox, uint64_t id)
{
    VEC_EACH(struct flight, flight, &outbox->flights) {
        if (flight->id == id) {
            vec_remove(&outbox->flights, flight);
            outbox->bulk_flights -= flight->urgency >= URGENCY_LABELS;
            outbox->recovery_flights -= flight->urgency == URGENCY_RECOVERY;
            return flight;
        }
    }
    abort(); /* each write has exactly one outcome */
}

void core_write_done(struct core *core, uint64_t id, const struct outcome *outcome)
{
    struct flight *flight = take_flight(&core->outbox, id);
    outbox_clear(core);
    struct entry *entry = flight->uid ? model_entry(core, flight->entry_kind, flight->key) : NULL;
    struct slice *slice = flight->type == WRITE_CREATE_SLICE ? map_get(&core->slices, flight->key) : NULL;
    if (entry && !str_eq(entry->object->uid, flight->uid))
        entry = NULL;

    if (slice)
        land_slice_creation(core, slice, outcome);
    else if (entry && flight->errand)
        land_errand((struct job *)entry, flight, outcome);
    else if (entry)
        land(entry, flight, outcome);
    if (entry)
        wake_owner(core, entry);
    if (outcome->object)
        model_take_reply(core, outcome->object);
    arena_free(flight->arena);
}

void outbox_clear(struct core *core)
{
    for (size_t urgency = 0; urgency < URGENCY_COUNT; urgency++)
        core->outbox.lines[urgency].len = core->outbox.next[urgency] = 0;
}

static void free_notices(struct vec *notices)
{
    VEC_EACH(struct notice, notice, notices)
        arena_free(notice->arena);
    vec_fini(notices);
}

void outbox_fini(struct core *core)
{
    struct outbox *outbox = &core->outbox;
    for (size_t urgency = 0; urgency < URGENCY_COUNT; urgency++)
        vec_fini(&outbox->lines[urgency]);
    VEC_EACH(struct flight, flight, &outbox->flights)
        arena_free(flight->arena);
    vec_fini(&outbox->flights);
    free_notices(&outbox->events);
    free_notices(&outbox->bills);
}
