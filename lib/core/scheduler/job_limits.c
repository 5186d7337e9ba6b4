#include "core/scheduler/job_limits.h"

#include <stdlib.h>

/* Without a group, of the whole namespace. */
static int64_t *count_of(struct step *step, const struct job *job, const char *group)
{
    struct map *counts = &job->queue->pending->running;
    const char *key = job->entry.object->namespace;
    key = group ? step_printf(step, "%s/%s", key, group) : key;
    if (!map_get(counts, key))
        map_put(counts, key, xcalloc(1, sizeof(int64_t)));
    return map_get(counts, key);
}

static void count_job(struct step *step, const struct job *job)
{
    ++*count_of(step, job, NULL);
    if (job->request.concurrency.group)
        ++*count_of(step, job, job->request.concurrency.group);
}

/* A job for which others are being stopped is admitted without another look, so it counts already. */
static void count_running(struct scheduler *scheduler, struct quota_node *queue)
{
    if (queue->pending->running_revision == scheduler->ledger->revision)
        return;
    job_limits_forget(queue);
    queue->pending->running_revision = scheduler->ledger->revision;
    VEC_EACH(struct job, job, &queue->admitted)
        count_job(scheduler->step, job);
    ENTRY_EACH(entry, &queue->pending->entries)
        if (entry->job && entry->is_limited && entry->job->allocation.account &&
            !record_is_admitted(entry->job->record))
            count_job(scheduler->step, entry->job);
}

enum job_limit job_limit_reached(struct scheduler *scheduler, const struct job *job)
{
    if (job->allocation.account)
        return LIMIT_NONE;
    count_running(scheduler, job->queue);
    const struct concurrency *own = &job->request.concurrency;
    if (own->group && *count_of(scheduler->step, job, own->group) >= own->most_running)
        return LIMIT_OF_GROUP;
    int64_t most = job->queue->spec->most_running;
    return most && *count_of(scheduler->step, job, NULL) >= most ? LIMIT_OF_NAMESPACE : LIMIT_NONE;
}

void job_limits_forget(struct quota_node *queue)
{
    MAP_EACH(int64_t, count, &queue->pending->running)
        free(count);
    map_fini(&queue->pending->running);
}
