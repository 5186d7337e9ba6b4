/* Limits on how many jobs run: a queue's for each namespace, and that of a job's concurrency group. A job at
 * a limit stays in its pending queue, where it is passed over and holds up nobody. */
#pragma once

#include "core/scheduler/scheduler.h"

enum job_limit { LIMIT_NONE, LIMIT_OF_GROUP, LIMIT_OF_NAMESPACE };

static inline bool job_limits_apply(const struct job *job)
{
    return job->request.concurrency.group || job->queue->spec->most_running;
}

/* The limit that keeps a pending job from being admitted now. */
enum job_limit job_limit_reached(struct scheduler *scheduler, const struct job *job);

static inline bool entry_is_at_limit(struct scheduler *scheduler, const struct queue_entry *entry)
{
    return entry->is_limited && job_limit_reached(scheduler, entry->job);
}

/* Frees the queue's counts. */
void job_limits_forget(struct quota_node *queue);
