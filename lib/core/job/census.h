/* What the pods of a job's current attempt show, gone ones included. */
#pragma once

#include "core/model.h"

struct census {
    int64_t pods, bound, ready, ready_workers /* without companions */;
    int64_t decided_ms; /* when the last of those that decide success ended with 0, if all have */
    bool succeeded;     /* every worker, or the leader, before any deletion or disruption */
    const struct worker *failed, *deleted, *disrupted; /* the first of each, but not after it had finished */
    const struct worker *abandoned;                    /* a companion whose host is NotReady */
    const struct worker *laggard; /* one that is not ready, best one that the scheduler has refused */
    struct finished finished;

    /* If nothing but helper containers keeps the workers from success: one of their pods, and since when. */
    const struct worker *helped;
    int64_t helped_since_ms;
};

struct census census_take(const struct job *job);

/* Puts finished pods on record, unless the attempt ends within moments anyway. A new leader could otherwise
 * not tell their deletion from that of pods which ran. */
void census_note_finished(struct core *core, struct job *job, const struct census *census);

/* False for a tie, and if `a` has not happened. */
bool moment_precedes(struct moment a, struct moment b);

/* Whether it ended with 0 before anyone deleted or evicted it. */
bool worker_has_finished(const struct worker *worker);

/* Whether it failed before that other pod was deleted. */
bool worker_failed_before(const struct worker *failed, const struct worker *deleted);
