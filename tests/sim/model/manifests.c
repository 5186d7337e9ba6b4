#include "manifests.h"

#include "core/types/keys.h"
#include "gangs.h"
#include "util/str.h"

void manifest_add_namespace(struct world *world, const char *name)
{
    struct namespace *namespace = server_blank(world, KIND_NAMESPACE, NULL, name);
    namespace->is_managed = true;
    APPEND(world, struct label, namespace->labels) = (struct label){"kubernetes.io/metadata.name", name};
    server_add(world, namespace, (struct stored){0});
}

void manifest_add_priority_class(struct world *world, const char *name, int64_t value)
{
    struct priority_class *class = server_blank(world, KIND_PRIORITY_CLASS, NULL, name);
    class->value = value;
    server_add(world, class, (struct stored){0});
}

void manifest_add_reservation(struct world *world, const struct pool *pool)
{
    const char *name = pool->reservation;
    struct tpu_flavor *flavor = server_blank(world, KIND_FLAVOR, NULL, name);
    APPEND(world, struct label, flavor->node_labels) = (struct label){LABEL_RESERVATION, name};
    flavor->price_micros = 1200000;
    if (pool->scalable) {
        APPEND(world, struct label, flavor->node_labels) =
            (struct label){LABEL_ACCELERATOR, pool->shape->accelerator_label};
        APPEND(world, const char *, flavor->provisioning.topologies) = pool->shape->topology;
        flavor->provisioning.method =
            (enum method)RANDOM_OF(&world->random, PROVISION_BY_REQUEST, PROVISION_BY_PODS);
        flavor->provisioning.timeout_ms = RANDOM_OF(&world->random, 0, 30, 300) * SECOND_MS;
    }
    layout_clear(&flavor_status_layout, &flavor->status);
    server_add(world, flavor, (struct stored){0});
}

struct tpu_queue *manifest_queue(struct world *world, enum kind kind, const char *name)
{
    struct tpu_queue *queue = server_blank(world, kind, NULL, name);
    queue->weight_milli = 1000;
    queue->borrow_threshold = INT64_MAX;
    queue->reserve_after_ms = 30 * MINUTE_MS;
    queue->hold_ms = 15 * MINUTE_MS;
    layout_clear(&quota_status_layout, &queue->status);
    return queue;
}

struct tpu_job *manifest_job(struct world *world, const char *namespace, const char *name,
                             const struct shape *shape)
{
    struct tpu_job *job = server_blank(world, KIND_JOB, namespace, name);
    job->accelerator = shape->generation;
    job->topology = shape->topology;
    job->slices = 1;
    job->grow_after_ms = 30 * MINUTE_MS;
    job->replicated_job = "slice";
    job->ttl_ms = UNSET;
    job->max_restarts = 4;
    job->start_timeout_ms = 30 * MINUTE_MS;
    job->template = (struct template){.text = "{}", .chips = shape->host_chips, .grace_ms = 30 * SECOND_MS};
    return job;
}

struct job *manifest_submit(struct world *world, struct tpu_job *spec, struct job truth)
{
    struct job *job = arena_copy(world->arena, &truth, 1, sizeof truth);
    job->edited_ms = world->now_ms;
    vec_push(&world->jobs, job);
    job->stored = server_add(world, spec, (struct stored){.truth = job});
    return job;
}

bool manifest_edit(struct world *world, struct job *job, struct tpu_job *draft)
{
    const struct tpu_job *old = job->stored->job;
    bool same_request = str_eq(old->accelerator, draft->accelerator) &&
                        str_eq(old->topology, draft->topology) &&
                        (old->slices == draft->slices || !job->gang) && str_eq(old->queue, draft->queue) &&
                        old->flavors.at == draft->flavors.at;
    if (job->stored->gone || (old->status->flavor && !same_request))
        return false;
    draft->object.generation++;
    job->edited_ms = world->now_ms;
    server_commit(world, job->stored, draft);
    return true;
}

void manifest_delete(struct world *world, struct job *job)
{
    job->edited_ms = world->now_ms;
    if (job->gang)
        gang_note_struck(world, job->gang->source);
    server_delete(world, job->gang ? job->gang->source : job->stored, false);
}
