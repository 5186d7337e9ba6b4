/* What the core asks of the cluster, and what comes back. */
#pragma once

#include "core/types/objects.h"

/* Each request in flight takes a connection, which costs a handshake and about 80 KiB. Only a long burst of
 * urgent writes repays more of them than the usual number, which is about what is kept open. */
enum { USUAL_IN_FLIGHT = 16, MOST_IN_FLIGHT = 88 };

/* Writes leave in this order. */
enum urgency {
    URGENCY_RECOVERY, /* stopping an attempt, and starting the one that replaces it */
    URGENCY_START,
    URGENCY_PINS, /* behind the rest of a start, so that one job gets its JobSet while the next is pinned */
    URGENCY_LABELS,
    URGENCY_DETAIL,
    URGENCY_COUNT
};

/* All that is needed to render the JobSet of an attempt. */
struct launch {
    const struct tpu_job *job;
    const char *jobset_name;
    bool pinned; /* hosts carry JobSet's namespaced-job label */
    int64_t attempt, slices /* that it has been granted */, hosts /* of one slice */, chips /* of one host */;
    const char *claim, *accelerator_label, *topology;
    const char *parent_topology,
        *subslice_label; /* on a sub-slice: its parent's shape, and GKE's id label for its own */
    bool is_on_cubes;
    const char *consumes;           /* the ProvisioningRequest that the workers consume, or NULL */
    const struct companion *sample; /* whose Job or pod a dry run tries; NULL for the workers' */
    enum capacity capacity;
    const struct tpu_flavor *flavor; /* NULL for a built-in one */
    enum cause previous_cause;
    const char *resume_from;
    bool is_rolled_back;
    const struct source *source; /* of a gang */
};

/* All that is needed to ask for one slice. */
struct capacity_request {
    const struct launch *launch; /* with the flavor that provisions */
    int64_t serial;
    const char *request; /* the name of the ProvisioningRequest and its PodTemplate, or NULL */
    const char *zone;    /* NULL: any */
    text_list avoided;   /* the pools, or for a one-host shape the hosts, that placeholders must keep off */
    const char *avoids;  /* a digest of those */
    int64_t duration_ms; /* 0: the provider's default */
};

/* For the writes that concern a source, or its Jobs and pods. Each type reads the members that name it. */
struct source_write {
    const struct object *object; /* the target; for WRITE_GANG, the source */

    /* WRITE_GANG */
    const struct source *demand;   /* whose request applies */
    const struct source *settings; /* whose queue and options do */
    const char *group;
    const struct tpu_job *existing; /* or NULL */
    const char *digest;
    const char *refusal; /* why the server would not take it with those options, or NULL */

    /* WRITE_START */
    const struct launch *launch; /* NULL to resume a source without labelling it */
    const char *pool;            /* of a pod on a slice of several hosts */
    const char *gke_slice;       /* in its place, on cubes */
    bool leads;

    /* WRITE_END: the condition that has ended the gang. */
    bool succeeded;
    const char *reason, *message;

    bool is_unmanaged; /* WRITE_HAND_BACK: on the ground that the namespace is not managed */
};

struct event {
    bool warning;
    const char *reason, *message;
};

/* The usage record of one ended attempt, including the slices held while waiting for it. Slices that were
 * held in vain get one whose attempt has no cause. */
struct usage {
    const struct attempt *attempt;
    const char *queue, *flavor, *accelerator, *topology;
    int64_t chips, chip_ms, cost_micros /* or UNSET */;
};

/* "Under the version" means that the server refuses it with a conflict if the object has changed. */
enum write_type {
    WRITE_STATUS,           /* replace the status with `status`, under the version */
    WRITE_PROGRESS,         /* set status.progress from the record in `status`, under the version */
    WRITE_FINALIZER,        /* add or remove ours, under the version */
    WRITE_NODE_LABELS,      /* set all of `managed` on a node, under the version */
    WRITE_CREATE_JOBSET,    /* from `launch` */
    WRITE_REQUEST_CAPACITY, /* the PodTemplate, ProvisioningRequest or placeholder pod from `capacity_request`
                             */
    WRITE_GANG,             /* create a source's TpuSliceJob, or replace its spec under the version */
    WRITE_START,         /* label the target with the attempt, and resume or ungate it; under the version */
    WRITE_SUSPEND,       /* a source, as held by us; under the version */
    WRITE_END,           /* give a source its final condition, under the version */
    WRITE_RESET_INDEXES, /* make a Job forget which of its pods have succeeded, under the version */
    WRITE_UNTRACK,       /* keep a pod's Job from counting how it ends */
    WRITE_DETACH,        /* take a pod out of its ReplicaSet, which then makes another; under the version */
    WRITE_HAND_BACK,     /* undo what the admission policies did, under the version */
    WRITE_CREATE_GKE_SLICE, /* from `gke_slice` */
    WRITE_CLAIM_GKE_SLICE,  /* give it the claim in `gke_slice`, under the version */
    WRITE_CREATE_SLICE,     /* an empty TpuSlice */
    WRITE_DELETE,           /* by UID and in the background; `force` ends a pod's grace period */
    WRITE_DELETE_GKE_SLICE, /* under the version, so that it cannot follow a new claim */
    WRITE_KEEP_POD,         /* make `owner` the owner of an ended pod, so that it outlives its Job */
    WRITE_DRY_RUN,    /* of the JobSet, Job or pod from `launch`, or of all its pods against the namespace's
                         quotas */
    WRITE_READ,       /* no write, but a read that bypasses the watch */
    WRITE_READ_LEASE, /* likewise, of the target node */
    WRITE_COUNT_PODS, /* likewise: applied if every pod of `owner` has stopped, else a conflict */
    WRITE_EVENT,      /* about the target */
    WRITE_USAGE,      /* for the log */
};

/* Borrows from the core until the next call of any function but core_next_write(). */
struct write {
    uint64_t id;
    enum write_type type;
    enum kind kind;
    const char *namespace, *name, *uid, *version; /* the last two are NULL for what may not exist */
    union {
        struct {
            const void *status; /* of the type in the kind's object */
            const struct layout *layout;
        };
        struct {
            bool add_finalizer;
            text_list other_finalizers;
        };
        struct {
            struct managed_labels managed;
            const struct node *node;
        };
        bool force;
        struct {
            const struct tpu_job *owner;
            text_list lookalikes; /* the UIDs of pods that have its label, and do not count */
        };
        const struct launch *launch;
        const struct capacity_request *capacity_request;
        const struct source_write *source;
        const struct gke_slice *gke_slice;
        struct event event;
        struct usage usage;
    };
};

enum result {
    RESULT_APPLIED,
    RESULT_CONFLICT, /* the version or UID did not match, or the name is taken */
    RESULT_GONE,
    RESULT_INVALID, /* the server finds the content wrong: sending it again will not help */
    RESULT_REFUSED, /* by a permission, policy or quota that may change */
    RESULT_RETRY,   /* certainly not applied */
    RESULT_UNKNOWN, /* it may have been applied, or may still be */
};

struct outcome {
    enum result result;
    const char *message;    /* the server's words on a failure */
    int64_t retry_after_ms; /* if the server named a time */
    int64_t renewed_ms;     /* of a Lease that was read */
    /* The object as the reply shows it, for a read or an applied write up to WRITE_CREATE_SLICE. The core
     * takes it over. */
    struct object *object;
};
