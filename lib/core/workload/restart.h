/* What follows an attempt: the budget, back-off, and which slices are kept for the next one. */
#pragma once

#include "core/workload/job.h"

/* Whether the job may start another attempt on this slice, once any other holder has left. */
bool restart_can_keep(struct fleet *fleet, const struct job *job, const struct unit *unit);

/* Whether the job fails for good if this ending stands. */
bool restart_is_last(const struct tpu_job *spec, const struct record *record);

/* Closes an attempt whose pods have stopped, and decides what becomes of the job. */
void restart_judge(struct workloads *workloads, struct job *job);

/* For a job between attempts: lets go of what it may not keep. */
void restart_review_holdings(struct fleet *fleet, struct job *job);

/* For a running job: once it has run well, the slice on which it crashed before is under suspicion. */
void restart_review_suspect(struct fleet *fleet, struct job *job);

/* Whether the queue, which may be missing, stops the jobs that it has admitted. */
bool restart_queue_drains(const struct job *job);
