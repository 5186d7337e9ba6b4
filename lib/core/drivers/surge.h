/* Has a Deployment start a pod's replacement while that pod still serves. Private to this folder. */
#pragma once

#include "core/drivers/drivers.h"

/* The `awaits_replacement` of a gang of one pod. */
bool surge_awaits_replacement(struct drivers *drivers, const struct driver_job *job);
