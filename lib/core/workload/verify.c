#include "core/workload/verify.h"

#include "core/cache/member.h"
#include "core/workload/formation.h"
#include "core/workload/record.h"
#include "core/workload/side_requests.h"

bool verify_sees_objects(const struct job *job)
{
    VEC_EACH(struct entry, entry, &job->entry.owned->children)
        if (entry->member.attempt == job->record->attempt)
            return true;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers)
        if (worker->entry.member.attempt == job->record->attempt)
            return true;
    return false;
}

bool verify_runner_is_known(struct outbox *outbox, struct job *job)
{
    VEC_EACH(struct entry, pod, &job->entry.owned->gated)
        if (pod->backoff.in_flight)
            return false;
    if (job->spec->workload) /* its source is in the cache, and is started under its version */
        return !job->source || !job->source->backoff.in_flight;
    if (job->entry.owned->jobset_attempt >= job->record->attempt || job->read_attempt == job->record->attempt)
        return true;
    const char *name = arena_strdup(outbox->step->scratch, job->record->jobset_name);
    side_request_add(outbox, URGENCY_RECOVERY, job,
                     (struct write){.type = WRITE_READ,
                                    .kind = job->driver->kind,
                                    .namespace = job->spec->object.namespace,
                                    .name = name});
    return false;
}

bool verify_sees_live_pod(const struct job *job)
{
    VEC_EACH(struct worker, worker, &job->entry.owned->workers)
        if (!worker_has_stopped(worker))
            return true;
    return false;
}

bool verify_all_seem_stopped(struct outbox *outbox, struct job *job)
{
    const struct record *stored = record_stored(job);
    if (stored->stage != STAGE_ENDING || stored->attempt != job->record->attempt ||
        !verify_runner_is_known(outbox, job))
        return false;
    VEC_EACH(struct entry, entry, &job->entry.owned->children)
        if (!entry_is_leaving(entry) && !(job->source && stored->ending.cause == CAUSE_COMPLETED))
            return false;
    return !verify_sees_live_pod(job);
}

bool verify_pods_stopped(struct workloads *workloads, struct job *job)
{
    if (job->counted_attempt == job->record->attempt)
        return true;
    side_request_add(workloads->outbox, URGENCY_RECOVERY, job,
                     (struct write){.type = WRITE_COUNT_PODS,
                                    .kind = KIND_POD,
                                    .namespace = job->spec->object.namespace,
                                    .name = job->spec->object.name,
                                    .owner = job->spec,
                                    .lookalikes = member_lookalikes(workloads->cache,
                                                                    workloads->step->scratch, &job->entry)});
    return false;
}

bool verify_hosts(struct workloads *workloads, struct job *job)
{
    if (!job->verification)
        job->verification = ++workloads->verifications;
    bool all_read = formation_verify(workloads, job);
    LIST_EACH(struct holding, holding, job->record->slices) {
        VEC_EACH(struct host, host, &fleet_unit(workloads->fleet, holding->name)->hosts) {
            if (host->read_for >= job->verification)
                continue;
            all_read = false;
            outbox_add_pending(workloads->outbox, URGENCY_RECOVERY,
                               (struct pending_write){write_to(&host->entry, WRITE_READ), &host->entry,
                                                      &host->entry.backoff, workloads->verifications});
        }
    }
    return all_read;
}
