#include "core/cache/groups.h"

#include <inttypes.h>

#include "core/types/names.h"
#include "core/types/source.h"
#include "util/str.h"

static struct entry *controller_of(const struct cache *cache, const struct object *object, enum kind kind)
{
    const struct ownership *ownership = object_ownership(object);
    struct entry *owner = cache_entry_named(cache, kind, object->namespace, ownership->owner_name);
    return owner && str_eq(owner->object->uid, ownership->owner_uid) && !entry_is_leaving(owner) ? owner
                                                                                                 : NULL;
}

struct entry *groups_controller_of(const struct cache *cache, const struct pod *pod)
{
    return controller_of(cache, &pod->object,
                         pod->group->owner_kind == KIND_RAY_CLUSTER ? KIND_RAY_CLUSTER : KIND_STATEFUL_SET);
}

static struct group_ref ref_to(struct arena *arena, struct entry *source, const char *group)
{
    if (!source)
        return (struct group_ref){0};
    const struct object *object = source->object;
    const char *name = group ? arena_printf(arena, "%s-%s", object->name, group) : object->name;
    return (struct group_ref){source, group, names_gang(arena, object->kind, name)};
}

/* The workers' StatefulSet belongs to their leader, which the cache lacks if it has no chips. */
static struct group_ref find_in_set(const struct cache *cache, struct arena *arena, const struct pod *pod,
                                    const struct object *stateful_set)
{
    const char *index = arena_printf(arena, "%" PRId64, pod->group->index), *name = pod->group->owner_name;
    const struct ownership *ownership = object_ownership(stateful_set);
    if (!str_eq(ownership->owner_kind, "Pod"))
        return ref_to(arena, controller_of(cache, stateful_set, KIND_LEADER_WORKER_SET), index);
    if (!str_eq(ownership->owner_name, arena_printf(arena, "%s-%s", name, index)))
        return (struct group_ref){0};
    return ref_to(arena, cache_entry_named(cache, KIND_LEADER_WORKER_SET, pod->object.namespace, name),
                  index);
}

static struct group_ref find_in_cluster(const struct cache *cache, struct arena *arena, const struct pod *pod,
                                        struct entry *cluster)
{
    const struct pod_group *group = pod->group;
    if (str_eq(object_ownership(cluster->object)->owner_kind, "RayJob")) {
        struct entry *ray_job = controller_of(cache, cluster->object, KIND_RAY_JOB);
        const struct role *role =
            ray_job ? source_role(object_source(ray_job->object), group->worker_group) : NULL;
        if (!ray_job || (role && group->index < role->jobs))
            return ref_to(arena, ray_job, NULL);
    }
    return ref_to(arena, cluster, arena_printf(arena, "%s-%" PRId64, group->worker_group, group->index));
}

struct group_ref groups_find(const struct cache *cache, struct arena *arena, const struct pod *pod)
{
    struct entry *controller = groups_controller_of(cache, pod);
    if (!controller)
        return (struct group_ref){0};
    return controller->object->kind == KIND_RAY_CLUSTER ? find_in_cluster(cache, arena, pod, controller)
                                                        : find_in_set(cache, arena, pod, controller->object);
}

struct entry *groups_job_of(const struct cache *cache, const struct pod *pod)
{
    struct arena *arena = arena_new();
    struct group_ref ref = groups_find(cache, arena, pod);
    struct entry *job = cache_entry_named(cache, KIND_JOB, pod->object.namespace, ref.gang_name);
    const struct workload_ref *workload = job ? ((const struct tpu_job *)job->object)->workload : NULL;
    bool is_its = ref.source && workload && str_eq(workload->uid, ref.source->object->uid) &&
                  str_eq(workload->group, ref.group);
    arena_free(arena);
    return is_its ? job : NULL;
}

struct worker *groups_first_pod(const struct owned_objects *owned)
{
    struct worker *first = NULL;
    VEC_EACH(struct worker, worker, &owned->gated)
        if (!worker->pod->group->position && !entry_is_leaving(&worker->entry))
            first = worker;
    return first;
}

int64_t groups_count_gated(const struct owned_objects *owned)
{
    int64_t count = 0;
    VEC_EACH(struct worker, worker, &owned->gated)
        count += !entry_is_leaving(&worker->entry);
    return count;
}
