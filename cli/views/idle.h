/* Which chips do no work, and why. */
#pragma once

#include "cluster/store.h"

/* From the store's slices and jobs: for each reason that applies, its words, its chips and its slices. */
cJSON *idle_to_json(struct arena *arena, const struct store *store) NEVER_NULL;
