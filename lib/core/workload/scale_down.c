#include "core/workload/scale_down.h"

#include <string.h>

#include "core/cache/groups.h"
#include "core/workload/record.h"
#include "util/str.h"

#define WAIT_FOR_PODS_MS MINUTE_MS

/* Whether pods of it wait, or those that it has started are all there. */
static bool has_pods(const struct job *job)
{
    const struct owned_objects *owned = job->entry.owned;
    const struct record *record = record_latest(job);
    int64_t started = 0;
    bool has_lost = false;
    VEC_EACH(struct worker, worker, &owned->workers) {
        if (worker->entry.member.attempt != record->attempt)
            continue;
        started++;
        has_lost |= worker->gone || entry_is_leaving(&worker->entry);
    }
    /* One may have gone while no leader watched. */
    has_lost |= record->stage == STAGE_STARTED && record->ready_ms && started < record->workers;
    return has_lost ? groups_first_pod(owned) != NULL : started || groups_count_gated(owned);
}

static size_t before_index(const char *group)
{
    const char *dash = strrchr(group, '-');
    return dash ? (size_t)(dash - group) : 0;
}

static int64_t count_others(const struct workloads *workloads, const struct job *job)
{
    const char *group = job->spec->workload->group;
    size_t length = before_index(group);
    int64_t count = 0;
    for (struct index_link *link = index_first(&workloads->by_source, job->spec->workload->uid); link;
         link = link->next) {
        const struct job *other = CONTAINER_OF(link, struct job, of_source);
        const char *theirs = other->spec->workload->group;
        count += before_index(theirs) == length && strncmp(theirs, group, length) == 0 && has_pods(other);
    }
    return count;
}

void scale_down_review(struct workloads *workloads, struct job *job)
{
    job->is_scaled_down = false;
    if (!job->driver->is_surplus || has_pods(job)) {
        job->without_pods_since_ms = 0;
        return;
    }
    /* An owner makes no new pods while the old ones stop. */
    if (!job->without_pods_since_ms || job->record->stage == STAGE_STARTED ||
        job->record->stage == STAGE_ENDING)
        job->without_pods_since_ms = workloads->step->now_ms;
    requeue_next_step(workloads->step); /* for the others */
    job->is_scaled_down = job->driver->is_surplus(DRIVER_JOB(job), count_others(workloads, job)) ||
                          due_or_requeue(workloads->step, job->without_pods_since_ms + WAIT_FOR_PODS_MS);
}
