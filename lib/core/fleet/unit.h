/* A unit is a set of hosts that are given out together: a node pool, which may be a cube, one host of a
 * one-host shape, or a sub-slice of a pool. A job's slices are made of units: see slice.h. */
#pragma once

#include "core/cache/cache.h"
#include "core/types/shape.h"

/* What GKE says of a cube or a sub-slice, from best to worst. */
enum partition_state { PARTITION_HEALTHY, PARTITION_DEGRADED, PARTITION_UNKNOWN, PARTITION_UNHEALTHY };

/* The last read of a node's Lease. */
struct lease_reading {
    struct backoff backoff;         /* never pauses */
    int64_t read_ms, first_read_ms; /* when it was sent, and the first that showed the same renewal */
    int64_t renewed_ms;             /* by the host's clock; 0 if it could not be read */
    bool is_stale;                  /* it is why the unit is under suspicion */
};

/* The entry of a node. */
struct host {
    struct entry entry;
    const struct node *node;
    struct unit *unit; /* NULL if the node selector leaves it out */
    uint64_t identity; /* a digest of its name, UID and boot ID */
    uint64_t traits;   /* of what templates can select */
    uint64_t digest;   /* of all that matters */
    struct host_labels {
        uint64_t shared; /* a digest of those that all hosts of a unit must agree on */
        uint64_t room;   /* a digest of its resources and taints */
        int64_t maintenance_ms;
        bool under_maintenance, provision_only;
        enum partition_state partition_state; /* of its cube */
    } labels;
    int64_t not_ready_ms;
    bool seen_ready;
    bool may_lose_claim;         /* a patch to that effect was sent under its present version */
    uint64_t read_for;           /* the last verification that read it past the watch */
    int64_t read_ms;             /* when the last such read was sent */
    struct lease_reading *lease; /* NULL until it is first wanted: see health_lease() */
};

/* What a unit's hosts say, kept until one of them or of their pods changes. */
struct unit_summary {
    struct arena *arena;
    uint64_t serial; /* differs each time that it is made */
    struct shape shape;
    const char *accelerator_label, *pool, *zone, *digest, *flavor;
    const char *subslice_label; /* of a sub-slice: the id label that defines it */
    bool needs_forming;         /* it is a cube or part of one, and runs nothing outside a Slice */
    bool is_degraded;
    bool is_uniform;                    /* its hosts have the same shared labels, taints and room */
    const char *partition, *block;      /* GKE's ids */
    uint64_t block_id;                  /* the same for units that one slice can be made of */
    const char *gke_slice;              /* that all its hosts are labelled with */
    const char *foreign_slice;          /* someone else's Slice that it is in */
    const struct object *deleted_slice; /* of its Slices, the one that has been going longest */
    const char *booking;                /* of the ProvisioningRequest that brought it */
    int64_t born_ms, ready_ms;          /* when its last host came, and when one last changed its readiness */
    enum capacity capacity;
    struct entry *custom_flavor; /* NULL for a built-in one */
    int64_t ready_hosts, ends_ms;
    const char *ends_how; /* by its next maintenance, a planned hold or expiry */
    bool ends_by_hold;
    enum stop_policy hold; /* that is in force */
    const char *hold_text;
    const char *flaw; /* why nothing may be admitted onto it */
    struct fault {
        enum cause cause;
        const char *host, *what;
    } fault;                   /* why an attempt on it must end */
    const struct host *silent; /* the host that has been NotReady longest */
    bool has_no_execute;
    bool labelled;                  /* every host says `free`, or `claimed` from a direct hand-over */
    const struct entry *sole_owner; /* if all occupants are one job's */
    struct vec occupants;           /* of struct worker: TPU pods that have not stopped */
};

enum { LOSSES_FOR_QUARANTINE = 3 };

/* It may have no hosts, while a job, an administrator's hold or its past faults still refer to it. */
struct unit {
    /* What higher layers keep of it. */
    struct unit_use *use;       /* ledger/ledger.h */
    struct unit_labels *labels; /* workload/node_labels.h */
    struct unit_report *report; /* report/slice_status.h */

    struct vec overlapping; /* the units that it shares hosts with, itself first */
    struct unit *parent;    /* itself, unless it is a sub-slice */
    char *name;
    uint64_t serial;
    struct vec hosts; /* by name */
    struct unit_summary summary;

    /* The rest is kept only for a parent. */
    struct vec subslices;
    struct vec partitions, gke_slices; /* of a cube: see cubes.h */
    uint64_t traits_revision; /* the fleet's, when it last changed in a way that templates can select */
    struct unit *prev, *next; /* in that order */
    struct entry *published;  /* its TpuSlice */
    struct backoff creation;  /* of that */
    char *changed_host;       /* the first host to come or go under the current claim */
    const char *changed_how;

    bool is_outdated;       /* its summary must be made anew */
    bool may_differ;        /* and may then say something else */
    bool has_changed;       /* which its holders have yet to be told */
    bool is_active;         /* steps look only at those */
    struct requeue requeue; /* of its labels and its TpuSlice */

    int64_t suspected_until_ms; /* a host of it has stopped renewing its Lease */
    bool is_restored;           /* its past faults have been read back from the TpuSlice */
    int64_t quarantined_until_ms, losses_ms[LOSSES_FOR_QUARANTINE]; /* newest first */
    char *quarantine_reason, *accuser;
};

static inline bool unit_is_subslice(const struct unit *unit)
{
    return unit != unit->parent;
}

/* By name. */
vec_order_fn unit_order;
