/* The core's state, shared by its parts and by nobody else.
 *
 * Tables own entries, and entries own the last observed object. Fields marked "each step" are derived anew
 * by core_step() and may dangle outside it. */
#pragma once

#include "core/admission/tickets.h"
#include "core/core.h"
#include "core/fleet/shape.h"
#include "util/heap.h"
#include "util/map.h"
#include "util/str.h"
#include "util/timefmt.h"
#include "util/vec.h"

/* Writes leave in this order. */
enum urgency {
    URGENCY_RECOVERY, /* stopping an attempt, and starting the one that replaces it */
    URGENCY_START,
    URGENCY_PINS, /* behind the rest of a start, so that one job gets its JobSet while the next is pinned */
    URGENCY_LABELS,
    URGENCY_DETAIL,
    URGENCY_COUNT
};

/* When a job, a slice or the core as a whole must be looked at again, news apart. */
struct needs {
    int64_t due_ms, refresh_ms;
    unsigned wishes; /* a bit for each urgency at which it has something to write */
    bool restless;   /* in the next step, whenever that is */
};
#define NO_NEEDS ((struct needs){NEVER_MS, NEVER_MS, 0, false})

/* Keeps one write in flight, and paces the next after a failure. */
struct gate {
    bool busy;
    bool behind;      /* the server has a version that the watch has not delivered yet */
    bool refused;     /* the last failure was a definite no */
    int failures;     /* in a row */
    int64_t pause_ms; /* starts at the next step, since outcomes carry no time */
    int64_t opens_ms;
    char *error; /* the last failure's message */
};

/* The job that an object belongs to, if any, and as what. See member.h. */
struct membership {
    struct job *job;
    int64_t attempt, request; /* one of them */
    bool leads;
};

struct entry {
    struct object *object;
    struct membership member;
    struct gate gate;
    unsigned listing;  /* the last list during which it was seen */
    bool doomed;       /* its deletion is confirmed */
    bool is_undecided; /* whose it is */
    bool delivered;    /* of a ProvisioningRequest: its hosts have been seen */
};

struct table {
    struct map entries;
    char *horizon; /* the watch has delivered everything up to this version */
    unsigned listing;
    bool listed, interrupted, absent;
};

struct host {
    struct entry entry;
    const struct node *node;
    struct slice *slice; /* NULL if the node selector leaves it out */
    uint64_t identity;   /* of its name, UID and boot ID */
    uint64_t traits;     /* of what templates can select */
    uint64_t digest;     /* of all that matters */
    struct host_labels {
        uint64_t shared; /* a digest of those that all hosts of a slice must agree on */
        int64_t maintenance_ms;
        bool under_maintenance, provision_only;
    } labels;
    int64_t not_ready_ms;
    bool seen_ready;
    bool may_lose_claim; /* a patch to that effect was sent under its present version */
    uint64_t read_for;   /* the last verification that read it past the watch */
};

/* What a slice's hosts say, kept until one of them or of their pods changes. */
struct survey {
    struct arena *arena;
    struct shape shape;
    const char *accelerator_label, *pool, *zone, *digest, *flavor;
    const char *part_label;    /* of a part: the id label that defines it */
    const char *booking;       /* of the ProvisioningRequest that brought it */
    int64_t born_ms, ready_ms; /* when its last host came, and when one last changed its readiness */
    enum capacity capacity;
    struct flavor_entry *custom_flavor; /* NULL for a built-in one */
    int64_t ready_hosts, ends_ms;
    const char *ends_how; /* by its next maintenance, or by expiry */
    const char *flaw;     /* why nothing may be admitted onto it */
    struct fault {
        enum cause cause;
        const char *host, *what;
    } fault;                   /* why an attempt on it must end */
    const struct host *silent; /* the host that has been NotReady longest */
    bool has_no_execute;
    bool labelled;                /* every host says `free`, or `claimed` from a direct hand-over */
    const struct job *sole_owner; /* if all occupants are one job's */
    struct vec occupants;         /* of struct worker: TPU pods that have not stopped */
};

enum { LOSSES_FOR_QUARANTINE = 3 };

/* It may have no hosts, while a job, an administrator's hold or its bad record still refers to it. */
struct slice {
    /* What a pass over many slices reads comes first. */
    struct job *holder, *reserver;
    struct job *leaver;  /* another job whose claim may still stand on the server */
    struct job *taker;   /* a job that will have it in a moment */
    struct job *settler; /* a holder whose stake is settled */
    int64_t settler_end_ms;
    struct saving *saving;
    int64_t free_at_ms;  /* while estimating */
    struct vec kin;      /* the slices that it shares hosts with, itself first */
    struct slice *whole; /* itself, unless it is a part */
    char *name;
    uint64_t traits_epoch; /* of a whole: the fleet's epoch when it last changed for templates */

    uint64_t serial;
    struct vec hosts; /* by name */
    struct vec parts;
    struct survey survey;
    char *changed_host; /* the first host to come or go under the current claim */
    const char *changed_how;
    uint64_t marked_as;      /* the digest of the marks that all its hosts were last found to carry */
    uint64_t lacks;          /* or that some were found to lack */
    struct entry *published; /* its TpuSlice */
    struct gate creation;    /* of that */

    /* Of a whole. */
    bool dirty;           /* it must be surveyed anew */
    bool has_changed;     /* and the survey may differ */
    bool is_active;       /* steps look only at those */
    bool has_news;        /* for its holders */
    struct needs showing; /* of its marks and its TpuSlice */
    uint64_t engagement;  /* changes whenever a job that has any of it is visited, comes or goes */
    uint64_t shown_engagement;
    bool shown_free;

    bool warned;   /* that its hold names nothing */
    bool recalled; /* its record has been read back from the TpuSlice */
    int64_t quarantined_until_ms, losses_ms[LOSSES_FOR_QUARANTINE]; /* newest first */
    char *quarantine_reason, *accuser;
};

/* When something happened to a pod: by the order of the watch, and within one list by the clock. */
struct moment {
    uint64_t sequence; /* 0: it has not happened */
    int64_t time_ms;
};

struct worker {
    struct entry entry;
    const struct pod *pod;
    struct moment failed, succeeded, deleted, disrupted;
    bool gone;                  /* no longer on the server, but kept as evidence */
    bool is_tenant;             /* it is listed under its node */
    bool adopted, forced, read; /* those writes are confirmed */
};

/* What is known of a Job under its present version. See job/unstick.h. */
struct batch_job {
    struct entry entry;
    int64_t due_ms; /* when to look at it, if it has no pod by then; 0 until that is set */
    enum { FOUND_NOTHING, FOUND_SOUND, FOUND_IDLE, FOUND_AND_TOLD } finding;
};

/* What belongs to one job. */
struct brood {
    struct vec workers;     /* owns those that are gone */
    struct vec children;    /* of struct entry: JobSets and Jobs */
    struct vec orders;      /* of struct entry: placeholders, ProvisioningRequests and PodTemplates */
    int64_t jobset_attempt; /* of the last JobSet that was seen, even if it has gone since */
    char *jobset_uid;
    int64_t latest_attempt, latest_request; /* that any member has had */
    bool in_use;                            /* its pods are evidence */
};

/* A record in an arena of its own. */
struct saved_record {
    struct arena *arena;
    const struct record *record;
};

struct problem {
    const char *reason, *message;
};

/* A job's spec resolved, kept until the spec or the fleet changes. */
struct request {
    struct arena *arena;
    int64_t generation;
    uint64_t fleet_epoch; /* one more than the epoch that it holds for, or 0 */
    bool names_checked;
    struct shape shape;
    const char *jobset_name, *demand_key;
    const char *alias;     /* the key of its JobSet, if that is not its own */
    struct demand *demand; /* as if it asked for no CPU or memory */
    struct problem problem;
    char *conflict;
};

/* The state of the server-side dry runs. */
struct checker {
    struct gate gate;
    int64_t generation; /* of the last verdict; 0 without one */
    const char *reason;
    char *message;
    int64_t jobset_passed; /* the generation whose JobSet has passed, while its pods are still to be tried */
    size_t pods_passed;    /* the workers' comes first, then each companion's, then all together */
    bool counts_room; /* that last one, against ResourceQuotas, which is worth a request only before others
                         pay */
    bool is_due, holds_up_claim; /* in this step */
    int64_t passed_ms;           /* UNSET until the next step, since outcomes carry no time */

    /* Probes ask why an attempt's pods are missing. */
    struct probe {
        int64_t attempt, generation, pods;
        bool invalid;
        int passes, refusals; /* the latter in a row, while the number of pods stood still */
    } probe;
};

/* Reports that may not have reached the status yet. */
struct inbox {
    struct progress heard;
    char *checkpoint;        /* owns heard.checkpoint, until the status has it */
    char *awaited;           /* a checkpoint whose reporter waits for it to be stored */
    int64_t credit_spent_ms; /* a token bucket for those */
};

/* Why a job is not admitted. Of the last six, a later one is nearer to starting. */
enum wait {
    WAIT_NONE,
    WAIT_NOT_ACCEPTED,
    WAIT_SUSPENDED,
    WAIT_NO_QUEUE,
    WAIT_QUEUE_STOPPED,
    WAIT_NAMESPACE,
    WAIT_BACK_OFF,
    WAIT_VICTIMS,
    WAIT_DEPARTURES, /* of jobs that stop for reasons of their own */
    WAIT_NO_HARDWARE,
    WAIT_CEILING,
    WAIT_PROVIDER,
    WAIT_QUOTA,
    WAIT_SLICES,
    WAIT_TURN,
    WAIT_COUNT
};

struct obstacle {
    enum wait wait;
    const char *flavor;         /* the one in which it came nearest */
    const struct job *ahead;    /* whose turn it is */
    int64_t protected_until_ms; /* when minRunSeconds will let it preempt */
};

/* What a sleeping holder has in the books, so that binding can pass over it. */
struct stake {
    bool is_settled;
    struct branch *queue;
    struct account *account;
    int64_t chips;
    struct vec slices;
};

struct sleep {
    bool awake;
    uint64_t stamp; /* differs for each visit of each job */
    struct needs needs;
    struct heap_timer timer;
    unsigned backlogs; /* the wishes with which it went to sleep */
};

struct job {
    struct entry entry;
    const struct tpu_job *spec;
    uint64_t serial; /* in the order in which the core learnt of them */
    struct sleep sleep;
    bool is_party; /* it has slices or quota in some form of its record */
    struct stake stake;
    bool attended;             /* it is to be graded, and told why it waits */
    struct rank age;           /* its rank apart from its priority */
    struct ticket ticket;      /* as it stands in line; zeroed if it does not */
    struct branch *pending_in; /* the queue that counts it as pending */
    bool counts_as_waiting;
    bool is_pending; /* it counts in the pace of starts */
    /* Decisions edit `record`, with pointers to anything that lasts the step. If it then differs from the
     * stored one it is copied into `draft`, which is written next. It stays readable while the job sleeps. */
    struct record record;
    struct saved_record draft;
    struct vec sent; /* of struct saved_record: writes under the current version that may yet land */

    struct brood brood;
    struct request request;
    struct checker checker;
    struct inbox inbox;
    struct gate errand;                 /* creating the JobSet and reading past the watches */
    int64_t orders_made, orders_wanted; /* under the current serial; any more are replacements */
    uint64_t avoids;                    /* a digest of what its placeholders should keep off */
    int64_t avoids_ms;                  /* when that was worked out */
    int64_t untried_attempt;            /* no JobSet can exist under this number, so it may be used again */
    int64_t read_attempt;               /* a read showed whether this attempt has a JobSet */
    int64_t counted_attempt;            /* a read showed that this attempt's pods have stopped */
    uint64_t verification;
    int64_t met_ms, explained_ms, estimate_ms, jobset_failed_ms, short_since_ms;
    uint64_t explained_epoch, estimated_epoch, stake_digest;
    int64_t interrupted_ms; /* when its present recovery began, if this leader saw that */

    /* Each visit. */
    const struct namespace *namespace;
    struct branch *queue; /* NULL if it does not exist */
    struct account *charged;
    struct candidate *candidate; /* in the search for victims that is under way */
    bool charged_off;            /* that search has taken it out of the books */
    struct problem problem;
    struct obstacle obstacle;
    struct job *evictor; /* whose confirmed reservation names it as a victim */
    bool wanted;         /* any reservation does */
    bool overlapped;     /* another job has the better claim to one of its slices */
    bool deferred;       /* it will be admitted or reserve as soon as writes under way are confirmed */
    bool unchecked;      /* its status waits for the verdict of a dry run */
};

struct rota {
    struct vec awake;
    struct heap timers;
    struct map backlogs[URGENCY_COUNT]; /* sleeping jobs that wait for room in the outbox, oldest first */
    bool everything;
    bool woke_settler; /* since claims were last bound */
    uint64_t serials, stamps;
    void (*prepare)(struct core *, struct job *); /* during a step */
    bool is_under_way;
};

/* Goes through the line a few jobs at a time, to bring what each is told up to date. */
struct sweep {
    size_t next; /* 0 between two sweeps */
    uint64_t epoch;
    int64_t next_ms, again_ms /* when a message that it had to leave may be renewed, or 0 */;
    size_t messages_left; /* each step */
};

struct pace {
    size_t pending;      /* JobSets that the JobSet controller has yet to act on */
    int64_t answered_ms; /* when it last made a Job; UNSET until the next step, since facts carry no time */
};

struct outbox {
    struct vec lines[URGENCY_COUNT]; /* each step */
    size_t next[URGENCY_COUNT];
    struct vec flights, events, bills;
    size_t bulk_flights, recovery_flights;
    bool yields; /* each step: to a recovery */
    uint64_t last_id;
};

struct core {
    struct core_options options;
    bool leading, rewound;
    bool divides_slices, needs_optional_kinds; /* only once some job or flavor calls for it */
    struct table tables[KIND_COUNT];
    struct map slices, jobs_by_uid;
    struct map tenants;    /* node name to a vec of its TPU pods */
    struct map undecided;  /* entries that may yet turn out to be some job's */
    struct map unselected; /* hosts without a slice that may still have our marks */
    size_t selected_hosts;
    struct map demands;
    size_t demands_kept;
    struct map aliases, shape_readers; /* jobs by their request's alias; those whose shape no table lists */
    struct vec unsettled;              /* the parties that are bound anew each time, by serial */
    struct vec active_slices;
    uint64_t counted_epoch; /* the fleet's, for which the flavors' counts hold */
    struct outbox outbox;
    struct rota rota;
    struct sweep sweep;
    struct pace pace;

    struct arena *trees;        /* holds the branches; NULL when they must be built anew */
    struct map queues, cohorts; /* of struct branch */
    struct vec branches;        /* both together */
    struct tickets line;        /* of all queues together */
    size_t waiting_jobs, overdue_jobs;

    uint64_t epoch;        /* moves with all that a waiting job's prospects depend on */
    uint64_t barren_epoch; /* in which the last pass could do nothing, and will not before that time */
    int64_t barren_until_ms;
    int64_t busy_since_ms;    /* since when every pass has had to go through the whole line, or 0 */
    uint64_t bindings, books; /* move when claims are bound; the latter also with each decision */
    uint64_t sequence;        /* counts news of pods; the items of one list share a number */
    uint64_t fleet_epoch;     /* moves when any template might fit other slices */

    uint64_t shapes_epoch, flavors_epoch, verifications, estimated_epoch, savings_made;
    struct map flavors;     /* that any slice has, as of flavors_epoch */
    int64_t synced_ms;      /* since when the view has been live */
    int64_t pods_listed_ms; /* what pods did before then may have gone unseen */
    int64_t estimated_ms;
    bool has_estimates;
    int64_t deferring_ms;     /* since when some job has been deferred in every step */
    int64_t trust_silence_ms; /* before then, the control plane may be to blame for silent hosts */

    /* Each step. */
    struct arena *scratch;
    int64_t now_ms;
    struct needs own_needs, *needs; /* the latter are those of whatever is being visited */
    struct vec leavers;      /* holders that leave or have outstayed, with a slice that nobody has reserved */
    struct vec provisioners; /* the jobs that have asked for new slices */
    struct vec savings;      /* for Backfill */
    bool has_deferred;
    bool cut_short; /* the pass has left jobs for the next step */
};

struct flavor_entry {
    struct entry entry;
    struct flavor_status counts;
};

#define JOBS(core) (&(core)->tables[KIND_JOB].entries)

void model_fini(struct core *core);

/* Takes over an object from a reply, unless the watch has already told more. */
void model_take_reply(struct core *core, struct object *object);

/* For an entry that is in no table. */
void entry_free(struct entry *entry);

static inline void *model_entry(const struct core *core, enum kind kind, const char *key)
{
    return map_get(&core->tables[kind].entries, key);
}

/* The object, of the kind's own type, or NULL. */
const void *model_object(const struct core *core, enum kind kind, const char *key);

/* Whether that time has come. If not, the next step is due no later. */
static inline bool core_due(struct core *core, int64_t time_ms)
{
    if (time_ms > core->now_ms)
        core->needs->due_ms = MIN(core->needs->due_ms, time_ms);
    return time_ms <= core->now_ms;
}

/* The same for work that only describes. Its coming due is no news, or each such step would call for another.
 */
static inline bool core_refresh_due(struct core *core, int64_t time_ms)
{
    if (time_ms > core->now_ms)
        core->needs->refresh_ms = MIN(core->needs->refresh_ms, time_ms);
    return time_ms <= core->now_ms;
}

/* What is being visited depends on something whose change would not wake it. */
static inline void core_stay_awake(struct core *core)
{
    core->needs->restless = true;
}

static inline size_t core_batch(const struct core *core)
{
    enum { DEFAULT_BATCH = 64 };
    return core->options.batch ? core->options.batch : DEFAULT_BATCH;
}

/* Text and lists that last until the next step. */
#define say(core, ...) arena_printf((core)->scratch, __VA_ARGS__)
#define keep(core, vec, item) vec_push_in((core)->scratch, vec, item)
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* Whether nothing of the pod can still be running, as far as Kubernetes will ever tell. */
static inline bool worker_has_stopped(const struct worker *worker)
{
    const struct pod *pod = worker->pod;
    return worker->gone || pod->phase >= POD_SUCCEEDED || (pod->object.deleted_ms && !pod->grace_ms);
}
