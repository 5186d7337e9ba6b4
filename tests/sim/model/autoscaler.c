#include "autoscaler.h"

#include "core/types/keys.h"
#include "fleet.h"
#include "kubelet.h"
#include "scheduler.h"
#include "trace.h"
#include "util/str.h"
#include "workload.h"

enum { ROUND_MS = 10 * SECOND_MS };

static void empty_pool(struct world *world, struct slice *slice)
{
    TRACE(world, "truth: %s is scaled to zero", slice->name);
    slice->dormant = true;
    slice->disturbed_ms = slice->harmed_ms = world->now_ms;
    HOST_EACH(host, slice) {
        host->state = HOST_DOWN;
        server_remove(world, host->node);
    }
}

static void fill_pool(struct world *world, struct slice *slice, const char *booking)
{
    TRACE(world, "truth: %s is scaled up", slice->name);
    slice->dormant = false;
    world->scale_ups += world->autoscaling;
    slice->disturbed_ms = slice->harmed_ms = world->now_ms;
    HOST_EACH(host, slice) {
        host_register(world, host);
        host_set_label(world, host, LABEL_BOOKING, booking);
    }
}

bool autoscaler_could_serve(const struct slice *slice, const struct job *job, const char *zone)
{
    LIST_EACH(struct label, wanted, job->stored->job->template.node_selector)
        zone = zone ? zone : wanted->value;
    return slice->pool.scalable && slice->shape == job->shape && (!zone || str_eq(slice->pool.zone, zone));
}

static struct slice *find_stock(struct world *world, const struct scale_up *scale_up)
{
    if (random_chance(&world->random, world->rates.stock_out))
        return NULL;
    VEC_EACH(struct slice, slice, &world->slices)
        if (slice->dormant && autoscaler_could_serve(slice, scale_up->job, scale_up->capacity->zone))
            return slice;
    return NULL;
}

static void serve_request(struct world *world, struct stored *stored)
{
    const struct provisioning_request *now = (const struct provisioning_request *)stored->object;
    if (now->failure || now->expired)
        return;
    bool goes_wrong = random_chance(&world->random, world->rates.stock_out / 20);
    struct slice *slice = now->provisioned || goes_wrong ? NULL : find_stock(world, stored->scale_up);
    if (!slice && !goes_wrong)
        return;
    struct provisioning_request *next = server_draft(world, stored);
    if (slice) {
        next->provisioned = true;
        next->booking = stored->object->uid;
        fill_pool(world, slice, next->booking);
    } else if (now->provisioned) {
        next->expired = true;
    } else {
        next->failure = "there is no stock";
    }
    server_commit(world, stored, next);
}

static bool admits_placeholder(const struct slice *slice, const struct scale_up *scale_up)
{
    text_list older = scale_up->capacity->avoided;
    HOST_EACH(host, slice)
        if (is_live_pod(host->foreign_pod) && host->foreign_pod->scale_up &&
            host->foreign_pod->scale_up->job != scale_up->job)
            return false;
    return autoscaler_could_serve(slice, scale_up->job, scale_up->capacity->zone) &&
           str_index(slice->name, older.at, older.len) < 0;
}

static bool bind_placeholder(struct world *world, struct stored *stored)
{
    VEC_EACH(struct slice, slice, &world->slices) {
        if (!admits_placeholder(slice, stored->scale_up))
            continue;
        HOST_EACH(host, slice) {
            if (!scheduler_has_room(host))
                continue;
            struct pod *pod = server_draft(world, stored);
            pod->node = host->name;
            pod->phase = POD_RUNNING;
            host->foreign_pod = stored;
            /* To another job that has just claimed the slice, it is a foreign pod. */
            slice->disturbed_ms = MAX(slice->disturbed_ms, world->now_ms);
            server_commit(world, stored, pod);
            return true;
        }
    }
    return false;
}

static void serve_placeholder(struct world *world, struct stored *stored)
{
    const struct host *host = NULL;
    VEC_EACH(struct slice, slice, &world->slices)
        HOST_EACH(each, slice)
            host = each->foreign_pod == stored ? each : host;
    if (host && host->node->gone)
        server_delete(world, stored, true);
    if (stored->pod->node || bind_placeholder(world, stored) || stored->scale_up->capacity->request)
        return;
    struct slice *slice = find_stock(world, stored->scale_up);
    if (slice) {
        fill_pool(world, slice, NULL);
        bind_placeholder(world, stored);
    }
}

static bool is_idle(const struct slice *slice)
{
    if (slice->dormant || !slice->pool.scalable || slice->disturbed_ms == NEVER_MS)
        return false;
    HOST_EACH(host, slice)
        if (host->workers.len || is_live_pod(host->foreign_pod) || host->node->node->no_scale_down)
            return false;
    return true;
}

static void make_round(struct world *world, void *unused)
{
    if (!world->autoscaling)
        return;
    MAP_EACH(struct stored, stored, &world->server.objects[KIND_REQUEST])
        serve_request(world, stored);
    MAP_EACH(struct stored, stored, &world->server.objects[KIND_POD])
        if (stored->scale_up)
            serve_placeholder(world, stored);
    VEC_EACH(struct slice, slice, &world->slices)
        if (is_idle(slice) && random_chance(&world->random, world->rates.stock_out / 10))
            empty_pool(world, slice);
    world_after(world, ROUND_MS, make_round, unused);
}

void autoscaler_start(struct world *world)
{
    VEC_EACH(struct slice, slice, &world->slices) {
        if (slice->pool.scalable)
            empty_pool(world, slice);
        world->autoscaling |= slice->pool.scalable;
    }
    make_round(world, NULL);
}

enum result autoscaler_take_request(struct world *world, struct request *request, const struct job *job)
{
    const struct write *write = &request->write;
    struct ownership ownership = {.job_uid = job->stored->object->uid,
                                  .request = write->capacity_request->serial,
                                  .owner_kind = "TpuSliceJob",
                                  .owner_name = job->stored->object->name,
                                  .owner_uid = job->stored->object->uid};
    void *blank = server_blank(world, write->kind, write->namespace, write->name);
    if (write->kind == KIND_POD) {
        ((struct pod *)blank)->ownership = ownership;
        ((struct pod *)blank)->wants_chips = true;
        ((struct pod *)blank)->avoids = write->capacity_request->avoids;
    } else {
        ((struct child *)blank)->ownership = ownership;
    }
    struct scale_up *scale_up = NEW(world, struct scale_up);
    *scale_up = (struct scale_up){job, write->capacity_request};
    request->reply =
        server_add(world, blank, (struct stored){.owner = job->stored, .scale_up = scale_up})->object;
    return RESULT_APPLIED;
}

void autoscaler_retire(struct world *world)
{
    world->autoscaling = false;
    world->policy_changed_ms = world->now_ms;
    VEC_EACH(struct slice, slice, &world->slices)
        if (slice->dormant)
            fill_pool(world, slice, NULL);
    MAP_EACH(struct stored, stored, &world->server.objects[KIND_FLAVOR]) {
        struct tpu_flavor *flavor = server_draft(world, stored);
        flavor->provisioning.method = PROVISION_NONE;
        flavor->object.generation++;
        server_commit(world, stored, flavor);
    }
}
