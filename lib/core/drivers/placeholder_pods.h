/* Asks for slices with pods that cannot be scheduled, to which the autoscaler answers with new nodes. The
 * driver for ProvisioningRequests uses them too, to keep what has come until the set is complete. */
#pragma once

#include "core/drivers/capacity_driver.h"

/* Creates the next missing placeholder of one slice. `consumes` is a ProvisioningRequest's name, or NULL.
 * Returns whether none is missing. */
bool placeholders_create(struct drivers *drivers, const struct capacity_call *call, const char *stem,
                         const char *consumes);

/* Whether a placeholder waits with a list of pools to avoid that no longer holds. Affinity cannot be edited.
 */
bool placeholder_is_outdated(struct fleet *fleet, const struct driver_job *job, struct capacity_state *state,
                             const struct pod *placeholder);

/* Whether a placeholder may still take up a host's chips. */
bool placeholders_remain(const struct owned_objects *owned);
