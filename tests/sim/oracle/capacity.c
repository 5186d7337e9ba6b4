/* Slices are asked for only by a stored reservation, the asking leads to them, and nothing is left behind. */
#include "../model/autoscaler.h"
#include "../model/handlers.h"
#include "checks.h"
#include "oracle.h"

#define PATIENCE_MS (30 * MINUTE_MS)

void capacity_judge_creation(struct world *world, const struct request *request)
{
    const struct capacity_request *capacity = request->write.capacity_request;
    const struct job *job = handlers_job(world, capacity->launch->job);
    if (record_of(job)->provisioning.serial < capacity->serial)
        world_fail(world, PROMISE_TRUE_USAGE, "%s asks for slices before it has reserved their quota",
                   key_of(job));
}

static int64_t stock_for(const struct world *world, const struct job *job, const char *zone)
{
    int64_t count = 0;
    VEC_EACH(struct slice, slice, &world->slices)
        count += slice->dormant && autoscaler_could_serve(slice, job, zone) &&
                 slice_suits(slice, job, slice->flavor, zone);
    return count;
}

void oracle_judge_provider(struct world *world)
{
    JOB_EACH(job, world) {
        const struct record *record = record_of(job);
        if (!record->reservation.method || record->provisioning.since_ms + PATIENCE_MS > world->now_ms)
            continue;
        VEC_EACH(struct slice, slice, &world->slices)
            if (!record->slices.len && !record->reservation.slices.len &&
                stock_for(world, job, slice->pool.zone) >= job->stored->job->slices)
                world_fail(world, PROMISE_PROGRESS, "%s still waits for slices that are in stock",
                           key_of(job));
    }
}

void capacity_judge_settled(struct world *world)
{
    static const enum kind kinds[] = {KIND_POD, KIND_REQUEST, KIND_POD_TEMPLATE};
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        MAP_EACH(struct stored, stored, &world->server.objects[kinds[i]]) {
            bool is_fulfilled = kinds[i] == KIND_REQUEST &&
                                ((const struct provisioning_request *)stored->object)->provisioned;
            if (stored->scale_up && !(is_fulfilled && record_of(stored->scale_up->job)->slices.len))
                world_fail(world, PROMISE_PROGRESS, "%s is left behind", stored->object->key);
        }
    }
}
