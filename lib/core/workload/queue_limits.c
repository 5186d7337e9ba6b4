#include "core/workload/queue_limits.h"

#include <inttypes.h>

#include "core/workload/record.h"

const char *queue_limits_apply(struct step *step, struct job *job)
{
    const struct record *record = job->record;
    bool waits = record->stage == STAGE_IDLE && !record_is_finished(record);
    /* An edit of the queue must not cut short a job that has begun. */
    if (waits && job->queue && !job->request.is_server &&
        (!record->admitted_ms || !str_eq(record->queue, record_latest(job)->queue)))
        record_edit(job)->run_limits = job->queue->spec->run_limits;
    record = job->record;
    job->request.max_run_ms = record_run_limit_ms(record, job->spec->max_run_ms);
    if (!waits || job->spec->max_run_ms <= job->request.max_run_ms)
        return NULL;
    return step_printf(step, "spec.maxRunSeconds is %" PRId64 ", and queue %s allows at most %" PRId64,
                       job->spec->max_run_ms / SECOND_MS, record->queue, job->request.max_run_ms / SECOND_MS);
}

static bool has_waited_longer(const struct job *other, const struct job *job)
{
    int order = COMPARE(other->record->since_ms, job->record->since_ms);
    return (order ? order : job_age_rank(other, job)) < 0;
}

const char *queue_limits_refusal(struct workloads *workloads, struct job *job)
{
    const struct record *stored = record_stored(job);
    if (!job->has_just_joined || stored->phase != PHASE_QUEUED ||
        !condition_find(stored->conditions, ADMITTED))
        return NULL;
    /* The owner of a pod would only make another. */
    bool is_exempt = job->request.is_server || job->driver->kind == KIND_POD || record_has_claim(job->record);
    int64_t most = job->queue && !is_exempt ? job->queue->spec->most_waiting : 0, ahead = 0;
    for (struct index_link *link = index_first(&workloads->by_namespace, job->spec->object.namespace);
         link && ahead < most; link = link->next) {
        const struct job *other = CONTAINER_OF(link, struct job, in_namespace);
        ahead += other->queue == job->queue && job_is_waiting(other) && !other->request.suspend &&
                 has_waited_longer(other, job);
    }
    job->has_just_joined = most && ahead == most;
    if (!job->has_just_joined)
        return NULL;
    return step_printf(workloads->step,
                       "queue %s lets %" PRId64 " job%s of a namespace wait, and that many were ahead of it",
                       job->queue->name, most, PLURAL(most));
}

const char *queue_limits_describe(struct step *step, const struct job *job)
{
    int64_t limit_ms = job->request.max_run_ms;
    const char *source = limit_ms == job->spec->max_run_ms             ? "spec.maxRunSeconds"
                         : limit_ms == job->record->run_limits.most_ms ? "its queue's maxRunSeconds"
                                                                       : "its queue's defaultRunSeconds";
    return step_printf(step, "%s (%s)", source, duration_text(limit_ms).text);
}
