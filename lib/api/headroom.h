/* Whether a namespace's ResourceQuotas have room for all of a job's pods, which the dry run of one cannot
 * tell. */
#pragma once

#include "core/core.h"
#include "util/json.h"

/* Each in thousandths. */
struct headroom {
    double pods, chips, cpu, memory;
};

struct headroom headroom_needed(const struct launch *launch);

/* What a list of ResourceQuotas lacks, or NULL. Those with scopes are left to the pods' own admission. */
const char *headroom_shortage(struct arena *arena, const struct headroom *needed, const cJSON *quotas);
