/* What all parts of the core share during one step: the time, memory that lasts until the next step, and the
 * requeue of whatever is being visited. */
#pragma once

#include "core/types/options.h"
#include "util/timefmt.h"
#include "util/vec.h"

/* When a job, a unit or the core as a whole must be visited again even if nothing changes. */
struct requeue {
    int64_t due_ms;     /* for a decision */
    int64_t refresh_ms; /* for work that only describes */
    unsigned writes;    /* a bit for each urgency at which it has something to write */
    bool next_step;     /* whenever that is */
};
#define NO_REQUEUE ((struct requeue){NEVER_MS, NEVER_MS, 0, false})

struct step {
    struct core_options options;
    int64_t now_ms;
    struct arena *scratch;
    struct requeue *requeue;
    uint64_t changes; /* how many changes.c has marked; a description is current while this stands still */
};

/* Charges requeues to `requeue` from now on. Returns the one to go back to. */
static inline struct requeue *step_visit(struct step *step, struct requeue *requeue)
{
    struct requeue *outer = step->requeue;
    step->requeue = requeue;
    return outer;
}

/* Whether that time has come. If not, what is being visited is requeued for then. */
static inline bool due_or_requeue(struct step *step, int64_t time_ms)
{
    if (time_ms > step->now_ms)
        step->requeue->due_ms = MIN(step->requeue->due_ms, time_ms);
    return time_ms <= step->now_ms;
}

/* The same for work that only describes. Its coming due is no change, or each such step would call for
 * another. */
static inline bool refresh_due_or_requeue(struct step *step, int64_t time_ms)
{
    if (time_ms > step->now_ms)
        step->requeue->refresh_ms = MIN(step->requeue->refresh_ms, time_ms);
    return time_ms <= step->now_ms;
}

/* For what depends on something whose change would not requeue it. */
static inline void requeue_next_step(struct step *step)
{
    step->requeue->next_step = true;
}

enum { DEFAULT_BATCH = 64 };

/* How many jobs one step admits, or renews the statuses of. */
static inline size_t step_batch(const struct step *step)
{
    return step->options.batch ? step->options.batch : DEFAULT_BATCH;
}

/* Text and lists that last until the next step. */
#define step_printf(step, ...) arena_printf((step)->scratch, __VA_ARGS__)
#define step_push(step, vec, item) vec_push_in((step)->scratch, vec, item)
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* A place in which a higher layer keeps what it has worked out about a struct of a lower one. */
struct memo {
    uint64_t revision; /* for which it holds; the ledger's, unless its keeper has its own */
    void *value;
};
