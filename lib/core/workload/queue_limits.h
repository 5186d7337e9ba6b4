/* A queue's limits on run time and on waiting jobs. Servers are exempt from both. */
#pragma once

#include "core/workload/job.h"

/* Gives the request its limit on admitted time. Returns why the queue will not take the job, or NULL. */
const char *queue_limits_apply(struct step *step, struct job *job);

/* Why a job that has just been told to wait may not, or NULL. */
const char *queue_limits_refusal(struct workloads *workloads, struct job *job);

/* "spec.maxRunSeconds (1h)", or where else its limit comes from. */
const char *queue_limits_describe(struct step *step, const struct job *job);
