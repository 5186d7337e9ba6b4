/* A cluster in one process: an API server, the controllers of Kubernetes and JobSet, TPU hosts, training
 * programs and Slicegate's core, on a virtual clock. One seed gives one run.
 *
 * A new world is orderly: nothing is late, lost or broken until `rates` is set or a fault is injected. */
#pragma once

#include "core/core.h"
#include "util/map.h"
#include "util/timefmt.h"
#include "util/vec.h"

#include "agenda.h"
#include "random.h"
#include "server.h"

struct request;

/* The seven invariants, and what else a run may break. */
#define PROMISE_ONE_HOLDER "one holder"
#define PROMISE_ALL_OR_NONE "all or none"
#define PROMISE_NO_OVERLAP "no overlap"
#define PROMISE_TRUE_USAGE "true usage"
#define PROMISE_NOT_IN_VAIN "no eviction in vain"
#define PROMISE_FAIR_BLAME "fair blame"
#define PROMISE_PROGRESS "progress"
#define PROMISE_ONE_SLICE "one Slice"
#define PROMISE_CHECKPOINTS "no checkpoint lost"
#define PROMISE_BUDGETS "budgets heeded"
#define PROMISE_REST "rest"
#define PROMISE_NOTHING_MISSED "nothing missed"

/* How unreliable the control plane is. Chances are in thousandths. */
struct fault_rates {
    int64_t latency_ms;  /* the usual worst case of one hop */
    int64_t write_fault; /* that a write is refused, lost, late or sent twice */
    int64_t crash;       /* that the controller dies right after sending a write */
    int64_t stock_out;   /* that the autoscaler has nothing this time; it then also fails and takes back */
    int64_t straggler;   /* that a deleted Job still creates a pod */
    int64_t unformed;    /* that GKE fails to form a slice, or never finishes */
    int64_t stuck_job;   /* that a Job whose name was used before gets none */
};

/* What a script has in store for a write. One that is slow or timed out lands after 30 s. */
enum delivery {
    DELIVERY_USUAL,
    DELIVERY_TURNED_AWAY,
    DELIVERY_SLOW,
    DELIVERY_TIMED_OUT,
    DELIVERY_REPLY_LOST
};

/* For whoever judges or measures a run. Any may be NULL. */
struct observer {
    void (*sent)(struct world *world, const struct request *request);
    void (*landing)(struct world *world, const struct request *request); /* it is about to take effect */
    void (*listed)(struct world *world, enum kind kind); /* the leader has skipped to the present */
    void (*stored)(struct world *world, const struct report *report); /* its checkpoint is confirmed */
    void *state;
};

struct world {
    struct arena *arena; /* holds everything below, and every version of every object */
    struct random random;
    struct agenda agenda;
    int64_t now_ms;
    struct fault_rates rates;
    enum delivery (*delivery_of)(const struct write *write); /* may be NULL */
    struct core_options options;
    struct observer observer;

    struct server server;
    struct vec slices, jobs, runs, processes; /* all that there have ever been */
    struct vec requests, gangs;               /* likewise */
    struct vec subslices;                     /* the sub-slices of those slices */
    struct slice *cpu_pool; /* one host, which the controller does not watch, for companions */
    struct vec cpu_hosts;   /* that one, and those that have failed */
    struct vec unbound;     /* workers that wait for the scheduler */
    struct process *leader, *standby;
    bool scheduling, autoscaling;
    bool has_elastic_jobs;
    bool has_gangs;   /* users also submit JobSets, Jobs and pods of their own */
    bool has_servers; /* many of those are of low priority and have groups */
    bool has_cubes;
    int64_t formation_ms, teardown_ms; /* that GKE takes for a Slice */
    int64_t policy_changed_ms;         /* the last edit of a queue or cohort */
    int64_t steps, crashes, faults, scale_ups, formations;

    bool tracing;
    const char *broken, *failure; /* the first promise that was broken, and how; it stops the clock */
};

/* It has the controller's default options, and no objects or controller yet. */
struct world *world_new(uint64_t seed) NEVER_NULL;
void world_free(struct world *world);

void world_after(struct world *world, int64_t delay_ms, action_fn *action, void *subject);

/* Performs everything that is due by then. */
void world_run_until(struct world *world, int64_t time_ms);

/* The time that one hop takes at these fault rates. */
int64_t world_latency(struct world *world);

/* Tells everyone who watches the server. `before` is NULL for a new object. */
void world_announce(struct world *world, struct stored *stored, const struct object *before);

void world_fail(struct world *world, const char *promise, const char *format, ...) PRINTF_LIKE(3, 4);

#define NEW(world, type) ((type *)arena_alloc((world)->arena, 1, sizeof(type)))
#define APPEND(world, type, list) (*(type *)LIST_GROW((world)->arena, list))
