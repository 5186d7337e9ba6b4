/* Which jobs stand in the pending queues. */
#pragma once

#include "core/scheduler/scheduler.h"

/* Begins a visit. */
void pending_begin(struct job *job);

/* What keeps the job out of its pending queue, whatever there is to give. */
enum wait pending_obstacle(struct step *step, const struct job *job);

/* Gives the job the entry that it should have, or else its obstacle. pending_sort() must follow these two. */
void pending_update(struct scheduler *scheduler, struct job *job);
void pending_remove(struct scheduler *scheduler, struct job *job);
void pending_sort(struct scheduler *scheduler);

/* Whether it has what no entry tells of: a reservation, or pods on some unit. It then always gets a plan. */
bool pending_is_special(const struct job *job);

/* It is to be told why it waits, and it has been. */
void pending_request_status(struct job *job);
void pending_status_done(struct scheduler *scheduler, struct job *job);

/* From 1, in its queue. */
int64_t pending_position(const struct job *job);

/* Takes every entry out, before the quota nodes are built anew. */
void pending_dissolve(struct scheduler *scheduler);
