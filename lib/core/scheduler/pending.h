/* Which jobs stand in the pending queues. */
#pragma once

#include "core/scheduler/scheduler.h"

/* Begins a visit. */
void pending_begin(struct job *job);

/* What keeps the job out of its pending queue, whatever there is to give. */
enum wait pending_obstacle(struct step *step, const struct job *job);

/* Gives the job the entry that it should have, or else its obstacle. Both return whether the pending queues
 * have changed, and pending_sort() must follow. */
bool pending_update(struct scheduler *scheduler, struct job *job);
bool pending_remove(struct scheduler *scheduler, struct job *job);
void pending_sort(struct scheduler *scheduler);

/* Whether it has what no entry tells of: a reservation, or pods on some unit. It then always gets a plan. */
bool pending_is_special(const struct job *job);

/* It is to be tried and then told why it waits; it is only to be told; and it has been. */
void pending_request_try(struct job *job);
void pending_request_status(struct job *job);
void pending_status_done(struct scheduler *scheduler, struct job *job);

/* From 1, among the jobs of its queue that can run and compete for the same slices; 0 if it cannot run. Under
 * StrictFIFO every job counts. */
int64_t pending_position(struct step *step, const struct job *job);

/* Why the job at that place, from 0, probably waits; WAIT_NONE if that is the same as when it was last asked.
 */
enum wait pending_new_likely_wait(struct scheduler *scheduler, struct quota_node *queue, size_t position);

/* Ends a step. At a bounded rate, and behind more urgent writes, it gives the first job whose dry run was
 * postponed its turn. */
void pending_check_next(struct scheduler *scheduler);
