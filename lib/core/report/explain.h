/* Turns each job's obstacle into its Admitted condition, with numbers and blockers. */
#pragma once

#include "core/report/reporter.h"

/* After the pass, and then for each job. */
void explain_begin(struct reporter *reporter, bool has_deferred);
void explain_job(struct reporter *reporter, struct job *job);

/* Slices and quota that are changing hands would be counted on both sides, so their readers wait a moment. */
bool explain_is_silent(const struct reporter *reporter);

/* As the Admitted condition has it. */
const char *explain_reason(enum wait wait);
