/* The logs that the controller has kept of a job's failed attempts. */
#pragma once

#include "cluster/subject.h"

/* The TpuJobLog of that attempt, or with 0 of the last that has one. Otherwise NULL, and `*problem` says why.
 */
const cJSON *kept_log_find(const struct subject *subject, int64_t attempt, const char **problem);
