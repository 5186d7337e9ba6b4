/* The writes that a step wants, by urgency, and those in flight. It does not know what any of them means. */
#pragma once

#include "core/cache/cache.h"

struct pending_write {
    struct write write;
    struct entry *
        entry; /* the target, or the job of a side request; NULL for a TpuSlice or Slice that is to be made */
    struct backoff *backoff;
    uint64_t token; /* the sender's own, which comes back with the outcome */
};

/* Holds names, not pointers: the target may be gone when the outcome comes. */
struct in_flight {
    struct arena *arena;
    uint64_t id, token;
    enum write_type type;
    enum kind kind;
    enum urgency urgency;
    int64_t sent_ms;
    const void *status;
    bool force;
    bool is_side_request;

    /* Of the entry, when the write was sent. */
    enum kind entry_kind;
    const char *key, *uid, *version;
    int64_t generation;
};

struct outbox {
    struct step *step;
    struct vec pending[URGENCY_COUNT];
    size_t next[URGENCY_COUNT];
    struct vec in_flight, events, usage_records;
    size_t bulk_in_flight, recovery_in_flight;
    bool yields;             /* to a recovery, in this step */
    int64_t busy_until_ms;   /* a recovery that begins before then pauses all other writes */
    int64_t paused_until_ms; /* no other write leaves until then; 0 unless the last step yielded too */
    size_t burst;            /* how many writes of starts and restarts have left in close succession */
    int64_t burst_until_ms;  /* it is over unless another is under way by then */
    bool has_urgent_outcome; /* since the last step */
    bool is_slowed;          /* in this step */
    bool holds_details;      /* in this step */
    int64_t details_held_ms; /* since when every step has, or 0 */
    uint64_t last_id;
};

/* A write with the entry as its target. */
struct write write_to(const struct entry *entry, enum write_type type);

/* How many more writes of that urgency may be in flight, and whether this step has as many already. */
size_t outbox_free_slots(const struct outbox *outbox, enum urgency urgency);
bool outbox_is_full(const struct outbox *outbox, enum urgency urgency);

/* Whether any of these urgencies, one bit each, has a free slot. */
bool outbox_has_slot_for(const struct outbox *outbox, unsigned urgencies);

/* Requeues what is being visited for when a slot is free: in any case, or only if none is free now. */
void outbox_requeue(struct outbox *outbox, enum urgency urgency);
bool outbox_postpones(struct outbox *outbox, enum urgency urgency);

/* Whether a write is worth preparing. What is being visited is requeued either way. */
bool outbox_takes(struct outbox *outbox, enum urgency urgency, struct backoff *backoff);

/* Keeps all but a few other writes back for the rest of the step; after a burst of them, at first all. */
void outbox_yield_to_recovery(struct outbox *outbox);

/* For the rest of the step, only a recovery may have many writes in flight: the others would gain nothing. */
void outbox_slow_down(struct outbox *outbox);

/* See core_is_urgent(). */
bool outbox_is_urgent(const struct outbox *outbox);

/* Keeps Events and other details back for the rest of the step, unless they have waited a second already. */
void outbox_hold_details(struct outbox *outbox);

/* These add nothing while the back-off forbids it, or the outbox is full. */
void outbox_add(struct outbox *outbox, enum urgency urgency, struct entry *entry, struct write write);
void outbox_add_pending(struct outbox *outbox, enum urgency urgency, struct pending_write pending);

/* Writes `status` if the entry's differs, and says whether it does. */
bool outbox_add_status(struct outbox *outbox, struct entry *entry, const void *status);

/* These copy their arguments, outlast the step and are sent once, on a best-effort basis. */
void outbox_add_event(struct outbox *outbox, const struct object *about, struct event event);
void outbox_add_usage(struct outbox *outbox, const struct object *job, struct usage usage);

/* Each puts its next write in flight, or returns false. `*entry` may be set to NULL. */
bool outbox_send_usage(struct outbox *outbox, struct write *out);
bool outbox_send(struct outbox *outbox, struct write *out, struct entry **entry);

/* Takes a write out of flight. The caller frees its arena. */
struct in_flight *outbox_finish(struct outbox *outbox, uint64_t id) NEVER_NULL;

/* Forgets what the last step wanted, since its pointers may no longer hold. */
void outbox_clear(struct outbox *outbox);
void outbox_begin_step(struct outbox *outbox);
void outbox_fini(struct outbox *outbox);
