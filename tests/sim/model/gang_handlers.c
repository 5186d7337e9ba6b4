/* The server's side of the writes that concern a gang. */
#include "core/types/record.h"
#include "gangs.h"
#include "handlers.h"
#include "manifests.h"
#include "namespaces.h"
#include "util/str.h"
#include "world.h"

static struct gang *gang_of(const struct world *world, const struct source_write *details)
{
    VEC_EACH(struct gang, gang, &world->gangs)
        if (str_eq(gang->source->object->uid, details->object->uid) && str_eq(gang->group, details->group))
            return gang;
    return NULL;
}

enum result gang_handle_job(struct world *world, struct request *request, struct stored *target)
{
    const struct source_write *details = request->write.source;
    struct gang *gang = gang_of(world, details);
    if (request->write.version ? !target || !str_eq(request->write.version, target->object->version)
                               : !!target)
        return target ? RESULT_CONFLICT : RESULT_GONE;
    if (!gang) {
        world_fail(world, PROMISE_ONE_HOLDER, "%s, of another gang, gets a job", details->object->key);
        return RESULT_INVALID;
    }
    if (!target && !namespace_is_open(world, request->write.namespace))
        return RESULT_REFUSED;

    const struct object *source = gang->source->object;
    struct workload_ref *workload = NEW(world, struct workload_ref);
    *workload = (struct workload_ref){source->kind, source->name, source->uid, gang->group,
                                      .digest = details->digest};
    struct tpu_job *spec =
        target ? server_draft(world, target) : arena_copy(world->arena, gang->spec, 1, sizeof *spec);
    spec->workload = workload;
    spec->queue = details->settings->queue;
    spec->companions.len = 0;
    if (target && !manifest_edit(world, target->truth, spec))
        return RESULT_INVALID;
    if (!target) {
        spec->object =
            *(struct object *)server_blank(world, KIND_JOB, source->namespace, request->write.name);
        gang->job = manifest_submit(world, spec, gang->truth);
        gang->job->stored->owner = gang->source;
        if (gang->source->gone)
            world_announce(world, gang->job->stored, NULL); /* to the garbage collector */
    }
    request->reply = &spec->object;
    return RESULT_APPLIED;
}

static void label(struct ownership *labels, const struct job *job, const struct source_write *details)
{
    labels->job_name = job->stored->object->name;
    labels->job_uid = job->stored->object->uid;
    labels->attempt = details->launch->attempt;
    labels->leads = details->leads;
}

static struct run *run_of(const struct job *job, int64_t attempt)
{
    VEC_EACH(struct run, run, &job->runs)
        if (run->attempt == attempt)
            return run;
    return NULL;
}

static void add_worker(struct world *world, const struct request *request, struct run *run,
                       struct stored *pod)
{
    const struct record *record = run->job->stored->job->status;
    bool is_over = run->job->stored->gone || record->attempt != run->attempt || !record_is_live(record);
    struct worker *worker = NEW(world, struct worker);
    *worker = (struct worker){.run = run,
                              .pod = pod,
                              .batch_job = pod->owner,
                              .pool = str_or(request->write.source->gke_slice, request->write.source->pool),
                              .slice_index = pod->pod->wants_chips ? pod->pod->slice_index : run->slices,
                              .created_ms = world->now_ms,
                              .straggler = is_over && request->orphaned};
    pod->worker = worker;
    vec_push(&run->workers, worker);
    vec_push(&world->unbound, worker);
}

enum result gang_handle_start(struct world *world, struct request *request, struct stored *target)
{
    const struct source_write *details = request->write.source;
    struct job *job = handlers_job(world, details->launch->job);
    struct run *run = run_of(job, details->launch->attempt);
    if (!run && (target == target->gang->source || target->gang->owner)) {
        run = handlers_add_run(world, request, details->launch);
        struct tpu_job *spec = arena_copy(world->arena, run->spec, 1, sizeof *spec);
        spec->companions = target->gang->spec->companions;
        run->spec = spec;
        run->jobset = target->gang->source;
        run->struck = run->jobset->gone; /* its pods are about to be deleted too */
        request->opens_run = true;
    }
    if (!run) {
        world_fail(world, PROMISE_ALL_OR_NONE, "%s is started before its source", target->object->key);
        return RESULT_INVALID;
    }

    void *draft = server_draft(world, target);
    if (target->object->kind == KIND_POD) {
        ((struct pod *)draft)->source = NULL;
        label(&((struct pod *)draft)->ownership, job, details);
        add_worker(world, request, run, target);
    } else {
        if (target->child->source && target->child->source->is_held) {
            gang_edit_source(world, target, &draft)->is_held = false;
            ((struct child *)draft)->suspended = ((struct child *)draft)->is_suspending = false;
        }
        label(&((struct child *)draft)->ownership, job, details);
    }
    return handlers_commit(world, request, target, draft);
}

enum result gang_handle_change(struct world *world, struct request *request, struct stored *target)
{
    enum write_type type = request->write.type;
    void *draft = server_draft(world, target);
    if (type == WRITE_UNTRACK) {
        ((struct pod *)draft)->is_tracked = false;
        return handlers_commit(world, request, target, draft);
    }
    if (type == WRITE_HAND_BACK) {
        world_fail(world, PROMISE_ALL_OR_NONE, "%s is let past the queue", target->object->key);
        return RESULT_REFUSED;
    }
    struct source *source = gang_edit_source(world, target, &draft);
    if (type == WRITE_SUSPEND) {
        source->is_held = ((struct child *)draft)->suspended = true;
        ((struct child *)draft)->is_suspending = true;
    } else if (type == WRITE_END) {
        source->has_ended = true;
    } else {
        source->has_completed_indexes = false;
        for (int64_t i = 0; i < target->gang->jobs->size; i++)
            target->gang->jobs->is_complete[i] = false;
    }
    return handlers_commit(world, request, target, draft);
}
