#include "clone.h"

#include <string.h>

static void own(struct arena *arena, const char **text)
{
    *text = arena_strdup(arena, *text);
}

static void own_status(struct arena *arena, const struct layout *layout, void *status)
{
    memcpy(status, layout_clone(layout, status, arena), layout->size);
}

static void own_ownership(struct arena *arena, struct ownership *ownership)
{
    own(arena, &ownership->job_name);
    own(arena, &ownership->job_uid);
    own(arena, &ownership->jobset);
    own(arena, &ownership->owner_name);
    own(arena, &ownership->owner_uid);
}

struct managed_labels clone_managed_labels(struct arena *arena, struct managed_labels managed)
{
    own(arena, &managed.state);
    own(arena, &managed.claim);
    own(arena, &managed.pin);
    return managed;
}

void clone_gke_slice(struct arena *arena, struct gke_slice *slice)
{
    const char **ids = LIST_EDIT(arena, slice->partitions);
    for (size_t i = 0; i < slice->partitions.len; i++)
        own(arena, &ids[i]);
    own(arena, &slice->topology);
    own(arena, &slice->claim);
}

static void own_node(struct arena *arena, struct node *node)
{
    struct label *labels = LIST_EDIT(arena, node->labels);
    for (size_t i = 0; i < node->labels.len; i++)
        own(arena, &labels[i].value);
    node->managed = clone_managed_labels(arena, node->managed);
    own(arena, &node->hostname);
    own(arena, &node->boot_id);
    own(arena, &node->gke_slice);
}

static void own_pod(struct arena *arena, struct pod *pod)
{
    own_ownership(arena, &pod->ownership);
    own(arena, &pod->node);
    own(arena, &pod->avoids);
    own(arena, &pod->disruption);
    own(arena, &pod->obstacle);
}

static void own_job(struct arena *arena, struct tpu_job *job)
{
    own(arena, &job->accelerator);
    own(arena, &job->topology);
    own(arena, &job->queue);
    own(arena, &job->restart_request);
    if (job->status != &no_record)
        job->status = layout_clone(&record_layout, job->status, arena);
}

static void own_queue(struct arena *arena, struct tpu_queue *queue)
{
    struct quota *quotas = LIST_EDIT(arena, queue->quotas);
    for (size_t i = 0; i < queue->quotas.len; i++)
        own(arena, &quotas[i].flavor);
    own(arena, &queue->parent);
    own_status(arena, &quota_status_layout, &queue->status);
}

struct object *clone_object(const struct object *object)
{
    enum kind kind = object->kind;
    struct object *copy = object_new(arena_with_room(object_size(kind)), kind, object->namespace,
                                     object->name, object->uid, object->version);
    copy->generation = object->generation;
    copy->created_ms = object->created_ms;
    copy->deleted_ms = object->deleted_ms;
    copy->invalid = object->invalid;
    memcpy(copy + 1, object + 1, object_size(kind) - sizeof *object);

    if (kind == KIND_JOB)
        own_job(copy->arena, (struct tpu_job *)copy);
    else if (kind == KIND_QUEUE || kind == KIND_COHORT)
        own_queue(copy->arena, (struct tpu_queue *)copy);
    else if (kind == KIND_SLICE)
        own_status(copy->arena, &slice_status_layout, &((struct tpu_slice *)copy)->status);
    else if (kind == KIND_NODE)
        own_node(copy->arena, (struct node *)copy);
    else if (kind == KIND_POD)
        own_pod(copy->arena, (struct pod *)copy);
    else if (kind == KIND_GKE_SLICE)
        clone_gke_slice(copy->arena, (struct gke_slice *)copy);
    else if (kind_is_child(kind))
        own_ownership(copy->arena, &((struct child *)copy)->ownership);
    return copy;
}

void *clone_status_into(struct arena *arena, struct object *draft, const void *status)
{
    const struct layout *layout = status_layout_of(draft->kind);
    void *copy = layout_clone(layout, status, arena);
    if (draft->kind != KIND_JOB)
        return memcpy((void *)object_status(draft), copy, layout->size);
    ((struct tpu_job *)draft)->status = copy;
    return copy;
}

struct record *clone_record(struct arena *arena, struct tpu_job *draft)
{
    return clone_status_into(arena, &draft->object, draft->status);
}
