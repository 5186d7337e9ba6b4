#include "core/workload/progress.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/workload/log_jobs.h"
#include "core/workload/record.h"
#include "util/str.h"

#define STEP_INTERVAL_MS (5 * SECOND_MS)
#define CHECKPOINT_INTERVAL_MS SECOND_MS
enum { CHECKPOINT_BURST = 8, FLUSHES_PER_TIMEOUT = 4 };

/* Workers' reports that may not have reached the status yet. */
struct inbox {
    struct progress heard;
    char *checkpoint;        /* owns heard.checkpoint, until the status has it */
    char *awaited;           /* a checkpoint whose reporter waits for it to be stored */
    int64_t credit_spent_ms; /* a token bucket for those */
};

static bool has_higher_step(const struct progress *heard, const struct progress *known)
{
    return heard->attempt > known->attempt ||
           (heard->attempt && heard->attempt == known->attempt && heard->step > known->step);
}

/* Many workers may report, in any order, and the same path again means the same checkpoint. */
static bool has_later_checkpoint(const struct progress *heard, const struct progress *known)
{
    if (heard->checkpoint && known->is_rolled_back)
        return heard->checkpoint_attempt >= known->checkpoint_attempt;
    if (!heard->checkpoint || str_eq(heard->checkpoint, known->checkpoint))
        return false;
    if (heard->checkpoint_attempt != known->checkpoint_attempt)
        return heard->checkpoint_attempt > known->checkpoint_attempt;
    if (heard->checkpoint_step != UNSET && known->checkpoint_step != UNSET &&
        heard->checkpoint_step != known->checkpoint_step)
        return heard->checkpoint_step > known->checkpoint_step;
    return heard->checkpoint_ms >= known->checkpoint_ms;
}

static void merge(struct progress *into, const struct progress *heard)
{
    if (has_higher_step(heard, into)) {
        if (heard->attempt != into->attempt)
            into->first_step_ms = heard->first_step_ms;
        into->attempt = heard->attempt;
        into->step = heard->step;
        into->step_ms = heard->step_ms;
    }
    if (has_later_checkpoint(heard, into)) {
        into->checkpoint = heard->checkpoint;
        into->checkpoint_attempt = heard->checkpoint_attempt;
        into->checkpoint_step = heard->checkpoint_step;
        into->checkpoint_ms = heard->checkpoint_ms;
        into->is_rolled_back = false;
    }
}

static bool take_credit(struct inbox *inbox, int64_t now_ms)
{
    int64_t spent_ms = MAX(inbox->credit_spent_ms, now_ms) + CHECKPOINT_INTERVAL_MS;
    if (spent_ms > now_ms + CHECKPOINT_BURST * CHECKPOINT_INTERVAL_MS)
        return false;
    inbox->credit_spent_ms = spent_ms;
    return true;
}

static enum report_verdict take_report(struct job *job, const struct report *report, int64_t now_ms)
{
    struct inbox *inbox = job->inbox = job->inbox ? job->inbox : xcalloc(1, sizeof *inbox);
    struct progress heard = {
        .attempt = report->step == UNSET ? 0 : report->attempt,
        .step = report->step,
        .first_step_ms = whole_seconds(now_ms),
        .step_ms = now_ms,
        .checkpoint = report->checkpoint,
        .checkpoint_attempt = report->attempt,
        .checkpoint_step = report->step,
        .checkpoint_ms = whole_seconds(report->written_ms ? MIN(report->written_ms, now_ms) : now_ms),
    };
    struct progress known = record_latest(job)->progress;
    merge(&known, &inbox->heard);
    if (!has_higher_step(&heard, &known))
        heard.attempt = 0;
    if (has_later_checkpoint(&heard, &known)) {
        str_set(&inbox->checkpoint, report->checkpoint);
        inbox->heard.checkpoint = NULL;
        inbox->heard.checkpoint_attempt = 0;
        heard.checkpoint = inbox->checkpoint;
        if (take_credit(inbox, now_ms))
            str_set(&inbox->awaited, report->checkpoint);
    } else {
        heard.checkpoint = NULL;
    }
    merge(&inbox->heard, &heard);
    return report->checkpoint && str_eq(report->checkpoint, inbox->awaited) ? REPORT_STORING : REPORT_TAKEN;
}

enum report_verdict progress_take_report(struct workloads *workloads, const struct report *report,
                                         int64_t now_ms)
{
    struct job *job = cache_entry(workloads->cache, KIND_JOB, report->job_key);
    /* Only the leader can be sure that a job which it does not know is gone, and not yet to come. */
    if (!job || !str_eq(job->spec->object.uid, report->job_uid))
        return workloads->cache->is_leading && cache_is_synced(workloads->cache) ? REPORT_REPLACED
                                                                                 : REPORT_TOO_SOON;
    const struct record *record = record_latest(job);
    if (report->attempt > record->attempt)
        return REPORT_TOO_SOON;
    if (report->attempt < record->attempt || !record_is_open(record))
        return REPORT_REPLACED;
    workqueue_add(workloads->workqueue, &job->work);
    return take_report(job, report, now_ms);
}

void progress_stored(struct job *job)
{
    struct inbox *inbox = job->inbox;
    if (!inbox)
        return;
    const struct progress *stored = &record_stored(job)->progress;
    if (!has_later_checkpoint(&inbox->heard, stored)) {
        str_set(&inbox->checkpoint, NULL);
        inbox->heard.checkpoint = NULL;
    }
    if (!inbox->checkpoint || str_eq(inbox->awaited, stored->checkpoint))
        str_set(&inbox->awaited, NULL);
}

void progress_merge(struct job *job)
{
    if (!job->inbox)
        return;
    merge(&record_edit(job)->progress, &job->inbox->heard);
    if (job->inbox->awaited)
        str_set(&job->inbox->awaited, job->inbox->checkpoint);
}

static bool is_step_due(struct step *step, const struct job *job)
{
    const struct progress *heard = &job->inbox->heard, *known = &job->record->progress;
    if (!has_higher_step(heard, known))
        return false;
    /* The leader learns of a standby's reports only through the status, and must do so in time. */
    int64_t timeout_ms = job->spec->progress_timeout_ms;
    int64_t interval_ms =
        timeout_ms ? MIN(STEP_INTERVAL_MS, timeout_ms / FLUSHES_PER_TIMEOUT) : STEP_INTERVAL_MS;
    return heard->attempt != known->attempt || due_or_requeue(step, known->step_ms + interval_ms);
}

static bool is_checkpoint_due(struct step *step, const struct job *job)
{
    const struct inbox *inbox = job->inbox;
    const struct progress *known = &job->record->progress;
    if (!has_later_checkpoint(&inbox->heard, known))
        return false;
    bool awaited = inbox->awaited && !str_eq(inbox->awaited, known->checkpoint);
    return awaited || due_or_requeue(step, known->checkpoint_ms + CHECKPOINT_INTERVAL_MS);
}

bool progress_flush(struct step *step, struct job *job)
{
    bool due = job->inbox && (is_checkpoint_due(step, job) || is_step_due(step, job));
    if (due)
        progress_merge(job);
    return due;
}

const char *progress_stall(struct workloads *workloads, struct job *job)
{
    const struct tpu_job *spec = job->spec;
    struct progress progress = job->record->progress;
    if (job->inbox)
        merge(&progress, &job->inbox->heard);
    bool has_stepped = progress.attempt == job->record->attempt;
    int64_t timeout_ms = !has_stepped && spec->first_progress_timeout_ms ? spec->first_progress_timeout_ms
                                                                         : spec->progress_timeout_ms;
    /* Reports may have been lost while nobody led. */
    int64_t since_ms =
        MAX(MAX(job->record->ready_ms, workloads->cache->synced_ms), has_stepped ? progress.step_ms : 0);
    since_ms = MAX(since_ms, job->logs.gap_ms);
    if (!timeout_ms || !due_or_requeue(workloads->step, since_ms + timeout_ms) ||
        !log_jobs_confirm_silence(workloads, job, since_ms + timeout_ms))
        return NULL;
    if (has_stepped)
        return step_printf(workloads->step, "no step after %" PRId64 " was reported for %s", progress.step,
                           duration_text(timeout_ms).text);
    return step_printf(workloads->step, "no step was reported within %s of the workers being ready",
                       duration_text(timeout_ms).text);
}

bool progress_is_pending(const struct job *job)
{
    return job->inbox && (job->inbox->heard.attempt || job->inbox->checkpoint);
}

bool progress_is_awaited(const struct job *job)
{
    return job->inbox && job->inbox->awaited;
}

void progress_fini(struct job *job)
{
    if (!job->inbox)
        return;
    free(job->inbox->checkpoint);
    free(job->inbox->awaited);
    free(job->inbox);
}
