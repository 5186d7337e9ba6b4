#pragma once

#include "core/scheduler/scheduler.h"

/* For a job that waits behind running ones of a lower priority: the setting that keeps it from preempting
 * them, as the end of a message. Otherwise "". */
const char *policy_explain(struct workloads *workloads, const struct job *job) NEVER_NULL;
