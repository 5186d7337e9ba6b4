/* The autoscaler, for pools that start without nodes, and the scheduler's part in binding placeholders. */
#pragma once

#include "request.h"

/* The truth behind a PodTemplate, ProvisioningRequest or placeholder. */
struct scale_up {
    const struct job *job;
    const struct capacity_request *capacity;
};

/* Takes the nodes of every scalable pool away, and starts to watch for orders. */
void autoscaler_start(struct world *world);

enum result autoscaler_take_request(struct world *world, struct request *request, const struct job *job);

/* Whether the slice is of the shape and in the zone that the job asks for. */
bool autoscaler_could_serve(const struct slice *slice, const struct job *job, const char *zone);

/* Gives every pool its nodes for good, and takes provisioning out of the flavors. */
void autoscaler_retire(struct world *world);
