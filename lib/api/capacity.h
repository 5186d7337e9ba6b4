/* The objects that ask the autoscaler for one slice. Private to lib/api. */
#pragma once

#include "api/request.h"

/* A PodTemplate, ProvisioningRequest or placeholder pod, by the write's kind. The caller deletes the result.
 */
cJSON *capacity_render(struct arena *arena, const struct api_settings *settings,
                       const struct write *write) NEVER_NULL;
