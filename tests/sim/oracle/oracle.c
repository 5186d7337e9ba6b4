#include "checks.h"

#include "core/types/keys.h"

enum { MOST_ATTEMPTS = 100 }; /* far more than any storm can cause */

bool is_informed(const struct world *world, const struct request *request)
{
    return request->sender->core && oracle_of(world)->surprised_ms < request->knew_until_ms;
}

bool record_holds(const struct record *record, const char *slice)
{
    LIST_EACH(struct holding, holding, record->slices)
        if (str_eq(holding->name, slice))
            return true;
    return false;
}

bool record_has_host(const struct world *world, const struct record *record, const struct host *host)
{
    LIST_EACH(struct holding, holding, record->slices)
        if (slice_has(fleet_find_slice(world, holding->name), host))
            return true;
    return false;
}

bool record_overlaps(const struct world *world, const struct record *record, const struct slice *slice)
{
    LIST_EACH(struct holding, holding, record->slices)
        if (slices_overlap(fleet_find_slice(world, holding->name), slice))
            return true;
    return false;
}

bool list_names(text_list names, const char *name)
{
    return str_index(name, names.at, names.len) >= 0;
}

bool record_evicts(const struct record *record, const struct job *victim)
{
    LIST_EACH(struct victim, named, record->reservation.victims)
        if (str_eq(named->uid, victim->stored->object->uid) && named->attempt == record_of(victim)->attempt)
            return true;
    return false;
}

const struct job *holder_of(const struct world *world, const char *slice, const struct job *except)
{
    JOB_EACH(job, world)
        if (job != except && record_overlaps(world, record_of(job), fleet_find_slice(world, slice)))
            return job;
    return NULL;
}

const struct tpu_queue *queue_of(const struct world *world, const struct job *job)
{
    const struct stored *stored =
        server_find(world, KIND_QUEUE, NULL, str_or(job->stored->job->queue, "default"));
    return stored ? stored->queue : NULL;
}

int64_t priority_of(const struct world *world, const struct job *job)
{
    const struct stored *stored =
        server_find(world, KIND_PRIORITY_CLASS, NULL, job->stored->job->priority_class);
    return stored ? stored->priority_class->value : 0;
}

bool slice_suits(const struct slice *slice, const struct job *job, const char *flavor, const char *zone)
{
    const struct tpu_job *spec = job->stored->job;
    LIST_EACH(struct label, wanted, spec->template.node_selector)
        if (str_eq(wanted->key, LABEL_ZONE) && !str_eq(wanted->value, zone))
            return false;
    if (!slice)
        return false;
    bool is_joined = slice->partition && slice == slice->parent && job->shape->hosts > slice->shape->hosts;
    return (slice == slice->parent || spec->allow_subslice || slice->partition) &&
           (slice->shape == job->shape || is_joined) && str_eq(slice->flavor, flavor) &&
           str_eq(slice->pool.zone, zone) && (!spec->flavors.len || list_names(spec->flavors, flavor));
}

/* The JobSet of an earlier job of that name is being collected, and is only a delay. */
bool is_creatable(const struct job *job)
{
    return !job->malformed && job->veto == VETO_NONE && !(is_present(job->namesake) && !job->namesake->run);
}

static void judge_record(struct world *world, const struct request *request, struct job *job)
{
    struct transition change = {request, job, key_of(job), record_of(job), request->write.status};
    if (change.after->stage == STAGE_CLAIMED &&
        (change.before->stage != STAGE_CLAIMED || change.before->attempt != change.after->attempt)) {
        job->claimed_ms = request->knew_until_ms;
        job->claimed_checkpoint = change.after->progress.checkpoint;
    }
    if (change.after->attempt > MOST_ATTEMPTS)
        world_fail(world, PROMISE_PROGRESS, "%s is started over and over", change.key);
    holding_judge_record(world, &change);
    usage_judge_record(world, &change);
    eviction_judge_record(world, &change);
    blame_judge_record(world, &change);
}

static void judge_checkpoint(struct world *world, const struct job *job, const struct record *after)
{
    const char *stored = record_of(job)->progress.checkpoint, *next = after->progress.checkpoint;
    if (checkpoint_number(next) < checkpoint_number(stored))
        world_fail(world, PROMISE_CHECKPOINTS, "%s goes back from checkpoint %s to %s", key_of(job), stored,
                   str_or(next, "none"));
}

static void judge_launch(struct world *world, const struct request *request, const struct launch *launch)
{
    const struct job *job = handlers_job(world, launch->job);
    const struct run *run = latest_run(job);
    if (run->late)
        return;
    holding_judge_jobset(world, request, run);
    slices_judge_launch(world, request, run);
    if (checkpoint_number(launch->resume_from) < checkpoint_number(job->claimed_checkpoint))
        world_fail(world, PROMISE_CHECKPOINTS, "%s does not resume from %s", key_of(job),
                   job->claimed_checkpoint);
}

static void judge_landing(struct world *world, const struct request *request)
{
    const struct write *write = &request->write;
    const struct stored *target = server_find(world, write->kind, write->namespace, write->name);
    if ((write->type == WRITE_STATUS || write->type == WRITE_PROGRESS) && write->kind == KIND_JOB)
        judge_checkpoint(world, target->truth, write->status);

    if (write->type == WRITE_STATUS && write->kind == KIND_JOB)
        judge_record(world, request, target->truth);
    else if (write->type == WRITE_NODE_LABELS)
        holding_judge_labels(world, request, target);
    else if (write->type == WRITE_CREATE_JOBSET)
        judge_launch(world, request, write->launch);
    else if (request->opens_run)
        judge_launch(world, request, write->source->launch);
    else if (write->type == WRITE_START || write->type == WRITE_END)
        gangs_judge_write(world, request, target);
    else if (write->kind == KIND_GKE_SLICE)
        slices_judge_write(world, request, target);
    else if (write->type == WRITE_REQUEST_CAPACITY)
        capacity_judge_creation(world, request);
    else if (write->type == WRITE_FINALIZER && !write->add_finalizer)
        holding_judge_release(world, request, target->truth);
    else if (write->type == WRITE_DELETE && write->force && target->worker)
        holding_judge_force(world, request, target->worker);
    else if (write->type == WRITE_DELETE && !target->truth && !target->run && !target->worker &&
             !target->scale_up && !target->gang && write->kind != KIND_SLICE)
        world_fail(world, PROMISE_NOT_IN_VAIN, "%s is a foreign, and is deleted", target->object->key);

    if (!request->sender->core)
        oracle_of(world)->surprised_ms = world->now_ms;
}

static void count_dry_runs(struct world *world, const struct request *request)
{
    oracle_of(world)->dry_runs += request->write.type == WRITE_DRY_RUN;
}

static void judge_confirmation(struct world *world, const struct report *report)
{
    const struct stored *stored = map_get(&world->server.objects[KIND_JOB], report->job_key);
    if (!stored || !str_eq(stored->object->uid, report->job_uid) ||
        stored->job->status->attempt != report->attempt)
        return;
    if (checkpoint_number(stored->job->status->progress.checkpoint) < checkpoint_number(report->checkpoint))
        world_fail(world, PROMISE_CHECKPOINTS, "checkpoint %s of %s is confirmed, but not stored",
                   report->checkpoint, report->job_key);
}

void oracle_attach(struct world *world)
{
    world->observer = (struct observer){count_dry_runs, judge_landing, blame_note_list, judge_confirmation,
                                        NEW(world, struct oracle)};
}
