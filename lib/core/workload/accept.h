/* Resolves a job's shape, names, queue and priority, and says what is wrong with them. */
#pragma once

#include "core/workload/job.h"

/* Fills in job->acceptance, job->problem, the request's shape and the record's description of the request. */
void accept_job(struct workloads *workloads, struct job *job);
void accept_forget(struct workloads *workloads, struct job *job);
static inline bool accept_has_seen(const struct job *job)
{
    return job->acceptance.arena;
}
/* Its queue has been deleted. */
void accept_forget_queue(struct job *job);

/* Each requeues the jobs whose verdict may have changed: with the fleet, with an object whose name they may
 * need, and with what they own. The last accepts NULL. */
void accept_refresh(struct workloads *workloads);
void accept_name_changed(struct workloads *workloads, const char *key);
void accept_recheck_names(struct workqueue *workqueue, struct job *job);
