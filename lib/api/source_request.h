/* The writes that concern a user's own workload. Private to lib/api. */
#pragma once

#include "api/request.h"

struct source_request {
    const char *method, *path, *content_type;
    cJSON *body;
};

struct source_request source_request(struct arena *arena, const struct write *write, int64_t now_ms);

/* One pod of a gang as its controller would make it, for a dry run. */
cJSON *source_sample_pod(struct arena *arena, const struct launch *launch) NEVER_NULL;
