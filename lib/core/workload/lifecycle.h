/* Moves a job through its stages, up to where admission takes over. */
#pragma once

#include "core/workload/job.h"

void lifecycle_advance(struct workloads *workloads, struct job *job);

/* Holds other writes back while the job recovers. */
void lifecycle_hold_back_others(struct outbox *outbox, const struct job *job);
