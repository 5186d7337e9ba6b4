/* GKE's Slice objects. */
#pragma once

#include "core/types/write.h"
#include "util/json.h"

/* The body of a creation, or the merge patch of a claim. The caller deletes it. */
cJSON *gke_slice_render(const struct write *write) NEVER_NULL;
