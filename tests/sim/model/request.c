#include "request.h"

#include "clone.h"
#include "digest.h"
#include "handlers.h"
#include "trace.h"
#include "workload.h"

enum { LATEST_LANDING_MS = 30 * SECOND_MS };

static const struct tpu_job *copy_identity(struct arena *arena, const struct tpu_job *job)
{
    struct tpu_job *copy = arena_alloc(arena, 1, sizeof *copy);
    copy->object.key = arena_strdup(arena, job->object.key);
    copy->object.uid = arena_strdup(arena, job->object.uid);
    copy->object.version = arena_strdup(arena, job->object.version);
    return copy;
}

static const struct launch *copy_launch(struct arena *arena, const struct launch *launch)
{
    struct launch *copy = arena_copy(arena, launch, 1, sizeof *launch);
    copy->job = copy_identity(arena, launch->job);
    copy->jobset_name = arena_strdup(arena, launch->jobset_name);
    copy->claim = arena_strdup(arena, launch->claim);
    copy->accelerator_label = arena_strdup(arena, launch->accelerator_label);
    copy->topology = arena_strdup(arena, launch->topology);
    copy->resume_from = arena_strdup(arena, launch->resume_from);
    copy->source = NULL;
    copy->flavor = NULL;
    copy->sample = NULL;
    return copy;
}

static const struct capacity_request *copy_capacity_request(struct arena *arena,
                                                            const struct capacity_request *capacity)
{
    struct capacity_request *copy = arena_copy(arena, capacity, 1, sizeof *capacity);
    copy->launch = copy_launch(arena, capacity->launch);
    copy->request = arena_strdup(arena, capacity->request);
    copy->avoids = arena_strdup(arena, capacity->avoids);
    copy->zone = arena_strdup(arena, capacity->zone);
    const char **pools = LIST_EDIT(arena, copy->avoided);
    for (size_t i = 0; i < copy->avoided.len; i++)
        pools[i] = arena_strdup(arena, pools[i]);
    return copy;
}

/* The model's sources outlive every core. */
static const struct source_write *copy_source_write(struct arena *arena, const struct source_write *details)
{
    struct source_write *copy = arena_copy(arena, details, 1, sizeof *details);
    struct object identity = {.key = arena_strdup(arena, details->object->key),
                              .uid = arena_strdup(arena, details->object->uid)};
    copy->object = arena_copy(arena, &identity, 1, sizeof identity);
    copy->existing = NULL;
    copy->refusal = copy->reason = copy->message = NULL;
    copy->digest = arena_strdup(arena, details->digest);
    copy->group = arena_strdup(arena, details->group);
    copy->pool = arena_strdup(arena, details->pool);
    copy->gke_slice = arena_strdup(arena, details->gke_slice);
    copy->launch = details->launch ? copy_launch(arena, details->launch) : NULL;
    return copy;
}

static struct write copy_write(struct arena *arena, struct write write)
{
    write.namespace = arena_strdup(arena, write.namespace);
    write.name = arena_strdup(arena, write.name);
    write.uid = arena_strdup(arena, write.uid);
    write.version = arena_strdup(arena, write.version);
    if (write.type == WRITE_STATUS || write.type == WRITE_PROGRESS) {
        write.status = layout_clone(write.layout, write.status, arena);
    } else if (write.type == WRITE_NODE_LABELS) {
        write.managed = clone_managed_labels(arena, write.managed);
        write.node = NULL;
    } else if (write.type == WRITE_CREATE_JOBSET || write.type == WRITE_DRY_RUN) {
        write.launch = copy_launch(arena, write.launch);
    } else if (write.type == WRITE_REQUEST_CAPACITY) {
        write.capacity_request = copy_capacity_request(arena, write.capacity_request);
    } else if (write.type == WRITE_KEEP_POD || write.type == WRITE_COUNT_PODS) {
        write.owner = copy_identity(arena, write.owner);
        const char **uids = LIST_EDIT(arena, write.lookalikes);
        for (size_t i = 0; i < write.lookalikes.len; i++)
            uids[i] = arena_strdup(arena, uids[i]);
    } else if (write.type >= WRITE_GANG && write.type <= WRITE_HAND_BACK) {
        write.source = copy_source_write(arena, write.source);
    } else if (write.type == WRITE_CREATE_GKE_SLICE || write.type == WRITE_CLAIM_GKE_SLICE) {
        struct gke_slice *slice = arena_copy(arena, write.gke_slice, 1, sizeof *slice);
        clone_gke_slice(arena, slice);
        write.gke_slice = slice;
    } else if (write.type == WRITE_EVENT) {
        write.event.reason = arena_strdup(arena, write.event.reason);
        write.event.message = arena_strdup(arena, write.event.message);
    }
    return write;
}

static void answer(struct world *world, void *subject)
{
    struct request *request = subject;
    struct process *sender = request->sender;
    if (!sender->core)
        return;
    struct outcome outcome = {.result = request->garbled ? RESULT_UNKNOWN : request->result,
                              .message = request->message};
    if (outcome.result == RESULT_APPLIED)
        outcome.renewed_ms = request->renewed_ms;
    if (outcome.result == RESULT_APPLIED && request->reply)
        outcome.object = clone_object(request->reply);
    if (world->tracing)
        trace_outcome(world, request, outcome.result);
    request->answered_ms = world->now_ms;
    vec_remove(&sender->requests, request);
    core_write_done(sender->core, request->write.id, &outcome);
    sender->due_ms = world->now_ms;
}

static void land(struct world *world, void *subject)
{
    struct request *request = subject;
    if (request->lost)
        return;
    request->lost = true;
    handlers_serve(world, request);
    if (request->resent)
        handlers_serve(world, request);
    if (!request->orphaned)
        world_after(world, world_latency(world), answer, request);
}

void request_orphan(struct world *world, struct request *request)
{
    if (request->orphaned || request->lost)
        return;
    request->orphaned = true;
    if (random_chance(&world->random, 400))
        return;
    request->lost = true;
    if (random_chance(&world->random, 300))
        return;
    struct request *late = arena_copy(world->arena, request, 1, sizeof *request);
    late->lost = false;
    world_after(world, random_between(&world->random, 0, LATEST_LANDING_MS), land, late);
}

enum write_fault {
    WRITE_FAULT_TURNED_AWAY,
    WRITE_FAULT_TIMED_OUT,
    WRITE_FAULT_REPLY_LOST,
    WRITE_FAULT_SENT_TWICE,
    WRITE_FAULT_COUNT
};

static void befall(struct world *world, struct request *request, enum write_fault write_fault)
{
    request->message = "the connection failed";
    request->garbled = write_fault == WRITE_FAULT_TIMED_OUT || write_fault == WRITE_FAULT_REPLY_LOST;
    request->resent = write_fault == WRITE_FAULT_SENT_TWICE;
    if (write_fault == WRITE_FAULT_TURNED_AWAY) {
        request->lost = true;
        request->result = RESULT_RETRY;
    } else if (write_fault == WRITE_FAULT_TIMED_OUT) {
        request_orphan(world, request);
    }
    if (write_fault == WRITE_FAULT_TURNED_AWAY || write_fault == WRITE_FAULT_TIMED_OUT)
        world_after(world, world_latency(world), answer, request);
}

static void follow_script(struct world *world, struct request *request, enum delivery delivery)
{
    if (delivery == DELIVERY_TURNED_AWAY)
        befall(world, request, WRITE_FAULT_TURNED_AWAY);
    if (delivery == DELIVERY_TIMED_OUT) {
        request->orphaned = request->garbled = true;
        world_after(world, 0, answer, request);
    }
    if (delivery == DELIVERY_REPLY_LOST)
        befall(world, request, WRITE_FAULT_REPLY_LOST);
    world_after(world, delivery == DELIVERY_REPLY_LOST ? 0 : LATEST_LANDING_MS, land, request);
}

/* The core keeps one write in flight for each job, so the next may have been decided while that one was
 * under way or failing. */
static void date_decision(struct world *world, struct request *request)
{
    const struct write *write = &request->write;
    request->knew_until_ms = request->sent_knowing_ms;
    bool edits_job =
        write->kind == KIND_JOB && (write->type == WRITE_STATUS || write->type == WRITE_FINALIZER);
    const struct stored *target =
        edits_job ? server_find(world, KIND_JOB, write->namespace, write->name) : NULL;
    if (!target)
        return;
    const struct request *last = target->truth->last_edit;
    target->truth->last_edit = request;
    if (!last || last->sender != request->sender)
        return;
    bool failed = last->garbled || last->result != RESULT_APPLIED;
    if (failed || last->answered_ms == world->now_ms)
        request->knew_until_ms =
            failed || last->write.type == WRITE_FINALIZER ? last->knew_until_ms : last->sent_knowing_ms;
}

void request_send(struct world *world, struct process *sender, const struct write *write)
{
    struct request *request = NEW(world, struct request);
    *request = (struct request){.write = copy_write(world->arena, *write),
                                .digest = digest_of_write(write),
                                .sender = sender,
                                .sent_ms = world->now_ms,
                                .sent_knowing_ms = process_knows_until(world, sender)};
    date_decision(world, request);
    vec_push(&world->requests, request);
    vec_push(&sender->requests, request);
    if (world->tracing)
        trace_write(world, request);
    if (world->observer.sent)
        world->observer.sent(world, request);
    enum delivery delivery = world->delivery_of ? world->delivery_of(write) : DELIVERY_USUAL;
    if (delivery != DELIVERY_USUAL) {
        follow_script(world, request, delivery);
        return;
    }
    if (write->type != WRITE_USAGE && random_chance(&world->random, world->rates.write_fault))
        befall(world, request, (enum write_fault)random_index(&world->random, WRITE_FAULT_COUNT));
    world_after(world, world_latency(world), land, request);
}
