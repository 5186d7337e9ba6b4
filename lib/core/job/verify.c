#include "core/job/verify.h"

#include "core/fleet/fleet.h"
#include "core/job/record.h"
#include "core/member.h"
#include "core/outbox.h"

const struct child *verify_jobset(const struct job *job)
{
    VEC_EACH(struct entry, entry, &job->brood.children)
        if (entry->object->kind == KIND_JOBSET && entry->member.attempt == job->record.attempt)
            return (const struct child *)entry->object;
    return NULL;
}

bool verify_has_offspring(const struct job *job)
{
    VEC_EACH(struct entry, entry, &job->brood.children)
        if (entry->member.attempt == job->record.attempt)
            return true;
    VEC_EACH(struct worker, worker, &job->brood.workers)
        if (worker->entry.member.attempt == job->record.attempt)
            return true;
    return false;
}

bool verify_jobset_is_known(struct core *core, struct job *job)
{
    if (job->brood.jobset_attempt >= job->record.attempt || job->read_attempt == job->record.attempt)
        return true;
    const char *name = arena_strdup(core->scratch, job->record.jobset_name);
    outbox_add_errand(
        core, URGENCY_RECOVERY, job,
        (struct write){
            .type = WRITE_READ, .kind = KIND_JOBSET, .namespace = job->spec->object.namespace, .name = name});
    return false;
}

bool verify_sees_live_pod(const struct job *job)
{
    VEC_EACH(struct worker, worker, &job->brood.workers)
        if (!worker_has_stopped(worker))
            return true;
    return false;
}

bool verify_all_seem_stopped(struct core *core, struct job *job)
{
    const struct record *stored = record_stored(job);
    if (stored->stage != STAGE_ENDING || stored->attempt != job->record.attempt ||
        !verify_jobset_is_known(core, job))
        return false;
    VEC_EACH(struct entry, entry, &job->brood.children)
        if (!entry_is_leaving(entry))
            return false;
    return !verify_sees_live_pod(job);
}

bool verify_pods_stopped(struct core *core, struct job *job)
{
    if (job->counted_attempt == job->record.attempt)
        return true;
    outbox_add_errand(core, URGENCY_RECOVERY, job,
                      (struct write){.type = WRITE_COUNT_PODS,
                                     .kind = KIND_POD,
                                     .namespace = job->spec->object.namespace,
                                     .name = job->spec->object.name,
                                     .owner = job->spec,
                                     .lookalikes = member_lookalikes(core, job)});
    return false;
}

bool verify_hosts(struct core *core, struct job *job)
{
    if (!job->verification)
        job->verification = ++core->verifications;
    bool all_read = true;
    LIST_EACH(struct holding, holding, job->record.slices) {
        VEC_EACH(struct host, host, &fleet_slice(core, holding->name)->hosts) {
            if (host->read_for >= job->verification)
                continue;
            all_read = false;
            outbox_add_read(core, host, core->verifications);
        }
    }
    return all_read;
}
