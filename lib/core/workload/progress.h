/* Workers' reports: taken by any replica, coalesced, and merged into the record. */
#pragma once

#include "core/types/report.h"
#include "core/workload/job.h"

enum report_verdict progress_take_report(struct workloads *workloads, const struct report *report,
                                         int64_t now_ms);

/* Whether the stored record lacks something that was heard, and whether a worker waits for that. */
bool progress_is_pending(const struct job *job);
bool progress_is_awaited(const struct job *job);

/* Merges what was heard into the working record if it is time to write it. Returns whether it did. */
bool progress_flush(struct step *step, struct job *job);

/* The same, whether or not it is time. */
void progress_merge(struct job *job);

/* Forgets what the stored record has caught up with. */
void progress_stored(struct job *job);

/* Why the running attempt counts as stalled, or NULL. */
const char *progress_stall(struct workloads *workloads, struct job *job);

void progress_fini(struct job *job);
