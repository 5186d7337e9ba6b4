/* Turns each job's obstacle into its Admitted condition, with numbers and blockers. */
#pragma once

#include "core/model.h"

/* After the pass, and then for each job. */
void explain_begin(struct core *core);
void explain_job(struct core *core, struct job *job);

/* Slices and quota that are changing hands would be counted on both sides, so their readers wait a moment. */
bool explain_is_silent(const struct core *core);
