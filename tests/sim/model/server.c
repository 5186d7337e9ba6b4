#include "server.h"

#include <inttypes.h>
#include <string.h>

#include "clone.h"
#include "slicing.h"
#include "workload.h"

void server_fini(struct server *server)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        map_fini(&server->objects[kind]);
        vec_fini(&server->changes[kind]);
    }
}

struct stored *server_find(const struct world *world, enum kind kind, const char *namespace, const char *name)
{
    char key[2 * 256];
    if (!namespace)
        return map_get(&world->server.objects[kind], name);
    stpcpy(stpcpy(stpcpy(key, namespace), "/"), name);
    return map_get(&world->server.objects[kind], key);
}

void *server_blank(struct world *world, enum kind kind, const char *namespace, const char *name)
{
    struct object *object = arena_alloc(world->arena, 1, object_size(kind));
    object->kind = kind;
    object->namespace = namespace;
    object->name = name;
    object->key = namespace ? arena_printf(world->arena, "%s/%s", namespace, name) : name;
    object->generation = 1;
    if (kind == KIND_JOB)
        ((struct tpu_job *)object)->status = &no_record;
    return object;
}

void *server_draft(struct world *world, const struct stored *stored)
{
    return arena_copy(world->arena, stored->object, 1, object_size(stored->object->kind));
}

void server_commit(struct world *world, struct stored *stored, void *draft)
{
    struct object *object = draft;
    const struct object *before = stored->object;
    object->version = arena_printf(world->arena, "%" PRId64, ++world->server.version);
    stored->object = object;

    struct change *change = NEW(world, struct change);
    *change = (struct change){object, stored->gone, world->now_ms};
    vec_push(&world->server.changes[object->kind], change);
    world_announce(world, stored, before);
}

struct stored *server_add(struct world *world, void *blank, struct stored links)
{
    struct object *object = blank;
    object->uid = arena_printf(world->arena, "%08" PRIx64 "-%" PRId64, random_next(&world->random) >> 32U,
                               world->server.version);
    object->created_ms = whole_seconds(world->now_ms);
    struct stored *stored = arena_copy(world->arena, &links, 1, sizeof links);
    map_put(&world->server.objects[object->kind], object->key, stored);
    if (stored->worker)
        stored->worker->pod = stored;
    server_commit(world, stored, object);
    return stored;
}

void server_remove(struct world *world, struct stored *stored)
{
    if (stored->gone)
        return;
    stored->gone = true;
    map_remove(&world->server.objects[stored->object->kind], stored->object->key);
    server_commit(world, stored, server_draft(world, stored));
}

/* A second request can only shorten the grace period, which still counts from the first. */
static void delete_pod(struct world *world, struct stored *stored, bool force)
{
    const struct pod *old = stored->pod;
    bool at_once = force || !old->node || pod_has_ended(old) || !stored->worker;
    if (old->object.deleted_ms && !at_once)
        return;
    struct pod *pod = server_draft(world, stored);
    int64_t asked_ms =
        old->object.deleted_ms ? old->object.deleted_ms - old->grace_ms : whole_seconds(world->now_ms);
    pod->grace_ms = at_once ? 0 : stored->worker->run->spec->template.grace_ms;
    pod->object.deleted_ms = asked_ms + pod->grace_ms;
    server_commit(world, stored, pod);
    if (!pod->grace_ms)
        server_remove(world, stored);
}

void server_delete(struct world *world, struct stored *stored, bool force)
{
    if (stored->gone)
        return;
    enum kind kind = stored->object->kind;
    if (kind == KIND_POD) {
        delete_pod(world, stored, force);
    } else if (kind == KIND_GKE_SLICE) {
        slicing_delete(world, stored);
    } else if (kind != KIND_JOB || (!stored->job->has_finalizer && !stored->job->other_finalizers.len)) {
        server_remove(world, stored);
    } else if (!stored->object->deleted_ms) {
        struct object *object = server_draft(world, stored);
        object->deleted_ms = whole_seconds(world->now_ms);
        object->generation++;
        server_commit(world, stored, object);
    }
}
