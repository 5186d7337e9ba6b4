/* Whose the units are that a provider has just brought, when several jobs may be asking or waiting. */
#pragma once

#include "core/scheduler/scheduler.h"

void new_units_begin_step(struct scheduler *scheduler);

/* Once a step, for each job with a claim: reviews what it has asked for, and lists it if it still asks. */
void new_units_review(struct scheduler *scheduler, struct job *job);

/* Whether the unit came for another job, or the provider has yet to confirm that it came for this one. */
bool new_units_withhold(struct scheduler *scheduler, const struct job *job, const struct unit *unit);

/* Whether the provider has confirmed as many slices as the job would take of those that came for it. */
bool new_units_are_confirmed(struct step *step, const struct job *job, const struct vec *units);
