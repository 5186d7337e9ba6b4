#include "core/workload/job.h"

#include <stdlib.h>

#include "core/cache/gangs.h"
#include "core/cache/member.h"
#include "core/workload/progress.h"
#include "core/workload/record.h"
#include "util/str.h"

void job_read_spec(struct workloads *workloads, struct job *job)
{
    job->spec = (const struct tpu_job *)job->entry.object;
    job->driver = workload_driver_for(job->spec);
    job->source = gang_source(workloads->cache, job->spec);
    if (job->driver->is_surplus && !job->of_source.bucket)
        index_set(&workloads->by_source, &job->of_source, job->spec->workload->uid);
    job->driver->read_request(job->spec, job->source, &job->request);
    job->request.max_run_ms = record_run_limit_ms(job->spec->status, job->spec->max_run_ms);
    if (job->source)
        member_note_source(&job->entry, job->source->object);
}

const char *job_pin(struct arena *arena, const struct job *job, const char *runner_name, int64_t index)
{
    return job->driver->pin ? job->driver->pin(arena, job->spec, runner_name, index) : NULL;
}

bool job_is_handed_back(const struct job *job)
{
    return job->spec->workload && job->namespace && !job->namespace->is_managed;
}

bool job_source_has_ended(const struct job *job)
{
    const struct source *source = job_source(job);
    return source && source->has_ended;
}

bool job_lacks_pods(const struct job *job)
{
    return job->driver->lacks_pods && job->driver->lacks_pods(DRIVER_JOB(job));
}

void job_fini(struct job *job)
{
    record_fini(job);
    backoff_reset(&job->side_backoff);
    backoff_reset(&job->dry_run.backoff);
    free(job->dry_run.message);
    free(job->dry_run.probe);
    progress_fini(job);
}

void job_mark_victim(struct job *job, struct job *evictor, int64_t keeps)
{
    job->victim_keeps = job->is_victim ? MIN(job->victim_keeps, keeps) : keeps;
    job->is_victim = true;
    if (evictor && (!job->evictor || keeps < job->evictor_leaves)) {
        job->evictor = evictor;
        job->evictor_leaves = keeps;
    }
}

void job_defer(struct job *job)
{
    job->deferred = true;
}

bool job_is_departing(const struct job *job)
{
    const struct workload_ref *workload = job->spec->workload;
    /* An optional kind may only have become unreadable. */
    if (workload && (job->source ? entry_is_leaving(job->source) : !kind_is_optional(workload->kind)))
        return true;
    if (job_is_handed_back(job) || job->is_scaled_down)
        return true;
    return job->spec->object.deleted_ms || (job->namespace && job->namespace->object.deleted_ms);
}

static bool gives_all_back(const struct job *job)
{
    const struct ending *ending = &job->record->ending;
    bool comes_back = ending->cause == CAUSE_REQUESTED || ending->cause == CAUSE_RESIZED || ending->shrinks;
    return (cause_is_deliberate(ending->cause) && !comes_back) || job_is_departing(job);
}

bool job_is_leaving(const struct job *job)
{
    return job->is_victim || gives_all_back(job);
}

int64_t job_slices_kept(const struct job *job)
{
    return gives_all_back(job) ? 0 : job->is_victim ? job->victim_keeps : job_size(job);
}

bool job_is_waiting(const struct job *job)
{
    return job->record->stage == STAGE_IDLE && !record_is_finished(job->record) && !job_is_departing(job);
}

int job_age_rank(const struct job *a, const struct job *b)
{
    return rank_order(&a->age, &b->age);
}

int job_rank(const struct job *a, const struct job *b)
{
    int order = COMPARE(b->record->priority, a->record->priority);
    return order ? order : job_age_rank(a, b);
}

int job_order(const void *a, const void *b)
{
    return job_rank(*(struct job *const *)a, *(struct job *const *)b);
}

int job_serial_order(const void *a, const void *b)
{
    return COMPARE((*(struct job *const *)a)->work.serial, (*(struct job *const *)b)->work.serial);
}

int64_t job_end_ms(const struct job *job)
{
    const struct record *record = job->record;
    int64_t grace_ms = job->request.grace_ms, left_ms = job_time_left_ms(job);
    if (record->stage == STAGE_ENDING && !job_slices_kept(job))
        return record->ending.since_ms + grace_ms;
    int64_t end_ms =
        left_ms == NEVER_MS || !record_is_open(record) ? NEVER_MS : record->since_ms + left_ms + grace_ms;
    return record->borrowed_until_ms ? MIN(end_ms, record->borrowed_until_ms + grace_ms) : end_ms;
}

const char *job_name_for(struct step *step, const struct job *job, const struct job *reader)
{
    if (str_eq(job->spec->object.namespace, reader->spec->object.namespace))
        return job->spec->object.key;
    if (str_eq(job->record->queue, reader->record->queue))
        return "a job of another namespace";
    return step_printf(step, "a job of queue %s", job->record->queue);
}
