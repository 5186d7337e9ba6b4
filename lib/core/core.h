/* Every decision that Slicegate makes, and the order of every write. No I/O, no JSON and no clock.
 *
 * Feed it facts, call core_step(), send what core_next_write() gives, report each outcome, and step again
 * after any fact or outcome or at the deadline. Recovery has no code of its own: it is a fresh core that
 * is fed a list of every kind. */
#pragma once

#include "core/objects.h"

struct core_options {
    int64_t host_grace_ms, fence_timeout_ms, stuck_timeout_ms, maintenance_lead_ms;
    requirement_list node_selector; /* borrowed; other nodes only have our marks taken off */
    bool fair_sharing;
    bool newest_first;   /* choose victims as Kueue does, ignoring checkpoints; for comparisons */
    struct stats *stats; /* borrowed; NULL to count nothing */

    /* For tests. */
    bool skip_nothing; /* also visits what sleeps and grades what has no hope, which must change no write */
    size_t batch;      /* how many jobs a step decides on or takes from a backlog; 0 for the default */
};

/* A new core is a standby: it needs only jobs, and writes only the progress that is reported to it. */
struct core *core_new(const struct core_options *options) NEVER_NULL;
void core_free(struct core *core);

/* Makes it the leader, which decides nothing until every kind, jobs included, has been listed afresh. */
void core_lead(struct core *core);

enum fact_type {
    FACT_SEEN,        /* `object` is a list item, or was added or changed */
    FACT_GONE,        /* `object` was deleted; this is its last state */
    FACT_LISTING,     /* a list of `kind` starts or starts over */
    FACT_LISTED,      /* it is complete at `version`, and what it lacked is gone */
    FACT_INTERRUPTED, /* the watch of `kind` has failed */
    FACT_RESUMED,     /* it is back, without a list */
    FACT_ABSENT,      /* the cluster does not serve this optional kind to us, until it is next listed */
};

struct fact {
    enum fact_type type;
    enum kind kind;
    struct object *object; /* the core takes it over */
    const char *version;
};

/* Facts of one kind must come in the server's order. Kinds may lag behind each other by any amount. */
void core_observe(struct core *core, const struct fact *fact);

/* Whether an optional kind has to be watched by now. Once it does, it always will. */
bool core_needs_optional_kinds(const struct core *core);

/* Whether its view is complete and live. While it is not, it decides and writes nothing. */
bool core_is_synced(const struct core *core);

/* Whether a list has shown the cluster's store to have gone back in time, as after a restore. Nothing that
 * the core knows holds then: it is never synced again, and must be replaced. */
bool core_is_rewound(const struct core *core);

/* Decides. `now_ms` is Unix time that never steps back. Returns when to call it again at the latest, which
 * may be NEVER_MS. */
int64_t core_step(struct core *core, int64_t now_ms);

/* All that is needed to render the JobSet of an attempt. */
struct launch {
    const struct tpu_job *job;
    const char *jobset_name;
    bool pinned; /* hosts carry JobSet's namespaced-job label */
    int64_t attempt, hosts /* of one slice */, chips /* of one host */;
    const char *claim, *accelerator_label, *topology;
    const char *whole_topology,
        *part_label;                /* on a sub-slice: its whole's shape, and GKE's id label for its own */
    const char *consumes;           /* the ProvisioningRequest that the workers consume, or NULL */
    const struct companion *sample; /* whose Job or pod a dry run tries; NULL for the workers' */
    enum capacity capacity;
    const struct tpu_flavor *flavor; /* NULL for a built-in one */
    enum cause previous_cause;
    const char *resume_from;
};

/* All that is needed to ask for one slice. */
struct order {
    const struct launch *launch; /* with the flavor that provisions */
    int64_t serial;
    const char *request; /* the name of the ProvisioningRequest and its PodTemplate, or NULL */
    const char *zone;    /* NULL: any */
    text_list avoided;   /* the pools, or for a one-host shape the hosts, that placeholders must keep off */
    const char *avoids;  /* a digest of those */
    int64_t duration_ms; /* 0: the provider's default */
};

struct event {
    bool warning;
    const char *reason, *message;
};

/* The bill for one ended attempt, including the slices held while waiting for it. Slices that were held in
 * vain get one whose attempt has no cause. */
struct usage {
    const struct attempt *attempt;
    const char *queue, *flavor, *accelerator, *topology;
    int64_t chips, chip_ms, cost_micros /* or UNSET */;
};

/* "Under the version" means that the server refuses it with a conflict if the object has changed. */
enum write_type {
    WRITE_STATUS,        /* replace the status with `status`, under the version */
    WRITE_PROGRESS,      /* set status.progress from the record in `status`, under the version */
    WRITE_FINALIZER,     /* add or remove ours, under the version */
    WRITE_MARKS,         /* set all our `marks` on a node, under the version */
    WRITE_CREATE_JOBSET, /* from `launch` */
    WRITE_CREATE_ORDER,  /* the PodTemplate, ProvisioningRequest or placeholder pod from `order` */
    WRITE_CREATE_SLICE,  /* an empty TpuSlice */
    WRITE_DELETE,        /* by UID and in the background; `force` ends a pod's grace period */
    WRITE_KEEP_POD,      /* make `owner` the owner of an ended pod, so that it outlives its Job */
    WRITE_DRY_RUN,    /* of the JobSet, Job or pod from `launch`, or of all its pods against the namespace's
                         quotas */
    WRITE_READ,       /* no write, but a read that bypasses the watch */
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
            struct marks marks;
            const struct node *node;
        };
        bool force;
        struct {
            const struct tpu_job *owner;
            text_list lookalikes; /* the UIDs of pods that have its label, and do not count */
        };
        const struct launch *launch;
        const struct order *order;
        struct event event;
        struct usage usage;
    };
};

/* The next write of the last step, most urgent first. It emits a write only when all that the write depends
 * on is confirmed, and keeps one in flight for each object and a few dozen in all. */
bool core_next_write(struct core *core, struct write *out);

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
    /* The object as the reply shows it, for an applied write of the first seven types or a read. The core
     * takes it over. */
    struct object *object;
};

/* Must be called once for each write, and is never called from within core_next_write(). */
void core_write_done(struct core *core, uint64_t id, const struct outcome *outcome);

/* A worker's report, whose token has been verified. */
struct report {
    const char *job_key, *job_uid;
    int64_t attempt, step /* or UNSET */;
    const char *checkpoint;
};

enum report_verdict {
    REPORT_TAKEN,
    REPORT_STORING,  /* taken, and its checkpoint is about to be written: see core_is_storing() */
    REPORT_REPLACED, /* that attempt is over */
    REPORT_TOO_SOON, /* jobs have not been listed yet */
};

enum report_verdict core_report(struct core *core, const struct report *report, int64_t now_ms);

/* Whether a checkpoint that was reported for this job has yet to reach its status. */
bool core_is_storing(const struct core *core, const char *job_key);

/* What the node would carry once all that is ours had been taken off. */
struct marks marks_without_ours(const struct node *node);
