/* Asks for each slice with a ProvisioningRequest and its PodTemplate. */
#pragma once

#include "core/fleet/unit.h"

/* The entry of a ProvisioningRequest. */
struct request_entry {
    struct entry entry;
    bool has_delivered; /* its hosts have been seen, though they may have gone since */
};

/* The name of the request that brought the unit, if it is the job's and no older than that serial. */
const char *provisioning_request_for(const struct owned_objects *owned, const struct unit *unit,
                                     int64_t first_serial);
