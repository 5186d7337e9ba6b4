/* Runs an attempt as a JobSet, with one Job for each slice and one for each companion. */
#include "core/cache/cache.h"
#include "core/cache/pods.h"
#include "core/drivers/drivers.h"
#include "core/drivers/stuck_jobs.h"
#include "core/drivers/workload_driver.h"
#include "core/types/names.h"
#include "core/types/record.h"
#include "core/writes/outbox.h"
#include "util/str.h"

static void read_request(const struct tpu_job *spec, const struct entry *source, struct request *request)
{
    (void)source;
    request->wanted = (struct wanted){spec->slices, spec->slice_counts};
    request->grow_after_ms = spec->grow_after_ms;
    request->template = &spec->template;
    request->flavors = spec->flavors;
    request->allow_subslice = spec->allow_subslice;
    request->suspend = spec->suspend;
    request->max_run_ms = spec->max_run_ms;
    request->concurrency = spec->concurrency;
    request->grace_ms = spec->template.grace_ms;
    LIST_EACH(struct companion, companion, spec->companions)
        request->grace_ms = MAX(request->grace_ms, companion->template.grace_ms);
}

static const char *conflict_with(struct drivers *drivers, const struct driver_job *job, const char *jobset,
                                 enum kind kind, const char *name)
{
    static const char *const kind_names[KIND_COUNT] = {
        [KIND_JOBSET] = "JobSet", [KIND_BATCH_JOB] = "Job", [KIND_SERVICE] = "Service"};
    const struct entry *entry = cache_entry_named(drivers->cache, kind, job->spec->object.namespace, name);
    if (!entry || (entry->member.owner && entry->member.owner->object == &job->spec->object))
        return NULL;
    /* What an earlier job or JobSet of the same name left behind is on its way out. */
    const struct ownership *ownership = &((const struct child *)entry->object)->ownership;
    if (str_eq(ownership->owner_kind, "JobSet") && str_eq(ownership->owner_name, jobset))
        return NULL;
    return step_printf(drivers->step,
                       "a %s named %s exists and is not this job's; delete it, or give the job another name",
                       kind_names[kind], name);
}

static const char *find_conflict(struct drivers *drivers, const struct driver_job *job, const char *jobset)
{
    struct arena *arena = drivers->step->scratch;
    const char *conflict = conflict_with(drivers, job, jobset, KIND_JOBSET, jobset);
    conflict = conflict ? conflict : conflict_with(drivers, job, jobset, KIND_SERVICE, jobset);
    for (int64_t index = 0; !conflict && index < job->request->wanted.most; index++)
        conflict = conflict_with(drivers, job, jobset, KIND_BATCH_JOB,
                                 names_batch_job(arena, job->spec, jobset, index));
    LIST_EACH(struct companion, companion, job->spec->companions)
        if (!conflict)
            conflict = conflict_with(drivers, job, jobset, KIND_BATCH_JOB,
                                     names_companion_job(arena, companion, jobset));
    return conflict;
}

static struct pod_counts count_pods(const struct driver_job *job, int64_t slices)
{
    struct pod_counts counts = {.all = shape_hosts(&job->request->shape) * slices};
    LIST_EACH(struct companion, companion, job->spec->companions) {
        counts.all += companion->pods;
        counts.companions += companion->pods;
        counts.leaders += companion->leader ? companion->pods : 0;
    }
    return counts;
}

static struct runner_state observe(const struct driver_job *job)
{
    struct runner_state state = {0};
    VEC_EACH(struct entry, entry, &job->owned->children) {
        state.has_begun |= entry->object->kind == KIND_BATCH_JOB;
        if (!state.object && entry->object->kind == KIND_JOBSET &&
            entry->member.attempt == job->record->attempt) {
            state.object = entry->object;
            state.has_ended = ((const struct child *)entry->object)->failed;
            state.has_completed = ((const struct child *)entry->object)->completed;
        }
    }
    return state;
}

static bool repeats_a_finished_companion(const struct driver_job *job, const struct worker *new)
{
    VEC_EACH(struct worker, old, &job->owned->workers)
        if (!old->pod->wants_chips && !old->entry.member.leads &&
            old->entry.member.attempt == job->record->attempt && worker_has_finished(old) &&
            str_eq(old->pod->ownership.owner_name, new->pod->ownership.owner_name))
            return true;
    return false;
}

/* JobSet makes a deleted Job again. Spans are compared, since the server's clock is not ours. */
static bool has_replaced_pod(const struct driver_job *job, const struct object *runner)
{
    const struct record *record = job->record;
    int64_t latest_ms = runner->created_ms + record->ready_ms - record->since_ms + SECOND_MS;
    VEC_EACH(struct worker, worker, &job->owned->workers)
        if (record->ready_ms && worker->entry.member.attempt == record->attempt &&
            worker->pod->object.created_ms > latest_ms && !repeats_a_finished_companion(job, worker))
            return true;
    return false;
}

static bool lacks_pods(const struct driver_job *job, const struct companion *companion)
{
    int64_t count = 0;
    VEC_EACH(struct worker, worker, &job->owned->workers)
        count += worker->entry.member.attempt == job->record->attempt &&
                 str_eq(worker->pod->replicated_job, companion->name);
    return count < companion->pods;
}

/* A companion that lacks pods comes before the workers, and one that others wait for before the rest. */
static struct dry_run_sample find_missing(struct drivers *drivers, const struct driver_job *job)
{
    struct dry_run_sample sample = {.kind = KIND_POD};
    LIST_EACH(struct companion, companion, job->spec->companions)
        if (lacks_pods(job, companion) && !(sample.companion && sample.companion->start_first))
            sample.companion = companion;

    struct arena *arena = drivers->step->scratch;
    const char *jobset = job->record->jobset_name;

    /* JobSet makes the Service first, so without one it has yet to try. */
    if (!cache_entry_named(drivers->cache, KIND_SERVICE, job->spec->object.namespace, jobset))
        return (struct dry_run_sample){.kind = KIND_COUNT};
    for (int64_t index = 0; index < (sample.companion ? 1 : record_granted(job->record)); index++) {
        const char *name = sample.companion ? names_companion_job(arena, sample.companion, jobset)
                                            : names_batch_job(arena, job->spec, jobset, index);
        if (!cache_entry_named(drivers->cache, KIND_BATCH_JOB, job->spec->object.namespace, name))
            sample.kind = KIND_BATCH_JOB;
    }
    return sample;
}

bool jobset_keep_pod(struct drivers *drivers, const struct driver_job *job, struct worker *worker)
{
    if (worker->adopted || worker->entry.backoff.refused || !str_eq(worker->pod->ownership.owner_kind, "Job"))
        return true;
    struct write write = write_to(&worker->entry, WRITE_KEEP_POD);
    write.owner = job->spec;
    outbox_add(drivers->outbox, URGENCY_RECOVERY, &worker->entry, write);
    return false;
}

/* A JobSet would make its Jobs again, so they go only once it is on its way out. */
static void stop(struct drivers *drivers, const struct driver_job *job, const struct vec *children)
{
    (void)job;
    enum kind kind = KIND_BATCH_JOB;
    VEC_EACH(struct entry, entry, children)
        kind = entry->object->kind == KIND_JOBSET ? KIND_JOBSET : kind;
    VEC_EACH(struct entry, entry, children)
        if (entry->object->kind == kind)
            outbox_add(drivers->outbox, URGENCY_RECOVERY, entry, write_to(entry, WRITE_DELETE));
}

const struct workload_driver jobset_driver = {
    .kind = KIND_JOBSET,
    .kind_name = "JobSet",
    .read_request = read_request,
    .runner_name = names_jobset,
    .pin = names_pin,
    .find_conflict = find_conflict,
    .count_pods = count_pods,
    .observe = observe,
    .has_replaced_pod = has_replaced_pod,
    .find_missing = find_missing,
    .repair = stuck_jobs_repair,
    .keep_pod = jobset_keep_pod,
    .stop = stop,
};
