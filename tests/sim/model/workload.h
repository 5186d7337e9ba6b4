/* What jobs really do, whatever the server shows: training programs, their attempts and their processes. */
#pragma once

#include "fleet.h"

enum bug { BUG_NONE, BUG_CRASH, BUG_HANG, BUG_NEVER_STARTS };

struct program {
    int64_t work_ms;          /* or NEVER_MS */
    int64_t report_every_ms;  /* 0: never */
    int64_t checkpoint_every; /* in reports; 0: never */
    int64_t start_ms, save_ms /* from SIGTERM to its exit */, sigterm_code;
    int64_t notice_ms; /* until it crashes for want of a peer, or NEVER_MS */
    enum bug bug;
    int64_t bug_attempts /* how many more it strikes */, bug_after_ms, bug_code;
};

/* Why the server would not create what a job asks for. */
enum veto { VETO_NONE, VETO_JOBSET /* a misspelt field */, VETO_PODS /* the namespace's policy */ };

struct job {
    struct stored *stored;
    const struct shape *shape;
    struct program program;
    enum veto veto;
    bool malformed;          /* its spec cannot be accepted */
    struct stored *namesake; /* a foreign object that has the name of its JobSet */
    struct vec runs;
    struct gang *gang;               /* NULL unless it stands for a user's own object */
    const struct request *last_edit; /* the controller's */
    int64_t edited_ms, checkpoints;
    const char *claimed_checkpoint; /* the latest that its latest claim knew of */
    int64_t claimed_ms;             /* the facts behind its latest claim were at least this fresh */
};

/* One JobSet, or one start of a gang's source, and all that came of it. */
struct run {
    struct job *job;
    const struct tpu_job *spec;
    int64_t attempt, slices, hosts;
    int64_t knew_until_ms; /* the facts behind its claim and its JobSet were at least this fresh */
    const char *claim;
    bool pinned, pods_vetoed, was_stuck /* one of its Jobs got no pods */;
    struct stored *jobset, **batch_jobs;
    struct vec workers;

    enum bug bug;
    int64_t done_ms, training_since_ms, reports;
    int64_t running, completed; /* counts of workers */
    bool broken;                /* it can make no more progress */
    bool finished;              /* it did all its work */
    bool own_fault;             /* its bug has struck */
    bool struck;                /* someone else evicted or deleted one of its objects */
    bool evidence_lost;         /* what harmed it left no trace for the leader to see */
    bool preempted;             /* so its record said */
    bool late;                  /* its JobSet landed after the job had moved on */
};

enum worker_state { WORKER_WAITING, WORKER_RUNNING, WORKER_EXITED };

struct worker {
    struct run *run;
    struct stored *pod, *batch_job;
    int64_t slice_index;
    const char *pool; /* or the Slice that a gang's pod selects */
    struct host *host;
    enum worker_state state;
    int64_t created_ms, bound_ms, exited_ms, exit_code;
    bool starting, stopping, syncing;
    bool straggler;  /* created after its JobSet or Job was deleted, or its work was done */
    bool struck;     /* a fault evicted or deleted its pod */
    bool unkillable; /* it outlives SIGKILL by minutes */
};

static inline int64_t run_size(const struct run *run)
{
    return run->slices * run->hosts + (int64_t)run->spec->companions.len;
}

/* A run has at most one companion, of one pod. Its Job comes after those of the slices. */
static inline const struct companion *companion_of(const struct run *run, int64_t job_index)
{
    return job_index == run->slices ? run->spec->companions.at : NULL;
}

static inline int64_t run_jobs(const struct run *run)
{
    return run->slices + (int64_t)run->spec->companions.len;
}

static inline struct run *latest_run(const struct job *job)
{
    return job->runs.len ? job->runs.at[job->runs.len - 1] : NULL;
}

/* The kubelet says when a worker's process starts or ends; the program answers through kubelet_exit(). */
void workload_started(struct world *world, struct worker *worker);
void workload_exited(struct world *world, struct worker *worker);

/* Checkpoints are numbered from 1 within a job. Both give 0 for NULL. */
int64_t checkpoint_number(const char *checkpoint);
int64_t checkpoint_work_ms(const char *checkpoint);

/* By the manual, and not by the core's code: the endings that count against a job's restarts. */
static inline bool spends_restart(enum cause cause)
{
    return cause == CAUSE_CRASHED || cause == CAUSE_START_TIMEOUT || cause == CAUSE_STALLED;
}
