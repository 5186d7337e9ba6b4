#include "core/workload/resize_timing.h"

#include <inttypes.h>

#include "core/workload/attempt.h"
#include "core/workload/record.h"
#include "util/str.h"

#define FRESH_CHECKPOINT_MS (5 * SECOND_MS)

static void tell(struct workloads *workloads, struct job *job, const char *reason, const char *detail)
{
    const char *message =
        step_printf(workloads->step, "runs on %" PRId64 " slice%s, and spec.slices is %" PRId64 "; %s",
                    job_size(job), PLURAL(job_size(job)), job->request.wanted.most, detail);
    const struct condition *old = condition_find(job->record->conditions, RESIZING);
    if (old && str_eq(old->message, message))
        return;
    workqueue_add(workloads->workqueue, &job->work);
    record_set_condition(workloads->step, job, RESIZING, true, reason, message);
}

void resize_timing_note_obstacle(struct workloads *workloads, struct job *job, enum resize_obstacle obstacle)
{
    static const struct problem obstacles[] = {
        [RESIZE_NEEDS_SPEC] = {"NotAccepted", "the condition Accepted says why it cannot grow"},
        [RESIZE_NEEDS_QUEUE] = {"QueueStopped", "its queue would not admit it now"},
        [RESIZE_NEEDS_QUOTA] = {"WaitingForQuota", "its queue lacks the quota for a larger count"},
        [RESIZE_NEEDS_SLICES] = {"WaitingForSlices",
                                 "too few of its flavor and zone are free for a larger count"},
        [RESIZE_NEEDS_TURN] = {"WaitingForTurn", "a waiting job has the better claim to what is free"},
    };
    job->resize_due_since_ms = 0;
    tell(workloads, job, obstacles[obstacle].reason, obstacles[obstacle].message);
}

/* If its last growth did not hold for growAfterSeconds, it stays at the smaller count for as long. */
static int64_t paused_until_ms(const struct job *job)
{
    const struct record *record = job->record;
    for (size_t i = record->history.len; i-- > 1;) {
        const struct attempt *attempt = &record->history.at[i], *before = attempt - 1;
        if (attempt->slices.len <= (size_t)job_size(job))
            continue;
        bool has_grown = before->cause == CAUSE_RESIZED && before->slices.len < attempt->slices.len;
        bool has_held =
            attempt->ready_ms && attempt->ended_ms - attempt->ready_ms >= job->request.grow_after_ms;
        return has_grown && !has_held ? attempt->ended_ms + job->request.grow_after_ms : 0;
    }
    return 0;
}

static const char *occasion(struct step *step, const struct job *job, bool was_asked)
{
    const struct record *record = job->record;
    if (record->progress.checkpoint_attempt == record->attempt &&
        step->now_ms < record->progress.checkpoint_ms + FRESH_CHECKPOINT_MS)
        return "just after a checkpoint";
    if (was_asked && (!record->progress.checkpoint || !record->ready_ms))
        return "with no checkpoint to wait for";
    if (due_or_requeue(step, job->resize_due_since_ms + job->request.grow_after_ms))
        return step_printf(step, "after %s without a checkpoint",
                           duration_text(job->request.grow_after_ms).text);
    return NULL;
}

/* Whether its spec has been edited to another count since the attempt began. */
static bool was_asked_to_resize(const struct job *job)
{
    return !wanted_allows(job->request.wanted, job_size(job));
}

bool resize_timing_end_if_due(struct workloads *workloads, struct job *job, int64_t size)
{
    struct step *step = workloads->step;
    bool was_asked = was_asked_to_resize(job);
    job->resize_due_since_ms = job->resize_due_since_ms ? job->resize_due_since_ms : step->now_ms;
    if (!was_asked && !due_or_requeue(step, paused_until_ms(job))) {
        tell(workloads, job, "BackingOff",
             step_printf(step, "its last growth did not last, so the next waits until %s",
                         time_text(paused_until_ms(job)).text));
        return false;
    }
    const char *when = occasion(step, job, was_asked);
    if (!when) {
        int64_t latest_ms = whole_seconds(job->resize_due_since_ms + job->request.grow_after_ms);
        tell(workloads, job, "WaitingForCheckpoint",
             step_printf(step, "it goes to %" PRId64 " after its next checkpoint, or at %s", size,
                         time_text(latest_ms).text));
        return false;
    }
    workqueue_add(workloads->workqueue, &job->work);
    attempt_end(step, job,
                (struct ending){.cause = CAUSE_RESIZED,
                                .message = step_printf(step, "from %" PRId64 " to %" PRId64 " slice%s, %s",
                                                       job_size(job), size, PLURAL(size), when)});
    return true;
}
