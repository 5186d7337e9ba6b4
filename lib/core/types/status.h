/* The status of each of our resources. A job's status is the only record of what it holds and does.
 * Times are Unix milliseconds, 0 when unset; those that users read are whole seconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/layout.h"

#define UNSET (-1) /* for numbers where 0 means something */

enum phase {
    PHASE_NONE,
    PHASE_QUEUED,
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_RESTARTING,
    PHASE_SUSPENDED,
    PHASE_SUCCEEDED,
    PHASE_FAILED,
    PHASE_COUNT
};

/* Where a job is in the life of an attempt. */
enum stage {
    STAGE_IDLE,    /* holds nothing */
    STAGE_CLAIMED, /* holds every slice; no JobSet has been seen */
    STAGE_STARTED, /* its JobSet has been seen */
    STAGE_ENDING,  /* its pods are being stopped */
    STAGE_HOLDING, /* between attempts: keeps its quota and the slices that it still has */
    STAGE_COUNT
};

enum cause {
    CAUSE_NONE,
    CAUSE_CRASHED,
    CAUSE_START_TIMEOUT,
    CAUSE_STALLED, /* the job's own */
    CAUSE_SLICE_LOST,
    CAUSE_MAINTENANCE,
    CAUSE_EVICTED,
    CAUSE_UNPLACED, /* the cluster's */
    CAUSE_PREEMPTED,
    CAUSE_RESIZED,
    CAUSE_SUSPENDED,
    CAUSE_REQUESTED,
    CAUSE_RUN_TIME_EXCEEDED, /* asked of us */
    CAUSE_COMPLETED,
    CAUSE_COUNT
};

static inline bool cause_is_own(enum cause cause)
{
    return cause >= CAUSE_CRASHED && cause <= CAUSE_STALLED;
}

static inline bool cause_is_deliberate(enum cause cause)
{
    return cause >= CAUSE_PREEMPTED && cause <= CAUSE_RUN_TIME_EXCEEDED;
}

static inline bool cause_is_stop(enum cause cause)
{
    return cause >= CAUSE_SUSPENDED && cause <= CAUSE_RUN_TIME_EXCEEDED;
}

/* What a job's time is being counted as. */
enum spent { SPENT_NOT, SPENT_QUEUED, SPENT_STARTING, SPENT_RUNNING, SPENT_RECOVERING, SPENT_COUNT };

enum slice_state {
    STATE_NONE,
    STATE_FREE,
    STATE_CLAIMED,
    STATE_OCCUPIED,
    STATE_UNHEALTHY,
    STATE_HELD,
    STATE_QUARANTINED,
    STATE_COUNT
};

enum method { PROVISION_NONE, PROVISION_BY_REQUEST, PROVISION_BY_PODS, PROVISION_COUNT };

/* The first name of each is NULL. */
extern const char *const method_names[PROVISION_COUNT];
extern const char *const phase_names[PHASE_COUNT], *const cause_names[CAUSE_COUNT],
                                                       *const state_names[STATE_COUNT];

struct condition {
    const char *type, *status, *reason, *message;
    int64_t changed_ms, generation;
};
typedef LIST_OF(struct condition) condition_list;

const struct condition *condition_find(condition_list conditions, const char *type);
bool condition_is_true(condition_list conditions, const char *type);

/* Sets the condition of that type. Its time of change is taken only if its status differs. */
void condition_set(struct arena *arena, condition_list *conditions, struct condition condition);
void condition_remove(struct arena *arena, condition_list *conditions, const char *type);

/* One unit that a job holds. */
struct holding {
    int64_t index; /* of the slice that it is part of */
    const char *name, *pool;
    const char *digest;    /* of the hosts' names, UIDs and boot IDs when the slice was claimed */
    bool lost;             /* one of its hosts was at fault in this attempt */
    const char *partition; /* GKE's id of a cube, or of part of one */
    const char *gke_slice; /* that is made of it; NULL while its slice lacks cubes */
};

struct victim {
    const char *uid; /* not a name: that may belong to another namespace */
    int64_t attempt;
    int64_t request; /* for a job that holds nothing but is provisioning: under which serial */
    int64_t keeps;   /* slices, if it only has to shrink */
};

struct reservation {
    const char *flavor; /* NULL when there is no reservation */
    text_list slices;
    LIST_OF(struct victim) victims;
    enum method method; /* in place of victims: how it has asked for new slices */
    int64_t requests;   /* and for how many */
};

struct provisioning {
    int64_t serial;        /* of the last time that it asked; it is part of the requests' names */
    int64_t since_ms;      /* when it first asked the present flavor */
    const char *asked_for; /* a digest of what the job and that flavor said then */
    int64_t kept_from;     /* requests from this serial on brought slices that it holds */
    const char *consumes;  /* the request that its workers consume */
    text_list passed_over; /* flavors that it has tried in vain, until retry_ms */
    int64_t retry_ms, failures;
    const char *message; /* how the last one failed */
};

struct attempt {
    int64_t number;
    text_list slices; /* by index: each one's unit, or its Slice if it has several */
    text_list cubes;  /* of those Slices */
    int64_t started_ms, ready_ms, first_step_ms, ended_ms;
    enum cause cause;
    const char *message;
};

struct progress {
    int64_t attempt, step /* or UNSET */, first_step_ms, step_ms;
    const char *checkpoint;
    int64_t checkpoint_attempt, checkpoint_step /* or UNSET */, checkpoint_ms;
    bool is_rolled_back; /* the user has chosen the checkpoint, or none, for checkpoint_attempt to start from
                          */
};

struct flavor_use {
    const char *flavor;
    int64_t chip_ms, cost_micros /* UNSET without a price */;
};

/* What a job used in a queue that it has left. */
struct queue_use {
    const char *queue;
    int64_t chip_ms, unpriced_chip_ms, cost_micros, spent_ms[SPENT_COUNT];
};

struct accounting {
    int64_t spent_ms[SPENT_COUNT], rolled_back_ms;
    LIST_OF(struct flavor_use) by_flavor;
    LIST_OF(struct queue_use) earlier_queues; /* their part of the figures above */
    int64_t availability, goodput;            /* hundredths of a percent, or UNSET */
    int64_t through_ms;                       /* the figures count up to here */
};

/* How time and chips have been running since accounting.through_ms. */
struct meter {
    enum spent spent;
    const char *flavor;
    int64_t chips, price_micros /* or UNSET */;
    int64_t unbilled_chip_ms, unbilled_cost_micros; /* since the last usage record */
};

/* A time in which a job held the same chips at the same price. */
struct period {
    int64_t from_ms, until_ms;
    const char *queue, *flavor;
    int64_t chip_ms, cost_micros /* UNSET without a price */;
    int64_t spent_ms[SPENT_COUNT]; /* with the wait before it */
    int64_t new_jobs;              /* 1 in a job's first period */
};
typedef LIST_OF(struct period) period_list;

/* The accounting, cut into periods for the usage history. */
struct periods {
    period_list unstored; /* those that have ended, until the history has them */
    int64_t since_ms;     /* of the present one; 0 while it holds no chips */
    const char *queue;
    int64_t chip_ms, cost_micros, spent_ms[SPENT_COUNT]; /* of all that have ended */
};

/* A queue's limits on admitted time. */
struct run_limits {
    int64_t default_ms, most_ms;
};

/* Why the current attempt is ending, so far. */
struct ending {
    enum cause cause;
    const char *message;
    int64_t since_ms;
    int64_t failed_ms; /* when the earliest failed container ended */
    bool fatal;        /* it ended with a fatal exit code */
    bool shrinks;      /* it is preempted from only some of its slices */
    int64_t tries; /* that a gang's own rules allow for this failure, or UNCOUNTED; 0 without such rules */
    const char *slice; /* where it ran, or where pods were not placed */
    const char *pod;   /* whose log tells most, if the fault is the job's own */
};

/* The pods of the current attempt that have finished, and may since have been deleted. */
struct finished {
    int64_t pods, deciders;
    int64_t through_ms; /* when the last of them did */
};

/* What the scheduler has refused, or GKE has failed to form, since the job last ran. */
struct unplaced {
    text_list slices; /* that its workers were not placed on */
    int64_t since_ms; /* the last time */
    const char *message;
    bool is_unformed;   /* the last time it was GKE */
    bool has_evicted;   /* others were stopped for its latest attempt */
    bool may_not_evict; /* since they would be stopped in vain */
};

/* What the API server last said of the job's JobSet and pods. */
struct check {
    int64_t generation;
    const char *reason, *message; /* NULL if it accepts them */
};

struct record {
    int64_t generation;
    enum phase phase;
    condition_list conditions;
    const char *accelerator, *topology, *queue;
    int64_t chips, priority;
    const char *flavor, *zone;
    LIST_OF(struct holding) slices; /* by rising index */
    struct reservation reservation;
    const char *jobset_name;
    int64_t attempt, restarts, disruptions;
    int64_t stops;                   /* those of the disruptions that the job's own spec asked for */
    LIST_OF(struct attempt) history; /* an attempt enters when its JobSet is seen */
    int64_t queue_position, estimated_start_ms;
    struct progress progress;
    struct accounting accounting;

    /* The controller's own notes, under status.record. */
    const char *arrival; /* its first resource version, which orders jobs that were created in one second */
    enum stage stage;
    int64_t since_ms; /* when the attempt was claimed, or holding began, or the job joined the queue or
                         finished */
    int64_t workers;  /* pods in the current attempt, with its companions */
    int64_t companions, leaders; /* those of them without chips, and those that alone decide success */
    const char *jobset_uid;
    int64_t jobset_ms, ready_ms;
    struct finished finished;
    struct ending ending;
    struct unplaced unplaced;
    struct check check;
    struct meter meter;
    struct periods periods;
    struct run_limits run_limits; /* of its queue, when it was first admitted there */
    struct provisioning provisioning;
    const char *checkpoint_dir;  /* a digest of the latest attempt's */
    int64_t checkpoint_dir_from; /* the first attempt under it, if there was another before */
    const char *restart_request; /* the last one that was acted on */
    int64_t budget_spent,
        admitted_ms;           /* own failures and ended attempts' time, since the last fresh budget */
    int64_t streak;            /* short attempts in a row */
    int64_t not_before_ms;     /* the end of a back-off */
    int64_t borrowed_until_ms; /* it runs on what backfill has reserved for another job, which may evict it
                                  from then on */
    const char *suspect;       /* the slice on which it last crashed first */
};

struct slice_status {
    enum slice_state state;
    const char *reason, *accelerator, *topology, *flavor, *zone;
    int64_t hosts, ready_hosts;
    text_list holders;
    const char *block; /* these three are of a cube */
    text_list gke_slices;
    bool is_degraded;
    int64_t available_until_ms, quarantined_until_ms;
    LIST_OF(int64_t) losses; /* when it was lost, within the last hour */
    const char *accuser;     /* the UID of a job that crashed here first and then ran well elsewhere */
};

struct flavor_usage {
    const char *flavor;
    int64_t chips, borrowed;
};

/* Of a TpuQueue or a TpuCohort. */
struct quota_status {
    condition_list conditions;
    int64_t pending_jobs, admitted_jobs, share;
    int64_t used_chips, nominal_chips /* UNSET without a limit */; /* in all flavors together */
    LIST_OF(struct flavor_usage) usage;
    int64_t past_millichips, past_ms; /* the decayed mean of used_chips, as of when that last changed */
};

struct flavor_status {
    condition_list conditions;
    int64_t slices, free_slices, chips;
};

/* The status of every job that has none. */
extern const struct record no_record;

/* What the job has used in its present queue. */
struct queue_use record_queue_use(const struct record *record);

extern const struct layout record_layout, progress_layout, attempt_layout, slice_status_layout,
    quota_status_layout, flavor_status_layout;
