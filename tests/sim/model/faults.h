/* What goes wrong with hosts and pods. Every fault of a slice runs its course and is then mended. */
#pragma once

#include "workload.h"

enum fault {
    FAULT_SPOT_PREEMPTION,
    FAULT_SUDDEN_DELETION,
    FAULT_DEATH_AND_REPAIR,
    FAULT_DEATH_AND_REBOOT,
    FAULT_QUICK_REBOOT,
    FAULT_PARTITION,
    FAULT_LOST_HEARTBEATS,
    FAULT_LOST_CHIP,
    FAULT_DRAIN,
    FAULT_NO_EXECUTE,
    FAULT_MAINTENANCE,
    FAULT_EXPIRY,
    FAULT_HOLD_AND_DRAIN,
    /* These must not end an attempt that runs. */
    FAULT_HOLD,
    FAULT_CORDON,
    FAULT_FOREIGN_POD,
    FAULT_FOREIGN_LABEL,
    FAULT_RENEWAL,
    /* These are for cubes, and only the first may end an attempt. */
    FAULT_BROKEN_LINK,
    FAULT_DEGRADED,
    FAULT_FOREIGN_SLICE,
    FAULT_COUNT
};

/* Does nothing while another fault of the slice is under way. */
void fault_strike(struct world *world, struct slice *slice, enum fault fault);

/* The host dies, and that much later its whole pool has been made anew. */
void fault_strike_for(struct world *world, struct host *host, int64_t repair_s);

/* Its programs run on, but no kubelet of it reaches the server for that long. */
void fault_cut_off_for(struct world *world, struct slice *slice, int64_t silence_s);

/* A Spot preemption, after which the pool is gone for that long. */
void fault_preempt_for(struct world *world, struct slice *slice, int64_t absence_s);

/* The host of the present companions dies or is cut off, which the controller can learn only from their pods.
 * Later companions get another. */
void fault_strike_cpu_host(struct world *world);

/* Someone deletes the pod: through the eviction API if there is a `disruption`. */
void fault_delete_pod(struct world *world, struct worker *worker, const char *disruption);
