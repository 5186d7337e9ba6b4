/* The JobSet of an attempt, and samples of what will be made from it. Private to lib/api. */
#pragma once

#include "api/worker.h"

/* The caller deletes these results. */
cJSON *jobset_render(const struct rendering *rendering) NEVER_NULL;

/* For dry runs: the first Job as JobSet would make it, and its first pod as the Job controller would. */
cJSON *jobset_sample_job(const struct rendering *rendering) NEVER_NULL;
cJSON *jobset_sample_pod(const struct rendering *rendering) NEVER_NULL;
