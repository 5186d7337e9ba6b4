/* One job, and the little that all jobs have in common. This folder decides each job's life by itself, from
 * its request, its record and what its driver shows. What concerns several jobs is for scheduler/. */
#pragma once

#include "core/drivers/capacity_driver.h"
#include "core/drivers/workload_driver.h"
#include "core/ledger/ledger.h"
#include "core/types/rank.h"
#include "core/types/record.h"
#include "core/types/source.h"
#include "core/writes/workqueue.h"
#include "util/index.h"

/* A record in an arena of its own. */
struct saved_record {
    struct arena *arena;
    const struct record *record;
};

struct problem {
    const char *reason, *message;
};

/* What accept.c has worked out from a spec, kept until the spec or the fleet changes. */
struct acceptance {
    struct arena *arena;
    int64_t generation;
    uint64_t
        fleet_revision; /* one more than the fleet's, if its shape is valid only while some unit has it */
    bool names_checked;
    const char *runner_name;
    const char *alias;     /* the key of its runner, if that is not the job's own */
    struct demand *demand; /* as if it asked for no CPU or memory */
    struct problem problem;
    char *conflict;
};

/* What dry_run.c knows. */
struct dry_run {
    struct backoff backoff;
    int64_t generation; /* of the last verdict; 0 without one */
    const char *reason;
    char *message;
    int64_t runner_passed; /* the generation whose runner has passed, while its pods are yet to be tried */
    size_t pods_passed;    /* the workers' comes first, then each companion's, then all together */
    bool checks_headroom;  /* that last one, against ResourceQuotas, is made only before others pay */
    bool is_due, holds_up_claim; /* in this step */
    bool is_postponed;           /* a job like it has passed, so its own check waits for its turn */
    bool has_turn;
    int64_t passed_ms; /* UNSET until the next step, since outcomes carry no time */

    /* Probes ask why an attempt's pods are missing. */
    struct probe {
        int64_t attempt, generation, pods;
        bool invalid;
        int passes, refusals; /* the latter in a row, while the number of pods stood still */
    } *probe;                 /* NULL until the first */
};

/* What the reader of the current attempt's logs has said. See log_jobs.h. */
struct log_notes {
    int64_t gap_ms, checked_ms, check_after_ms;
    int64_t attempt; /* 0 unless the job is listed for reading */
    char *trouble;
};

/* The entry of a TpuSliceJob. */
struct job {
    struct entry entry;
    struct work_item work;
    struct allocation allocation;
    struct index_link in_queue, in_namespace, of_source;
    struct pending_job *pending; /* scheduler/pending.h */
    struct job_report *report;   /* report/reporter.h */

    const struct tpu_job *spec;
    const struct workload_driver *driver;
    struct entry *source; /* of a gang, unless it has gone */
    struct request request;
    struct rank age;     /* its rank apart from its priority */
    char *first_version; /* if it had no status then; a finalizer may give it another before it has one */

    /* Decisions change `record` through record_edit(), with pointers to anything that lasts the step. If it
     * then differs from the stored one it is copied into `draft`, which is written next. */
    const struct record *record;
    struct record *working; /* what `record` points to, except that most idle jobs need no copy */
    struct saved_record draft;
    struct vec sent; /* of struct saved_record: writes under the current version that may yet land */

    bool has_claim;        /* in any of those records, so that the ledger knows it */
    uint64_t claim_digest; /* of what the ledger was last told */

    struct acceptance acceptance;
    struct dry_run dry_run;
    struct inbox *inbox; /* progress.c; NULL until a worker reports */
    struct log_notes logs;
    struct capacity_state capacity;
    struct backoff side_backoff; /* of its side requests: creating objects, and reading past the watches */
    int64_t untried_attempt;     /* no runner can exist under this number, so it may be used again */
    int64_t read_attempt;        /* a read showed whether this attempt has a runner */
    int64_t counted_attempt;     /* a read showed that this attempt's pods have stopped */
    uint64_t verification;       /* see verify.h */
    int64_t first_seen_ms, runner_failed_ms, short_since_ms;
    int64_t without_pods_since_ms, move_due_since_ms, resize_due_since_ms;
    int64_t explained_ms; /* when its message was last worked out */
    uint64_t explained_changes;
    int64_t usage_stored_ms;    /* the usage history has its periods up to here */
    int64_t keep_pods_until_ms; /* while a log is being read */
    bool has_just_joined;       /* its queue, and has yet to be held against that one's cap on waiting jobs */
    bool is_starting;           /* see pace.h */

    /* Each visit. */
    const struct namespace *namespace;
    struct quota_node *queue; /* NULL if it does not exist */
    struct problem problem;
    struct job *evictor;                  /* whose stored reservation names it as a victim */
    int64_t evictor_leaves, victim_keeps; /* how many slices that one leaves it, and all of them do */
    bool is_scaled_down;                  /* see scale_down.h */
    bool is_victim;                       /* any reservation does, stored or not */
    bool overlapped;                      /* another job has the better claim to one of its units */
    bool deferred;     /* it will be admitted or reserve as soon as writes under way are confirmed */
    bool status_waits; /* for the verdict of a dry run, or for its turn in a long backlog */
};

struct workloads {
    struct step *step;
    const struct cache *cache;
    struct outbox *outbox;
    struct workqueue *workqueue;
    struct fleet *fleet;
    struct ledger *ledger;
    struct drivers *drivers;

    struct vec active;                   /* the jobs that have a claim and are no idle holders, by serial */
    struct index by_queue, by_namespace; /* all jobs that have been visited, by those names */
    struct index by_source;              /* gangs whose source has several, by its UID */
    struct map aliases;                  /* jobs by their acceptance's alias */
    struct map shape_readers;            /* those whose acceptance depends on the fleet */
    struct map log_jobs;                 /* those whose logs are to be read */
    uint64_t shapes_revision;            /* the fleet's, when they were last told */
    uint64_t verifications;
    struct map intake;     /* the entries that intake.c has yet to settle */
    bool is_usage_refused; /* the usage history cannot be written, so nothing waits for it */
    bool has_kueue_queues; /* some gang names one */
    uint64_t passed[256];  /* the likenesses of some jobs that have passed their dry runs */
    int64_t turn_ms;       /* when the next postponed one may start: a token bucket */
    struct pace {
        size_t starting;     /* runners that their controller has yet to act on */
        int64_t answered_ms; /* when it last did; UNSET until the next step, since facts carry no time */
    } pace;
};

static inline struct job *job_of_item(struct work_item *item)
{
    return CONTAINER_OF(item, struct job, work);
}

/* The job that the entry belongs to, or NULL. */
static inline struct job *job_owning(const struct entry *entry)
{
    return (struct job *)entry->member.owner;
}

#define DRIVER_JOB(job)                                                                                      \
    (&(const struct driver_job){(job), (job)->spec, (job)->entry.owned, &(job)->request, (job)->record,      \
                                (job)->source})

/* For each new version of the job or of its source, before anything else reads the job. */
void job_read_spec(struct workloads *workloads, struct job *job);

/* The label that draws the pods of one slice to its hosts, or NULL. */
const char *job_pin(struct arena *arena, const struct job *job, const char *runner_name, int64_t index);

/* Whether it is a gang whose namespace is no longer managed. Its pods run on without us. */
bool job_is_handed_back(const struct job *job);

/* What a gang's source says. NULL for any other job, and for a pod whose gate has been lifted. */
static inline const struct source *job_source(const struct job *job)
{
    return job->source ? object_source(job->source->object) : NULL;
}

/* Whether it is a gang whose source has succeeded or failed. */
bool job_source_has_ended(const struct job *job);

/* Whether it is a group whose owner has yet to make the pods for its next attempt. */
bool job_lacks_pods(const struct job *job);

/* Frees all that it holds. */
void job_fini(struct job *job);

/* What the scheduler has found during this visit. `evictor` is NULL until the reservation is stored. */
void job_mark_victim(struct job *job, struct job *evictor, int64_t keeps);
void job_defer(struct job *job);

/* Whether the job, its source or its namespace is being deleted, or it is handed back or scaled down. */
bool job_is_departing(const struct job *job);

/* Whether it will give slices back without being asked again, and how many it will then have left. */
bool job_is_leaving(const struct job *job);
int64_t job_slices_kept(const struct job *job);

/* Whether it holds nothing and still wants to run. */
bool job_is_waiting(const struct job *job);

static inline struct rank job_rank_of(const struct job *job)
{
    struct rank rank = job->age;
    rank.priority = job->record->priority;
    return rank;
}

/* Higher priority first, then the older job; by age alone; and as the core learnt of them. */
int job_rank(const struct job *a, const struct job *b);
int job_age_rank(const struct job *a, const struct job *b);
vec_order_fn job_order, job_serial_order;

static inline int64_t job_time_left_ms(const struct job *job)
{
    return request_time_left_ms(&job->request, job->record);
}

static inline int64_t job_size(const struct job *job)
{
    return request_size(&job->request, job->record);
}

static inline int64_t job_chips_at(const struct job *job, int64_t slices)
{
    return slices * job->request.shape.chips;
}

/* How many more slices it needs before it can run. */
static inline int64_t job_slices_missing(const struct job *job)
{
    return MAX(job_size(job) - record_granted(job->record), 0);
}

/* When a job that holds units will have given them back at the latest, or NEVER_MS. */
int64_t job_end_ms(const struct job *job);

/* The units that could ever suit it. Valid until the next step. */
static inline const struct demand *job_demand(struct fleet *fleet, const struct job *job)
{
    return demand_narrow(fleet, job->acceptance.demand, &job->request);
}

/* How `reader`'s status may speak of `job`: names do not cross namespaces. */
const char *job_name_for(struct step *step, const struct job *job, const struct job *reader);
