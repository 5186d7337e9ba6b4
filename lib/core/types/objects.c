#include "core/types/objects.h"

#include <string.h>

#include "util/str.h"

static const size_t sizes[KIND_COUNT] = {
    [KIND_JOB] = sizeof(struct tpu_job),
    [KIND_QUEUE] = sizeof(struct tpu_queue),
    [KIND_COHORT] = sizeof(struct tpu_queue),
    [KIND_FLAVOR] = sizeof(struct tpu_flavor),
    [KIND_SLICE] = sizeof(struct tpu_slice),
    [KIND_NODE] = sizeof(struct node),
    [KIND_POD] = sizeof(struct pod),
    [KIND_JOBSET] = sizeof(struct child),
    [KIND_BATCH_JOB] = sizeof(struct child),
    [KIND_SERVICE] = sizeof(struct child),
    [KIND_NAMESPACE] = sizeof(struct namespace),
    [KIND_PRIORITY_CLASS] = sizeof(struct priority_class),
    [KIND_REQUEST] = sizeof(struct provisioning_request),
    [KIND_POD_TEMPLATE] = sizeof(struct child),
    [KIND_LEADER_WORKER_SET] = sizeof(struct child),
    [KIND_STATEFUL_SET] = sizeof(struct child),
    [KIND_RAY_CLUSTER] = sizeof(struct child),
    [KIND_RAY_JOB] = sizeof(struct child),
    [KIND_REPLICA_SET] = sizeof(struct replica_set),
    [KIND_BUDGET] = sizeof(struct disruption_budget),
    [KIND_GKE_SLICE] = sizeof(struct gke_slice),
};

const char *const capacity_suffixes[] = {"", "-spot", "-flex"};

size_t object_size(enum kind kind)
{
    return sizes[kind];
}

void *object_new(struct arena *arena, enum kind kind, const char *namespace, const char *name,
                 const char *uid, const char *version)
{
    struct object *object = arena_alloc(arena, 1, sizes[kind]);
    object->arena = arena;
    object->kind = kind;
    object->key = namespace ? arena_printf(arena, "%s/%s", namespace, name) : arena_strdup(arena, name);
    object->namespace = arena_strdup(arena, namespace);
    object->name = object->key + (namespace ? strlen(namespace) + 1 : 0);
    object->uid = arena_strdup(arena, uid);
    object->version = arena_strdup(arena, version);
    if (kind == KIND_JOB)
        ((struct tpu_job *)object)->status = &no_record;
    return object;
}

void object_free(struct object *object)
{
    if (object)
        arena_free(object->arena);
}

int version_order(const char *a, const char *b)
{
    size_t length_a = strlen(str_or(a, "")), length_b = strlen(str_or(b, ""));
    return length_a != length_b ? COMPARE(length_a, length_b) : str_order(a, b);
}

const struct ownership *object_ownership(const struct object *object)
{
    enum kind kind = object->kind;
    if (kind == KIND_POD)
        return &((const struct pod *)object)->ownership;
    return kind_is_child(kind) && kind != KIND_SERVICE ? &((const struct child *)object)->ownership : NULL;
}

static const struct {
    const struct layout *layout;
    size_t offset;
} statuses[KIND_COUNT] = {
    [KIND_JOB] = {.layout = &record_layout},
    [KIND_QUEUE] = {&quota_status_layout, offsetof(struct tpu_queue, status)},
    [KIND_COHORT] = {&quota_status_layout, offsetof(struct tpu_queue, status)},
    [KIND_FLAVOR] = {&flavor_status_layout, offsetof(struct tpu_flavor, status)},
    [KIND_SLICE] = {&slice_status_layout, offsetof(struct tpu_slice, status)},
};

const struct layout *status_layout_of(enum kind kind)
{
    return statuses[kind].layout;
}

const void *object_status(const struct object *object)
{
    if (object->kind == KIND_JOB)
        return ((const struct tpu_job *)object)->status;
    return (const char *)object + statuses[object->kind].offset;
}

bool object_has_status(const struct object *object, const void *status)
{
    return layout_equal(statuses[object->kind].layout, object_status(object), status);
}
