/* What all drivers have in common. A workload driver runs a job's pods (workload_driver.h), and a capacity
 * driver gets slices that do not exist yet (capacity_driver.h). Neither knows of queues. */
#pragma once

#include "core/fleet/fleet.h"
#include "core/types/request.h"

struct drivers {
    struct step *step;
    const struct cache *cache;
    struct outbox *outbox;
    struct fleet *fleet;
    bool needs_replica_sets; /* some Deployment's pod has had to move */
};

/* One job, as a driver sees it. */
struct driver_job {
    const struct job *identity; /* as the ledger names it */
    const struct tpu_job *spec;
    const struct owned_objects *owned;
    const struct request *request;
    const struct record *record; /* as decided so far */
    struct entry *source;        /* of a gang, unless it has gone */
};
