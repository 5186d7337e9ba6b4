/* Where a job's time went and what it cost. Figures move only when the record is written anyway. */
#pragma once

#include "core/model.h"

void account_open(struct record *record);

/* Counts the time since the last call, and sets the meter for the state that the record is in now. */
void account_advance(struct core *core, struct job *job);

/* Bills the attempt that is closing, and counts its unsaved work as rolled back. */
void account_close_attempt(struct core *core, struct job *job);

/* The totals that usage records have covered. */
struct flavor_use account_billed(const struct record *record);
