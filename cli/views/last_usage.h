/* The usage record of a job that stops while no controller is there to log one. */
#pragma once

#include "core/types/objects.h"
#include "util/json.h"

/* What the job has used since its last record, as a line of the controller's log. */
cJSON *last_usage_record(const struct tpu_job *job, const char *detail, int64_t now_ms) NEVER_NULL;
