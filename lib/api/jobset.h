/* The JobSet of an attempt, and samples of what will be made from it. Private to lib/api. */
#pragma once

#include "api/worker.h"

/* The caller deletes these results. */
cJSON *jobset_render(const struct rendering *rendering) NEVER_NULL;

/* For dry runs: the first Job as JobSet would make it, and its first pod as the Job controller would. */
cJSON *jobset_sample_job(const struct rendering *rendering) NEVER_NULL;
cJSON *jobset_sample_pod(const struct rendering *rendering) NEVER_NULL;

/* Where the job has each pod template of the JobSet, or the one of the sample Job or pod. */
text_list jobset_template_paths(struct arena *arena, const struct launch *launch, enum kind kind);
