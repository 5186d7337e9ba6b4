#include "core/workload/pace.h"

enum { BATCH_PER_START = 32 };
/* A controller that acts on no runner for this long is not merely busy. */
#define SILENCE_MS (2 * SECOND_MS)
/* A runner that it has not acted on by then is not merely waiting its turn. */
#define STUCK_MS (5 * SECOND_MS)

void pace_count(struct workloads *workloads, struct job *job, bool is_starting)
{
    workloads->pace.starting = workloads->pace.starting + is_starting - job->is_starting;
    job->is_starting = is_starting;
}

void pace_review(struct workloads *workloads, struct job *job)
{
    const struct record *record = job->record;
    bool is_on_its_way = record->stage == STAGE_CLAIMED && job->side_backoff.in_flight;
    bool awaits_controller = record->stage == STAGE_STARTED &&
                             !job->driver->observe(DRIVER_JOB(job)).has_begun &&
                             !refresh_due_or_requeue(workloads->step, record->jobset_ms + STUCK_MS);
    pace_count(workloads, job, is_on_its_way || awaits_controller);
}

bool pace_allows(struct workloads *workloads, const struct job *job)
{
    if (record_urgency(job->record) == URGENCY_RECOVERY ||
        workloads->pace.starting < MAX(step_batch(workloads->step) / BATCH_PER_START, 1) ||
        refresh_due_or_requeue(workloads->step, workloads->pace.answered_ms + SILENCE_MS))
        return true;
    outbox_slow_down(workloads->outbox);
    return false;
}

void pace_note_answer(struct workloads *workloads)
{
    workloads->pace.answered_ms = UNSET;
}

void pace_begin_step(struct workloads *workloads)
{
    if (workloads->pace.answered_ms == UNSET)
        workloads->pace.answered_ms = workloads->step->now_ms;
}
