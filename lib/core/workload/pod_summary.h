/* What the pods of a job's current attempt show, gone ones included. */
#pragma once

#include "core/workload/job.h"

struct pod_summary {
    int64_t pods, bound, ready, ready_workers /* without companions */;
    int64_t decided_ms; /* when the last of those that decide success ended with 0, if all have */
    bool succeeded;     /* every worker, or the leader, before any deletion or disruption */
    const struct worker *failed, *deleted, *disrupted; /* the first of each, but not after it had finished */
    const struct worker *abandoned;                    /* a companion whose host is NotReady */
    const struct worker *unready; /* one that is not ready, best one that the scheduler has refused */
    struct finished finished;

    /* If nothing but helper containers keeps the workers from success: one of their pods, and since when. */
    const struct worker *helped;
    int64_t helped_since_ms;
};

struct pod_summary pod_summary_of(const struct job *job);

/* Puts finished pods on record, unless the attempt ends within moments anyway. A new leader could otherwise
 * not tell their deletion from that of pods which ran. */
void pod_summary_note_finished(struct step *step, struct job *job, const struct pod_summary *seen);

/* Whether it failed before that other pod was deleted. */
bool worker_failed_before(const struct worker *failed, const struct worker *deleted);
