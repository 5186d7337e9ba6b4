#include "scheduler.h"

#include <string.h>

#include "core/types/keys.h"
#include "util/str.h"

#include "workload.h"

bool scheduler_has_room(const struct host *host)
{
    if (!is_present(host->node) || is_live_pod(host->foreign_pod))
        return false;
    const struct node *node = host->node->node;
    if (!node->ready || node->cordoned || node->chips < node->chip_capacity)
        return false;
    LIST_EACH(struct taint, taint, node->taints)
        if (taint->effect != EFFECT_PREFER_NO_SCHEDULE && !str_eq(taint->key, RESOURCE_TPU) &&
            !str_eq(taint->key, LABEL_SPOT))
            return false;
    VEC_EACH(struct worker, worker, &host->workers)
        if (is_live_pod(worker->pod))
            return false;
    return true;
}

/* The pin is <namespace>_<Job>. */
static bool is_pinned_to(const char *pin, const struct object *batch_job)
{
    size_t length = strlen(batch_job->namespace);
    return str_starts(pin, batch_job->namespace) && pin[length] == '_' &&
           str_eq(pin + length + 1, batch_job->name);
}

/* Its pool or, in a cube, its Slice. Outside one it lacks the topology that workers select. */
static const char *domain_of(const struct host *host)
{
    return host->slice->pool.block ? host->node->node->gke_slice : host->slice->pool.name;
}

/* Without pins, JobSet's webhook gives each Job a slice to itself. */
static bool keeps_topology_exclusive(const struct worker *worker, const struct host *host)
{
    VEC_EACH(struct worker, peer, &worker->run->workers)
        if (peer->host && peer->pod->pod->wants_chips &&
            (peer->slice_index == worker->slice_index) != str_eq(domain_of(peer->host), domain_of(host)))
            return false;
    return true;
}

static struct host *find_host(struct world *world, const struct worker *worker)
{
    const struct run *run = worker->run;
    if (companion_of(run, worker->slice_index))
        return fleet_cpu_host(world);
    VEC_EACH(struct slice, slice, &world->slices)
        HOST_EACH(host, slice) {
            const struct managed_labels *managed = &host->node->node->managed;
            if (str_eq(managed->claim, run->claim) && scheduler_has_room(host) && domain_of(host) &&
                (run->job->gang ? !worker->pool || str_eq(worker->pool, domain_of(host))
                 : run->pinned  ? is_pinned_to(managed->pin, worker->batch_job->object)
                                : keeps_topology_exclusive(worker, host)))
                return host;
        }
    return NULL;
}

static void bind_pod(struct world *world, struct worker *worker, struct host *host)
{
    struct pod *pod = server_draft(world, worker->pod);
    pod->node = host->name;
    pod->obstacle = worker->run->bug == BUG_NEVER_STARTS ? "ImagePullBackOff" : NULL;
    worker->host = host;
    worker->bound_ms = world->now_ms;
    if (worker->straggler || worker->run->late) /* it is in the next job's way */
        host->slice->disturbed_ms = MAX(host->slice->disturbed_ms, world->now_ms);
    vec_push(&host->workers, worker);
    server_commit(world, worker->pod, pod);
}

static void schedule(struct world *world, void *unused)
{
    (void)unused;
    size_t left = 0;
    VEC_EACH(struct worker, worker, &world->unbound) {
        struct host *host = worker->pod->gone ? NULL : find_host(world, worker);
        if (host)
            bind_pod(world, worker, host);
        else if (!worker->pod->gone)
            world->unbound.at[left++] = worker;
    }
    world->unbound.len = left;
    world->scheduling = false;
}

void scheduler_wake(struct world *world)
{
    if (world->scheduling || !world->unbound.len)
        return;
    world->scheduling = true;
    world_after(world, world_latency(world), schedule, NULL);
}
