/* One replica of the controller: a core, with the watches that feed it. */
#pragma once

#include "world.h"

enum watch_state { WATCH_OFF, WATCH_LISTING, WATCH_LIVE, WATCH_INTERRUPTED };

struct watch {
    struct process *process;
    enum kind kind;
    enum watch_state state;
    size_t cursor; /* into the server's changes */
    bool delivering;
    int64_t stalled_until_ms;
    struct vec page; /* a list on its way */
    const char *page_version;
};

struct process {
    struct core *core; /* NULL once it is dead */
    struct watch watches[KIND_COUNT];
    struct vec requests; /* those not yet answered */
    struct vec storing;  /* reports whose checkpoints are not yet confirmed */
    int64_t due_ms, elected_ms;
    int64_t busy_since_ms, busy_steps; /* to catch a core that spins */
};

/* Gives the world a leader: the standby if there is one, else a new replica. The subject is ignored. */
action_fn process_elect;
void process_start_standby(struct world *world);

/* Both kill the leader, whose writes in flight may still land. A crash is followed by another leader. */
void process_stop(struct world *world);
void process_crash(struct world *world);

/* Faults of the leader's watches. A stall is silent; an interruption is known, and may end in a list. */
void process_stall(struct world *world, enum kind kind, int64_t duration_ms);
void process_interrupt(struct world *world, enum kind kind, int64_t duration_ms);

/* Ends an interruption now, with a list. */
void process_relist(struct world *world, enum kind kind);

/* Sends a worker's report to one of the replicas, if any is up. */
void process_report(struct world *world, const struct report *report);

/* The time before which it has been told of every change. */
int64_t process_knows_until(const struct world *world, const struct process *process);

/* For the world's own use. */
void process_notify(struct world *world, enum kind kind);
struct process *process_next_due(const struct world *world);
void process_step(struct world *world, struct process *process);
void process_fini(struct process *process);
