#include "core/job/unstick.h"

#include "core/job/verify.h"
#include "core/outbox.h"

/* In between, the wait is the attempt's age, so a Job that is idle for some other reason is made again less
 * and less often. */
#define SHORTEST_WAIT_MS (3 * SECOND_MS)
#define LONGEST_WAIT_MS MINUTE_MS

void unstick_read(struct batch_job *batch_job, const struct object *reply)
{
    bool is_idle = reply && ((const struct child *)reply)->idle &&
                   str_eq(reply->version, batch_job->entry.object->version);
    batch_job->finding = is_idle ? FOUND_IDLE : FOUND_SOUND;
}

static bool has_pod(const struct job *job, const struct object *batch_job)
{
    VEC_EACH(struct worker, worker, &job->brood.workers)
        if (worker->entry.member.attempt == job->record.attempt &&
            str_eq(worker->pod->lineage.owner_name, batch_job->name))
            return true;
    return false;
}

static void review(struct core *core, const struct job *job, struct batch_job *batch_job)
{
    struct entry *entry = &batch_job->entry;
    int64_t age_ms = core->now_ms - job->record.jobset_ms;
    if (!batch_job->due_ms)
        batch_job->due_ms = core->now_ms + MIN(MAX(age_ms, SHORTEST_WAIT_MS), LONGEST_WAIT_MS);
    if (batch_job->finding == FOUND_SOUND || !core_due(core, batch_job->due_ms))
        return;
    if (has_pod(job, entry->object)) {
        batch_job->finding = FOUND_SOUND;
        return;
    }
    if (batch_job->finding == FOUND_IDLE) {
        batch_job->finding = FOUND_AND_TOLD;
        const char *message =
            say(core, "Kubernetes has started Job %s but made no pod for it, so the Job is made again",
                entry->object->name);
        outbox_notify(core, &job->spec->object, (struct event){true, "JobRecreated", message});
    }
    /* Only its status tells a Job that is stuck from one whose turn has not come, and the watch has none. */
    outbox_add(core, URGENCY_START, entry, write_to(entry, batch_job->finding ? WRITE_DELETE : WRITE_READ));
}

void unstick_jobs(struct core *core, struct job *job)
{
    if (job->checker.probe.refusals)
        return;
    VEC_EACH(struct entry, entry, &job->brood.children)
        if (entry->object->kind == KIND_BATCH_JOB && !entry_is_leaving(entry) &&
            entry->member.attempt == job->record.attempt)
            review(core, job, (struct batch_job *)entry);
}
