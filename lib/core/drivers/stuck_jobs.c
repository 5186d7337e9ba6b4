#include "core/drivers/stuck_jobs.h"

#include "util/str.h"

/* A Job is given as long to get a pod as its attempt has existed, within these limits. One that has none for
 * some other reason is therefore made again less and less often. */
#define SHORTEST_WAIT_MS (3 * SECOND_MS)
#define LONGEST_WAIT_MS MINUTE_MS

void stuck_jobs_note_version(struct batch_job *batch_job)
{
    batch_job->due_ms = 0;
    batch_job->finding = FOUND_NOTHING;
}

void stuck_jobs_note_read(struct batch_job *batch_job, const struct object *reply)
{
    bool is_idle = reply && ((const struct child *)reply)->idle &&
                   str_eq(reply->version, batch_job->entry.object->version);
    batch_job->finding = is_idle ? FOUND_IDLE : FOUND_SOUND;
}

static bool has_pod(const struct driver_job *job, const struct object *batch_job)
{
    VEC_EACH(struct worker, worker, &job->owned->workers)
        if (worker->entry.member.attempt == job->record->attempt &&
            str_eq(worker->pod->ownership.owner_name, batch_job->name))
            return true;
    return false;
}

static void review(struct drivers *drivers, const struct driver_job *job, struct batch_job *batch_job)
{
    struct step *step = drivers->step;
    struct entry *entry = &batch_job->entry;
    int64_t age_ms = step->now_ms - job->record->jobset_ms;
    if (!batch_job->due_ms)
        batch_job->due_ms = step->now_ms + MIN(MAX(age_ms, SHORTEST_WAIT_MS), LONGEST_WAIT_MS);
    if (batch_job->finding == FOUND_SOUND || !due_or_requeue(step, batch_job->due_ms))
        return;
    if (has_pod(job, entry->object)) {
        batch_job->finding = FOUND_SOUND;
        return;
    }
    if (batch_job->finding == FOUND_IDLE) {
        batch_job->finding = FOUND_AND_TOLD;
        const char *message = step_printf(
            step, "Kubernetes has started Job %s but made no pod for it, so the Job is made again",
            entry->object->name);
        outbox_add_event(drivers->outbox, &job->spec->object, (struct event){true, "JobRecreated", message});
    }
    /* Only its status tells a Job that is stuck from one whose turn has not come, and the watch may lag. */
    outbox_add(drivers->outbox, URGENCY_START, entry,
               write_to(entry, batch_job->finding ? WRITE_DELETE : WRITE_READ));
}

void stuck_jobs_repair(struct drivers *drivers, const struct driver_job *job)
{
    VEC_EACH(struct entry, entry, &job->owned->children)
        if (entry->object->kind == KIND_BATCH_JOB && !entry_is_leaving(entry) &&
            entry->member.attempt == job->record->attempt)
            review(drivers, job, (struct batch_job *)entry);
}
