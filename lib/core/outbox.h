/* The writes that a step wants, those in flight, and what their outcomes mean for the next ones. */
#pragma once

#include "core/model.h"

/* Whether a write may go through it now. */
bool gate_is_open(struct core *core, struct gate *gate);

/* Forgets failures and pauses, but not a write in flight. */
void gate_reset(struct gate *gate);

/* A write with the entry as its target. */
struct write write_to(const struct entry *entry, enum write_type type);

/* How many more writes of that urgency may be in flight, and whether this step has as many already. */
size_t outbox_room(const struct core *core, enum urgency urgency);
bool outbox_is_full(const struct core *core, enum urgency urgency);

/* Has what is being visited looked at again when there is room: in any case, or if there is none now. */
void outbox_wish(struct core *core, enum urgency urgency);
bool outbox_postpones(struct core *core, enum urgency urgency);
bool outbox_has_room_for(const struct core *core, unsigned wishes);

/* Notes the wish for a write, and says whether it is worth preparing. */
bool outbox_takes(struct core *core, enum urgency urgency, struct gate *gate);

/* Both do nothing while the gate is shut. An errand is a write for `job` that has no entry as its target. */
void outbox_add(struct core *core, enum urgency urgency, struct entry *entry, struct write write);
void outbox_add_errand(struct core *core, enum urgency urgency, struct job *job, struct write write);

/* Reads the host past the watch, and on success sets its `read_for`. */
void outbox_add_read(struct core *core, struct host *host, uint64_t verification);
void outbox_add_slice_creation(struct core *core, struct slice *slice);

/* Writes `status` if the entry's differs, and says whether it does. */
bool outbox_add_status(struct core *core, struct entry *entry, const void *status);

/* These copy their arguments, outlast the step and are sent once, on a best-effort basis. */
void outbox_notify(struct core *core, const struct object *about, struct event event);
void outbox_bill(struct core *core, const struct object *job, struct usage usage);

/* Forgets what the last step wanted, since its pointers may no longer hold. */
void outbox_clear(struct core *core);
void outbox_fini(struct core *core);
