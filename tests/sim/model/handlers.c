#include "handlers.h"

#include <stdlib.h>
#include <string.h>

#include "util/str.h"

#include "autoscaler.h"
#include "clone.h"
#include "controllers.h"
#include "namespaces.h"
#include "slicing.h"
#include "trace.h"

struct job *handlers_job(const struct world *world, const struct tpu_job *identity)
{
    const struct stored *stored = map_get(&world->server.objects[KIND_JOB], identity->object.key);
    if (stored && str_eq(stored->object->uid, identity->object.uid))
        return stored->truth;
    VEC_EACH(struct job, job, &world->jobs)
        if (str_eq(job->stored->object->uid, identity->object.uid))
            return job;
    abort();
}

static void take_effect(struct world *world, const struct request *request)
{
    if (world->tracing && request->orphaned)
        trace_late(world, request);
    if (world->observer.landing)
        world->observer.landing(world, request);
}

enum result handlers_commit(struct world *world, struct request *request, struct stored *target, void *draft)
{
    take_effect(world, request);
    server_commit(world, target, draft);
    request->reply = draft;
    return RESULT_APPLIED;
}

static enum result put_status(struct world *world, struct request *request, struct stored *target)
{
    const struct write *write = &request->write;
    if (layout_equal(write->layout, object_status(target->object), write->status))
        return RESULT_APPLIED;
    void *draft = server_draft(world, target);
    if (write->type == WRITE_PROGRESS)
        clone_record(world->arena, draft)->progress = ((const struct record *)write->status)->progress;
    else
        clone_status_into(world->arena, draft, write->status);
    return handlers_commit(world, request, target, draft);
}

static enum result put_finalizer(struct world *world, struct request *request, struct stored *target)
{
    bool add = request->write.add_finalizer;
    if (add == target->job->has_finalizer)
        return RESULT_APPLIED;
    if (add && target->object->deleted_ms)
        return RESULT_INVALID;
    struct tpu_job *job = server_draft(world, target);
    job->has_finalizer = add;
    handlers_commit(world, request, target, job);
    if (job->object.deleted_ms)
        server_delete(world, target, false);
    return RESULT_APPLIED;
}

static enum result put_labels(struct world *world, struct request *request, struct stored *target)
{
    struct node *node = server_draft(world, target);
    if (node->managed.guard == GUARD_OURS || request->write.managed.guard == GUARD_OURS)
        node->no_scale_down = request->write.managed.guard != GUARD_NONE;
    node->managed = request->write.managed;
    target->host->labelled_ms = world->now_ms;
    return handlers_commit(world, request, target, node);
}

/* The version of the job from which the core rendered a launch. */
static const struct tpu_job *spec_of(const struct world *world, const struct launch *launch)
{
    const struct vec *changes = &world->server.changes[KIND_JOB];
    for (size_t i = changes->len; i--;) {
        const struct object *object = ((const struct change *)changes->at[i])->object;
        if (str_eq(object->version, launch->job->object.version))
            return (const struct tpu_job *)object;
    }
    abort();
}

static enum result dry_run(struct world *world, struct request *request, struct stored *target)
{
    enum veto veto = handlers_job(world, request->write.launch->job)->veto;
    bool is_pod = request->write.kind == KIND_POD;
    request->message = is_pod ? "violates PodSecurity" : "unknown field \"comand\"";
    if (veto == VETO_JOBSET && !is_pod)
        return RESULT_INVALID;
    if (veto == VETO_PODS && is_pod)
        return RESULT_REFUSED;
    return target ? RESULT_CONFLICT : RESULT_APPLIED;
}

struct run *handlers_add_run(struct world *world, const struct request *request, const struct launch *launch)
{
    struct job *job = handlers_job(world, launch->job);
    struct run *run = NEW(world, struct run);
    *run = (struct run){.job = job,
                        .spec = spec_of(world, launch),
                        .attempt = launch->attempt,
                        .slices = launch->slices,
                        .hosts = launch->hosts,
                        .knew_until_ms = MIN(request->knew_until_ms, job->claimed_ms),
                        .claim = launch->claim,
                        .pinned = launch->pinned,
                        .pods_vetoed = job->veto == VETO_PODS,
                        .done_ms = checkpoint_work_ms(launch->resume_from)};
    const struct record *record = job->stored->job->status;
    run->late = request->orphaned &&
                (job->stored->gone || record->stage != STAGE_CLAIMED || record->attempt != run->attempt);
    if (job->program.bug_attempts-- > 0)
        run->bug = job->program.bug;
    vec_push(&world->runs, run);
    vec_push(&job->runs, run);
    return run;
}

static enum result create_jobset(struct world *world, struct request *request, struct stored *target)
{
    enum result result = dry_run(world, request, target);
    if (result != RESULT_APPLIED)
        return result;
    const struct launch *launch = request->write.launch;
    struct run *run = handlers_add_run(world, request, launch);
    take_effect(world, request);
    controllers_create_jobset(world, run, launch->jobset_name);
    request->reply = run->jobset->object;
    return RESULT_APPLIED;
}

static enum result request_capacity(struct world *world, struct request *request, struct stored *target)
{
    const struct job *job = handlers_job(world, request->write.capacity_request->launch->job);
    request->message = "violates PodSecurity";
    if (target || (job->veto == VETO_PODS && request->write.kind == KIND_POD))
        return target ? RESULT_CONFLICT : RESULT_REFUSED;
    take_effect(world, request);
    return autoscaler_take_request(world, request, job);
}

static enum result create_slice(struct world *world, struct request *request, struct stored *target)
{
    if (target)
        return RESULT_CONFLICT;
    struct tpu_slice *slice = server_blank(world, KIND_SLICE, NULL, request->write.name);
    layout_clear(&slice_status_layout, &slice->status);
    request->reply = server_add(world, slice, (struct stored){0})->object;
    return RESULT_APPLIED;
}

static enum result create_gke_slice(struct world *world, struct request *request, struct stored *target)
{
    if (target)
        return RESULT_CONFLICT;
    take_effect(world, request);
    struct stored *stored = slicing_create(world, request->write.name, request->write.gke_slice);
    stored->formed->is_unexpected = request->orphaned;
    request->reply = stored->object;
    return RESULT_APPLIED;
}

static enum result claim_gke_slice(struct world *world, struct request *request, struct stored *target)
{
    struct gke_slice *draft = server_draft(world, target);
    draft->claim = request->write.gke_slice->claim;
    return handlers_commit(world, request, target, draft);
}

static enum result delete_object(struct world *world, struct request *request, struct stored *target)
{
    take_effect(world, request);
    server_delete(world, target, request->write.force);
    request->reply = NULL;
    return RESULT_APPLIED;
}

static enum result keep_pod(struct world *world, struct request *request, struct stored *target)
{
    struct pod *pod = server_draft(world, target);
    target->owner = handlers_job(world, request->write.owner)->stored;
    pod->ownership.owner_kind = "TpuSliceJob";
    pod->ownership.owner_name = target->owner->object->name;
    pod->ownership.owner_uid = target->owner->object->uid;
    handlers_commit(world, request, target, pod);
    request->reply = NULL;
    return RESULT_APPLIED;
}

static enum result count_pods(struct world *world, struct request *request, struct stored *target)
{
    (void)target;
    request->reply = NULL;
    MAP_EACH(struct stored, pod, &world->server.objects[KIND_POD])
        if (is_live_pod(pod) && str_eq(pod->pod->ownership.job_uid, request->write.owner->object.uid) &&
            str_index(pod->object->uid, request->write.lookalikes.at, request->write.lookalikes.len) < 0)
            return RESULT_CONFLICT;
    return RESULT_APPLIED;
}

static enum result read_lease(struct world *world, struct request *request, struct stored *target)
{
    request->reply = NULL;
    request->renewed_ms = host_renewed_ms(world, target->host);
    return RESULT_APPLIED;
}

enum precondition { NEEDS_NOTHING, NEEDS_OBJECT, NEEDS_UID, NEEDS_VERSION };

static const struct {
    handler_fn *handle;
    enum precondition precondition;
} handlers[] = {
    [WRITE_STATUS] = {put_status, NEEDS_VERSION},
    [WRITE_PROGRESS] = {put_status, NEEDS_VERSION},
    [WRITE_FINALIZER] = {put_finalizer, NEEDS_VERSION},
    [WRITE_NODE_LABELS] = {put_labels, NEEDS_VERSION},
    [WRITE_CREATE_JOBSET] = {create_jobset, NEEDS_NOTHING},
    [WRITE_REQUEST_CAPACITY] = {request_capacity, NEEDS_NOTHING},
    [WRITE_GANG] = {gang_handle_job, NEEDS_NOTHING},
    [WRITE_START] = {gang_handle_start, NEEDS_VERSION},
    [WRITE_SUSPEND] = {gang_handle_change, NEEDS_VERSION},
    [WRITE_END] = {gang_handle_change, NEEDS_VERSION},
    [WRITE_RESET_INDEXES] = {gang_handle_change, NEEDS_VERSION},
    [WRITE_UNTRACK] = {gang_handle_change, NEEDS_UID},
    [WRITE_HAND_BACK] = {gang_handle_change, NEEDS_VERSION},
    [WRITE_CREATE_SLICE] = {create_slice, NEEDS_NOTHING},
    [WRITE_DELETE] = {delete_object, NEEDS_UID},
    [WRITE_CREATE_GKE_SLICE] = {create_gke_slice, NEEDS_NOTHING},
    [WRITE_CLAIM_GKE_SLICE] = {claim_gke_slice, NEEDS_VERSION},
    [WRITE_DELETE_GKE_SLICE] = {delete_object, NEEDS_VERSION},
    [WRITE_KEEP_POD] = {keep_pod, NEEDS_UID},
    [WRITE_DRY_RUN] = {dry_run, NEEDS_NOTHING},
    [WRITE_READ] = {NULL, NEEDS_OBJECT},
    [WRITE_READ_LEASE] = {read_lease, NEEDS_OBJECT},
    [WRITE_COUNT_PODS] = {count_pods, NEEDS_NOTHING},
    [WRITE_EVENT] = {NULL, NEEDS_NOTHING},
    [WRITE_USAGE] = {NULL, NEEDS_NOTHING},
};

void handlers_serve(struct world *world, struct request *request)
{
    const struct write *write = &request->write;
    enum precondition needs = handlers[write->type].precondition;
    handler_fn *handle = handlers[write->type].handle;
    struct stored *target =
        write->name ? server_find(world, write->kind, write->namespace, write->name) : NULL;
    request->reply = target && needs != NEEDS_NOTHING ? target->object : NULL;
    bool creates = write->type == WRITE_CREATE_JOBSET || write->type == WRITE_REQUEST_CAPACITY ||
                   write->type == WRITE_DRY_RUN;
    if (creates && !namespace_is_open(world, write->namespace)) {
        request->message = "the namespace is being terminated";
        request->result = RESULT_REFUSED;
        return;
    }
    if (needs != NEEDS_NOTHING && !target)
        request->result = RESULT_GONE;
    else if ((needs == NEEDS_UID && !str_eq(write->uid, target->object->uid)) ||
             (needs == NEEDS_VERSION && !str_eq(write->version, target->object->version)))
        request->result = RESULT_CONFLICT;
    else
        request->result = handle ? handle(world, request, target) : RESULT_APPLIED;
}
