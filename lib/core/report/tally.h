/* Counts what stands in a job's way, in words. No text names a job of another namespace than the reader's. */
#pragma once

#include "core/scheduler/scheduler.h"

/* "1 free, 2 held by ml/a, 1 unhealthy (pool7-2 NotReady)" */
const char *tally_slices(struct scheduler *scheduler, const struct job *reader, const char *flavor);

/* "; queue b borrows 8", or "". */
const char *tally_borrowers(struct ledger *ledger, const struct account *account);

/* " (32 held by ml/a)", or "". */
const char *tally_quota_users(struct workloads *workloads, const struct job *reader,
                              const struct account *account);

/* "the cluster has v5e 4x4, v6e 2x4" */
const char *tally_shapes(struct fleet *fleet);

/* Like tally_slices(), which leaves them out, for slices of several cubes: the cubes of the block that comes
 * nearest to having enough. NULL if the flavor has none. */
const char *tally_best_block(struct scheduler *scheduler, const struct job *reader, const char *flavor);
