/* Planned moves: a job leaves a slice that is being drained, or whose maintenance or expiry is near. */
#pragma once

#include "core/workload/job.h"

/* Why the attempt should end now, or NULL. A server that runs waits for its replacement and for its
 * PodDisruptionBudgets for as long as the slice lasts, and its condition says so. */
const char *move_reason(struct workloads *workloads, struct job *job);

/* Says in a condition when it will next have to. */
void move_announce(struct fleet *fleet, struct job *job);
