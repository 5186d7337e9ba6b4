/* Where a job's time went and what it cost. Figures move only when the record is written. */
#pragma once

#include "core/workload/job.h"

void accounting_open(struct record *record);

/* Drops the periods that the usage history has. Returns whether the record must be written even if nothing
 * else has changed: for a new price, or to end a period. */
bool accounting_review(struct workloads *workloads, struct job *job);

/* Whether the job may go, as far as the usage history is concerned. */
bool accounting_is_stored(const struct workloads *workloads, const struct job *job);

/* Counts the time since the last call, and sets the meter for the state that the record is in now. */
void accounting_advance(struct workloads *workloads, struct job *job);

/* Ends the usage record of the attempt that is closing, and counts its unsaved work as rolled back. */
void accounting_close_attempt(struct step *step, struct job *job);
