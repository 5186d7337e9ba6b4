/* Where a job's time went and what it cost. Figures move only when the record is written anyway. */
#pragma once

#include "core/workload/job.h"

void accounting_open(struct record *record);

/* Counts the time since the last call, and sets the meter for the state that the record is in now. */
void accounting_advance(struct workloads *workloads, struct job *job);

/* Ends the usage record of the attempt that is closing, and counts its unsaved work as rolled back. */
void accounting_close_attempt(struct step *step, struct job *job);
