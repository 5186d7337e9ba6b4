/* One Slice: no cube is in two of ours, each follows a record and outlasts its pods, and none is left over.
 */
#include "../model/slicing.h"
#include "checks.h"

int64_t units_per_slice(const struct job *job, const struct slice *unit)
{
    return unit->partition ? job->shape->hosts / unit->shape->hosts : 1;
}

static bool formed_overlaps(const struct formed *formed, const struct slice *slice)
{
    VEC_EACH(struct slice, part, &formed->parts)
        if (slices_overlap(part, slice))
            return true;
    return false;
}

static bool names_slice(const struct record *record, const char *name)
{
    LIST_EACH(struct holding, holding, record->slices)
        if (str_eq(holding->gke_slice, name))
            return true;
    return false;
}

static const struct job *job_of_slice(const struct world *world, const char *name)
{
    JOB_EACH(job, world)
        if (names_slice(record_of(job), name))
            return job;
    return NULL;
}

static void judge_creation(struct world *world, const struct request *request)
{
    const struct write *write = &request->write;
    text_list ids = write->gke_slice->partitions;
    const struct slice *first = slicing_partition(world, ids.at[0]);
    const struct job *job = job_of_slice(world, write->name);
    /* The record may have moved on while the request was under way. */
    if (!job && request->sent_ms == world->now_ms && is_informed(world, request))
        world_fail(world, PROMISE_ONE_SLICE, "%s is created, but no record names it", write->name);
    if (job && units_per_slice(job, first) != (int64_t)ids.len)
        world_fail(world, PROMISE_ONE_SLICE, "%s has the wrong number of partitions", write->name);
    LIST_EACH(const char *, id, ids) {
        const struct slice *part = slicing_partition(world, *id);
        if (!str_eq(part->pool.block, first->pool.block))
            world_fail(world, PROMISE_ONE_SLICE, "%s has cubes of two blocks", write->name);
        MAP_EACH(struct stored, other, &world->server.objects[KIND_GKE_SLICE]) {
            bool is_known = other->gke_slice->claim && !other->formed->is_unexpected;
            bool is_old = other->object->created_ms + SECOND_MS < request->sent_knowing_ms;
            if (formed_overlaps(other->formed, part) && !request->orphaned && (is_known || is_old))
                world_fail(world, PROMISE_ONE_SLICE, "%s takes %s, which is in %s", write->name, *id,
                           other->object->name);
        }
    }
}

static void judge_deletion(struct world *world, const struct request *request, const struct stored *slice)
{
    if (!slice->gke_slice->claim)
        world_fail(world, PROMISE_ONE_SLICE, "%s is not ours, and is deleted", slice->object->name);
    VEC_EACH(struct slice, part, &slice->formed->parts)
        HOST_EACH(host, part)
            VEC_EACH(struct worker, worker, &host->workers)
                if (host->formed == slice->formed && host->state != HOST_DOWN && is_live_pod(worker->pod) &&
                    !worker->straggler && !worker->run->late && is_informed(world, request))
                    world_fail(world, PROMISE_ONE_SLICE, "%s is deleted under %s", slice->object->name,
                               worker->pod->object->key);
}

void slices_judge_write(struct world *world, const struct request *request, const struct stored *target)
{
    if (request->write.type == WRITE_CREATE_GKE_SLICE)
        judge_creation(world, request);
    else if (request->write.type == WRITE_DELETE_GKE_SLICE)
        judge_deletion(world, request, target);
    /* What a dead leader, or a request that was given up, does to a Slice may end the attempt on it. */
    if (request->orphaned && target)
        slicing_note_harm(world, target->formed);
}

/* A watch that lags may still show the labels of an earlier Slice of that name. The pods wait for them. */
static bool is_labelled(const struct request *request, const struct host *host, const struct object *slice)
{
    return str_eq(host->node->node->gke_slice, slice->name) ||
           request->sent_knowing_ms < slice->created_ms + SECOND_MS /* which is rounded down */;
}

void slices_judge_launch(struct world *world, const struct request *request, const struct run *run)
{
    LIST_EACH(struct holding, holding, record_of(run->job)->slices) {
        const struct slice *part = fleet_find_slice(world, holding->name);
        const struct formed *formed = part->hosts->formed;
        bool is_harmed = false;
        LIST_EACH(struct holding, other, record_of(run->job)->slices)
            is_harmed |= fleet_find_slice(world, other->name)->parent->harmed_ms >= request->sent_knowing_ms;
        if (part->partition && !is_harmed && !request->orphaned &&
            !(formed && formed->stored->gke_slice->is_ready &&
              str_eq(formed->stored->gke_slice->claim, run->claim) &&
              is_labelled(request, part->hosts, formed->stored->object)))
            world_fail(world, PROMISE_ONE_SLICE, "%s starts on %s before its Slice is ready",
                       key_of(run->job), part->name);
    }
}

void slices_judge_settled(struct world *world)
{
    MAP_EACH(struct stored, slice, &world->server.objects[KIND_GKE_SLICE])
        if (!job_of_slice(world, slice->object->name) || !slice->gke_slice->is_ready)
            world_fail(world, PROMISE_ONE_SLICE, "%s is left over", slice->object->name);
    JOB_EACH(job, world)
        LIST_EACH(struct holding, holding, record_of(job)->slices)
            if (holding->partition &&
                !server_find(world, KIND_GKE_SLICE, NULL, str_or(holding->gke_slice, "")))
                world_fail(world, PROMISE_ONE_SLICE, "%s runs on %s without a Slice", key_of(job),
                           holding->name);
}
