/* Arranges the units that a job is given into its slices. */
#pragma once

#include "core/workload/job.h"

/* Makes `units` what the job holds. Each slice keeps the index that it had before, and cubes that are in a
 * Slice of the right shape stay together. */
void assign_units(struct ledger *ledger, struct job *job, const char *flavor, const struct vec *units);
