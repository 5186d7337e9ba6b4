/* Derives who has which slices and quota from the jobs' records. A holder that sleeps has a record that
 * stands still, so its stake is settled: it is summed once, and taken out again as it was when the job is
 * woken. */
#pragma once

#include "core/model.h"

/* Starts from the settled stakes each time, and so also drops tentative charges. */
void claims_bind(struct core *core);

/* The same, if a job's stake has changed since the last time in this step. */
void claims_update(struct core *core);
void claims_forget(struct core *core, struct job *job);

/* Before the trees go. */
void claims_dissolve(struct core *core);
