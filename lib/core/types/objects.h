/* What the core knows of each kind of Kubernetes object. Each is a small struct that starts with
 * `struct object`, lives in an arena of its own and never changes: a new version is a new struct.
 * Strings are NULL when absent. Times are Unix milliseconds, and times and limits are 0 when unset. */
#pragma once

#include "core/types/hold.h"
#include "core/types/logs.h"
#include "core/types/status.h"

enum kind {
    KIND_JOB, /* TpuSliceJob */
    KIND_QUEUE,
    KIND_COHORT,
    KIND_FLAVOR,
    KIND_SLICE,
    KIND_NODE,
    KIND_POD,
    KIND_JOBSET,
    KIND_BATCH_JOB,
    KIND_SERVICE,
    KIND_NAMESPACE,
    KIND_PRIORITY_CLASS,
    KIND_REQUEST, /* ProvisioningRequest */
    KIND_POD_TEMPLATE,
    KIND_LEADER_WORKER_SET,
    KIND_STATEFUL_SET, /* of a LeaderWorkerSet */
    KIND_RAY_CLUSTER,
    KIND_RAY_JOB,
    KIND_REPLICA_SET,
    KIND_BUDGET,    /* PodDisruptionBudget */
    KIND_GKE_SLICE, /* GKE's Slice, which joins cubes */
    KIND_COUNT
};

/* These are watched only once something calls for them, and a cluster may lack them. */
static inline bool kind_is_optional(enum kind kind)
{
    return kind >= KIND_REQUEST;
}

static inline bool kind_asks_for_capacity(enum kind kind)
{
    return kind == KIND_REQUEST || kind == KIND_POD_TEMPLATE;
}

/* Whether its objects start with a `struct child`. */
static inline bool kind_is_child(enum kind kind)
{
    return (kind >= KIND_JOBSET && kind <= KIND_SERVICE) || (kind >= KIND_REQUEST && kind < KIND_REPLICA_SET);
}

struct object {
    struct arena *arena; /* holds this struct and all that it points to */
    enum kind kind;
    const char *key; /* "namespace/name", or the name alone */
    const char *namespace, *name, *uid, *version;
    int64_t generation, created_ms;
    int64_t deleted_ms;  /* deletionTimestamp, which for a pod is the end of its grace period */
    const char *invalid; /* why part of it could not be read */
};

/* A zeroed struct of the kind's type with its identity filled in. It takes over the arena. Release it with
 * object_free(), which accepts NULL, or hand it to the core. */
void *object_new(struct arena *arena, enum kind kind, const char *namespace, const char *name,
                 const char *uid, const char *version) NEVER_NULL;
void object_free(struct object *object);
size_t object_size(enum kind kind);

/* For the kinds that have a status of ours. */
const struct layout *status_layout_of(enum kind kind);
const void *object_status(const struct object *object) NEVER_NULL;
bool object_has_status(const struct object *object, const void *status);

/* Orders two resource versions of one kind, which are decimal numbers of any length. */
int version_order(const char *a, const char *b);

struct label {
    const char *key, *value;
};
typedef LIST_OF(struct label) label_list;

enum match_op { OP_IN, OP_NOT_IN, OP_EXISTS, OP_DOES_NOT_EXIST, OP_GT, OP_LT, OP_COUNT };

struct requirement {
    const char *key;
    enum match_op op;
    text_list values;
};
typedef LIST_OF(struct requirement) requirement_list;

/* One alternative of a required node affinity. The only field is metadata.name. */
struct node_term {
    requirement_list labels, fields;
};

enum effect { EFFECT_ANY, EFFECT_NO_SCHEDULE, EFFECT_PREFER_NO_SCHEDULE, EFFECT_NO_EXECUTE, EFFECT_COUNT };

struct taint {
    const char *key, *value;
    enum effect effect;
    const char *added; /* timeAdded, to be written back as it was */
};

struct toleration {
    const char *key, *value;
    bool any_value; /* operator Exists */
    enum effect effect;
};
typedef LIST_OF(struct toleration) toleration_list;

/* Who set the autoscaler's scale-down-disabled annotation on a claimed host: only ours is removed. */
enum guard { GUARD_NONE, GUARD_OURS, GUARD_THEIRS };

/* The labels, annotations and taints of a node that we write. */
struct managed_labels {
    const char *state, *claim, *pin;
    bool tainted; /* with JobSet's taint, which we take off but never set: see docs/architecture.md */
    enum guard guard;
    int64_t quarantined_until_ms;
};

struct node {
    struct object object;
    label_list labels;            /* without the next and those in `managed`, so that a pool has one list */
    const char *hostname;         /* the value of that label; node_label() knows both */
    LIST_OF(struct taint) taints; /* without the one in `managed` */
    struct managed_labels managed;
    bool ready, shutting_down, cordoned;
    bool no_scale_down; /* the autoscaler's annotation is set */
    /* A cube's hosts have a topology and a Slice's name only while they are in one. `labels` has neither. */
    bool is_in_cube;
    const char *gke_slice;
    const char *boot_id;
    int64_t ready_changed_ms, expires_ms;
    int64_t chip_capacity, chips, cpu_milli, memory_milli; /* the last three are allocatable */
};

enum pod_phase { POD_PENDING, POD_RUNNING, POD_SUCCEEDED, POD_FAILED };

/* A container, other than a sidecar, that ended with a code other than 0. */
struct failure {
    const char *container, *message;
    int64_t exit_code, finished_ms;
    const char *full_message; /* its termination message as it is, which may be the end of its log */
};

/* What an object says of where it belongs. Anyone can copy or remove labels: see cache/member.h. */
struct ownership {
    const char *job_name, *job_uid;
    int64_t attempt;
    int64_t request;    /* in place of an attempt: the serial number under which the job asked for slices */
    bool leads;         /* it is of the companion that decides success */
    const char *jobset; /* of a Job, by its label; of a pod, by its subdomain */
    const char *owner_kind, *owner_name, *owner_uid; /* its controller */
};

/* NULL for a kind that has none. */
const struct ownership *object_ownership(const struct object *object);

struct source; /* source.h */

/* What a pod's labels say of its place in a LeaderWorkerSet or a RayCluster. */
struct pod_group {
    enum kind owner_kind;
    const char *owner_name;
    const char *worker_group; /* of a RayCluster */
    int64_t index;            /* of its group or replica */
    int64_t position;         /* among the group's pods with chips */
    bool has_leader; /* the first of those is a leader, which may have to run before the others exist */
};

/* Only pods that request TPUs or may be ours need be observed. */
struct pod {
    struct object object;
    struct ownership ownership;
    const char *node;
    int64_t slice_index;
    enum pod_phase phase;
    const char *replicated_job;
    const char *main_container; /* if it has several: the first with chips, else the first */
    const char *avoids;         /* of a placeholder: a digest of the pools that it keeps off */
    bool wants_chips, ready;
    bool restarts_always;
    bool done;              /* all its containers but sidecars have ended with 0 */
    const char *helper;     /* a container that runs on after those with chips have all ended with 0 */
    int64_t abandoned_ms;   /* since when Kubernetes has doubted it because its host is NotReady */
    int64_t grace_ms;       /* of its deletion, if it is being deleted */
    int64_t finished_ms;    /* when its last container ended */
    const char *disruption; /* why the cluster stopped or refused it */
    int64_t disrupted_ms;   /* when, if that is known to be before its containers were told to stop */
    const char *overuse;    /* the kubelet's words, if it evicted the pod for its own use of memory or disk */
    const char *obstacle;   /* why it has not started, or why it failed if no container did */
    LIST_OF(struct failure) failures;
    const struct failure *last_restart; /* of a container that the kubelet starts again, the last failure */
    int64_t restarts;                   /* of such containers */
    bool is_tracked;                    /* its Job would count how it ends */
    const struct source *source;        /* while it has our scheduling gate */
    const struct pod_group *group;
    label_list labels; /* of a server's pod that has been started */
};

/* Whether nothing of the pod can still be running, as far as Kubernetes will ever tell. */
static inline bool pod_has_stopped(const struct pod *pod)
{
    return pod->phase >= POD_SUCCEEDED || (pod->object.deleted_ms && !pod->grace_ms);
}

/* A JobSet, a batch Job or a Service, ours or not; a PodTemplate of ours; or an owner of groups of pods. */
struct child {
    struct object object;
    struct ownership ownership;
    bool failed;    /* a JobSet that has given up */
    bool completed; /* a JobSet whose pods exited with 0, perhaps on SIGTERM */
    bool idle;      /* a Job that has been started, and counts no pod */
    bool suspended;
    bool is_suspending; /* it was suspended after its creation, and its controller has yet to confirm that */
    const struct source *source;
};

struct replica_set {
    struct object object;
    int64_t replicas;
    bool may_surge; /* its Deployment may run more pods than that */
};

struct disruption_budget {
    struct object object;
    requirement_list selector;
    int64_t desired_healthy; /* INT64_MAX while Kubernetes has not worked it out */
    bool selects_nothing;
};

struct gke_slice {
    struct object object;
    const char *topology;
    text_list partitions;
    const char *claim; /* of the last attempt to have it; NULL unless it is ours */
    bool is_ready, has_failed;
    bool was_refused;  /* GKE could not begin to form it, and may try again */
    const char *state; /* in GKE's words */
};

struct provisioning_request {
    struct child child;
    bool provisioned, expired;
    const char *failure, *delay; /* the provider's words */
    const char *booking;         /* the value of the label that its hosts get */
};

struct namespace
{
    struct object object;
    label_list labels;
    const char *default_queue;
    bool is_managed;
};

struct priority_class {
    struct object object;
    int64_t value;
    bool is_default;
};

/* What a pod template asks of a host. */
struct template
{
    const char *text, *own_strings; /* the core reads neither: see api/template_text.h */
    const char *problem;            /* why it cannot be used, naming the field */
    uint64_t likeness; /* the same for two that differ only in arguments, variables, labels, CPU and memory */
    const char *priority_class;
    label_list node_selector;
    LIST_OF(struct node_term) node_terms;
    toleration_list tolerations;
    int64_t chips /* 0: none requested */, cpu_milli, memory_milli, grace_ms;
};

struct companion {
    const char *name;
    int64_t pods;
    bool leader, start_first;
    struct template template;
};

typedef LIST_OF(int64_t) number_list;

struct fatal_codes {
    bool not_in;
    number_list values; /* empty when no code is fatal */
    const char *container;
};

/* spec.workload: the user's object that a TpuSliceJob stands for. */
struct workload_ref {
    enum kind kind;
    const char *name, *uid;
    const char *group;  /* where it has several gangs: "INDEX", or for a RayCluster "WORKERGROUP-INDEX" */
    const char *digest; /* of what the spec was made from */
    const char *problem;
    const char *kueue_queue;
};

/* spec.concurrency: of the jobs of one namespace and queue that name this group, only so many run. */
struct concurrency {
    const char *group;
    int64_t most_running;
};

struct tpu_job {
    struct object object;
    const struct workload_ref *workload; /* NULL unless it is a gang */
    label_list labels, annotations;      /* those to pass on to the JobSet */
    text_list other_finalizers;
    bool has_finalizer;

    const char *accelerator, *topology, *queue, *priority_class, *replicated_job;
    int64_t slices, grow_after_ms;
    number_list slice_counts; /* none is above `slices` */
    text_list flavors;
    bool allow_subslice, suspend;
    const char *restart_request, *checkpoint_dir;
    bool rolls_back;         /* with the present restart request */
    const char *rollback_to; /* NULL: it starts afresh */
    struct log_settings logs;
    struct concurrency concurrency;
    int64_t queue_timeout_ms, max_run_ms, ttl_ms /* or UNSET */, helper_timeout_ms;
    int64_t max_restarts, start_timeout_ms, first_progress_timeout_ms, progress_timeout_ms;
    struct fatal_codes fatal_codes;
    struct template template;
    LIST_OF(struct companion) companions;

    const struct record *status; /* `no_record` if it has none */
};

struct quota {
    const char *flavor;
    int64_t nominal, borrowing_limit /* or UNSET */, lending_limit /* or UNSET */;
};

enum strategy { STRATEGY_BACKFILL, STRATEGY_STRICT_FIFO, STRATEGY_BEST_EFFORT_FIFO };
enum preempt_policy { PREEMPT_NEVER, PREEMPT_LOWER, PREEMPT_LOWER_OR_NEWER, PREEMPT_ANY };

/* A TpuQueue, or a TpuCohort, which has only the first group of fields. */
struct tpu_queue {
    struct object object;
    const char *parent;
    LIST_OF(struct quota) quotas;
    int64_t weight_milli;
    struct quota_status status;

    requirement_list namespace_selector;
    bool unlimited;
    enum strategy strategy;
    enum stop_policy stop_policy;
    struct hold_terms stop_terms;
    enum preempt_policy within_queue, reclaim, borrow_policy;
    int64_t borrow_threshold; /* INT64_MAX for none */
    int64_t reserve_after_ms, min_run_ms, hold_ms;
    struct run_limits run_limits;
    int64_t most_running, most_waiting; /* jobs of one namespace */
    struct log_settings logs;           /* for jobs that have none */
};

enum capacity { CAPACITY_STANDARD, CAPACITY_SPOT, CAPACITY_FLEX, CAPACITY_COUNT };

/* A built-in flavor's name is a generation and one of these. */
extern const char *const capacity_suffixes[CAPACITY_COUNT];

struct tpu_flavor {
    struct object object;
    enum capacity capacity;
    const char *generation; /* that its name stands for, unless its labels name one */
    label_list node_labels;
    toleration_list tolerations;
    const char *tolerations_text; /* the same as a JSON array, for the workers */
    int64_t price_micros /* per chip-hour, or UNSET */, available_until_ms;
    struct {
        enum method method;
        const char *class_name;
        label_list parameters;
        text_list topologies;
        int64_t timeout_ms;
    } provisioning;
    struct flavor_status status;
};

struct tpu_slice {
    struct object object;
    enum stop_policy hold;
    struct hold_terms hold_terms;
    struct slice_status status;
};
