#include "namespaces.h"

#include "gangs.h"
#include "manifests.h"
#include "trace.h"
#include "util/str.h"
#include "workload.h"

static const enum kind kinds[] = {
    KIND_POD,          KIND_JOB,         KIND_JOBSET,       KIND_BATCH_JOB,
    KIND_SERVICE,      KIND_REQUEST,     KIND_POD_TEMPLATE, KIND_LEADER_WORKER_SET,
    KIND_STATEFUL_SET, KIND_RAY_CLUSTER, KIND_BUDGET};

struct deletion {
    struct stored *namespace;
    size_t first_kind, steps;
    bool has_found_any; /* in this round of all kinds */
};

bool namespace_is_open(const struct world *world, const char *name)
{
    const struct stored *namespace = server_find(world, KIND_NAMESPACE, NULL, name);
    return namespace && !namespace->object->deleted_ms;
}

static void create_again(struct world *world, void *subject)
{
    manifest_add_namespace(world, ((const struct stored *)subject)->object->name);
}

static void delete_content(struct world *world, struct stored *stored)
{
    if (stored->truth && !stored->object->deleted_ms)
        stored->truth->edited_ms = world->now_ms;
    if (stored->worker)
        stored->worker->struck = stored->worker->run->struck = true;
    if (stored->gang)
        gang_note_struck(world, stored);
    if (stored->run)
        stored->run->struck = true;
    server_delete(world, stored, false);
}

static void delete_next_kind(struct world *world, void *subject)
{
    struct deletion *deletion = subject;
    enum kind kind = kinds[(deletion->first_kind + deletion->steps++) % ARRAY_LEN(kinds)];
    MAP_EACH(struct stored, stored, &world->server.objects[kind]) {
        if (str_eq(stored->object->namespace, deletion->namespace->object->name)) {
            deletion->has_found_any = true;
            delete_content(world, stored);
        }
    }
    if (deletion->steps % ARRAY_LEN(kinds)) {
        world_after(world, world_latency(world), delete_next_kind, deletion);
    } else if (deletion->has_found_any) {
        deletion->has_found_any = false;
        world_after(world, 15 * SECOND_MS, delete_next_kind, deletion);
    } else {
        server_remove(world, deletion->namespace);
        world_after(world, random_between(&world->random, 0, MINUTE_MS), create_again, deletion->namespace);
    }
}

void namespace_delete(struct world *world, struct stored *namespace)
{
    if (namespace->object->deleted_ms)
        return;
    TRACE(world, "fault: someone deletes the namespace %s", namespace->object->name);
    struct object *draft = server_draft(world, namespace);
    draft->deleted_ms = whole_seconds(world->now_ms);
    server_commit(world, namespace, draft);

    VEC_EACH(struct job, job, &world->jobs)
        if (str_eq(job->stored->object->namespace, draft->name))
            job->edited_ms = world->now_ms;

    struct deletion *deletion = NEW(world, struct deletion);
    *deletion = (struct deletion){namespace, .first_kind = random_index(&world->random, ARRAY_LEN(kinds))};
    world_after(world, random_between(&world->random, 0, 5 * SECOND_MS), delete_next_kind, deletion);
}
