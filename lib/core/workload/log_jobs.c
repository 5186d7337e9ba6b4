#include "core/workload/log_jobs.h"

#include <stdlib.h>

#include "core/workload/record.h"
#include "util/str.h"

static struct log_settings settings_of(const struct job *job)
{
    return job->spec->logs.format || !job->queue ? job->spec->logs : job->queue->spec->logs;
}

/* A queue's default that cannot be met must not cost jobs that post their reports the detection of stalls. */
static bool relies_on_logs(const struct step *step, const struct job *job)
{
    return (step->options.reads_logs ? settings_of(job) : job->spec->logs).format > LOGS_NONE;
}

void log_jobs_forget(struct workloads *workloads, struct job *job)
{
    if (job->logs.attempt)
        map_remove(&workloads->log_jobs, job->spec->object.key);
    free(job->logs.trouble);
    job->logs = (struct log_notes){0};
}

void log_jobs_review(struct workloads *workloads, struct job *job)
{
    struct step *step = workloads->step;
    const struct record *record = job->record;
    bool is_wanted =
        relies_on_logs(step, job) && (record->stage == STAGE_STARTED || record->stage == STAGE_ENDING);
    int64_t attempt = is_wanted && step->options.reads_logs ? record->attempt : 0;
    if (attempt != job->logs.attempt) {
        log_jobs_forget(workloads, job);
        job->logs.attempt = attempt;
        if (attempt)
            map_put(&workloads->log_jobs, job->spec->object.key, job);
    }
    if (is_wanted && !attempt)
        record_set_condition(
            step, job, READING_LOGS, false, "NotEnabled",
            "the controller runs without --read-logs, which the chart's controller.readLogs sets");
    else if (job->logs.trouble)
        record_set_condition(step, job, READING_LOGS, false, "LinesMissed",
                             arena_strdup(step->scratch, job->logs.trouble));
    else
        condition_remove(step->scratch, &record_edit(job)->conditions, READING_LOGS);
}

struct log_job log_jobs_describe(const struct job *job)
{
    const struct log_notes *notes = &job->logs;
    return (struct log_job){.key = job->spec->object.key,
                            .uid = job->spec->object.uid,
                            .checkpoint_dir = job->spec->checkpoint_dir,
                            .attempt = notes->attempt,
                            .settings = settings_of(job),
                            .check_after_ms =
                                notes->checked_ms < notes->check_after_ms ? notes->check_after_ms : 0};
}

const struct pod *log_jobs_next_pod(const struct job *job, const char *after)
{
    const struct pod *next = NULL;
    bool has_leader = record_latest(job)->leaders;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers) {
        const struct pod *pod = worker->pod;
        if (worker->gone || worker->entry.member.attempt != job->logs.attempt ||
            !(has_leader ? pod->ownership.leads : pod->wants_chips))
            continue;
        if (str_order(pod->object.name, after) > 0 &&
            (!next || str_order(pod->object.name, next->object.name) < 0))
            next = pod;
    }
    return next;
}

void log_jobs_note(struct workloads *workloads, struct job *job, const struct log_state *state)
{
    job->logs.gap_ms = state->gap_ms;
    job->logs.checked_ms = state->checked_ms;
    str_set(&job->logs.trouble, state->trouble);
    workqueue_add(workloads->workqueue, &job->work);
}

bool log_jobs_confirm_silence(const struct workloads *workloads, struct job *job, int64_t time_ms)
{
    job->logs.check_after_ms = time_ms;
    return !relies_on_logs(workloads->step, job) || job->logs.checked_ms >= time_ms;
}
