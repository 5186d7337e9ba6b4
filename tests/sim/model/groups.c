#include "groups.h"

#include <inttypes.h>

#include "namespaces.h"
#include "trace.h"
#include "world.h"

#define LEADER_LABEL "leader-of"
enum { RETRY_MS = 2 * SECOND_MS };

static bool is_ray(const struct owner *owner)
{
    return owner->stored->object->kind == KIND_RAY_CLUSTER;
}

static bool stays(const struct stored *stored)
{
    return is_present(stored) && !stored->object->deleted_ms;
}

int64_t groups_count_pods(const struct gang *group)
{
    int64_t count = 0;
    for (int64_t host = 0; host < group->truth.shape->hosts; host++)
        count += is_present(group->pods[host]);
    return count;
}

static void add_pod(struct world *world, struct gang *group, int64_t host, struct stored *controller,
                    const char *name)
{
    static const struct source gated = {.digest = ""};
    const struct object *owner = group->source->object;
    struct pod_group *labels = NEW(world, struct pod_group);
    *labels = (struct pod_group){
        owner->kind, owner->name,          is_ray(group->owner) ? "tpu" : NULL, group - group->owner->groups,
        host,        !is_ray(group->owner)};
    struct pod *pod = server_blank(world, KIND_POD, owner->namespace, name);
    pod->ownership = gang_owned_by(is_ray(group->owner) ? "RayCluster" : "StatefulSet", controller);
    pod->wants_chips = true;
    pod->source = &gated;
    pod->group = labels;
    APPEND(world, struct label, pod->labels) = (struct label){host ? "worker-of" : LEADER_LABEL, owner->uid};
    group->pods[host] = server_add(world, pod, (struct stored){.owner = controller, .gang = group});
}

static void delete_pods(struct world *world, struct gang *group)
{
    for (int64_t host = 0; host < group->truth.shape->hosts; host++)
        if (stays(group->pods[host]))
            server_delete(world, group->pods[host], false);
}

static bool has_ended_pod(const struct gang *group)
{
    for (int64_t host = 0; host < group->truth.shape->hosts; host++)
        if (is_present(group->pods[host]) && pod_has_ended(group->pods[host]->pod))
            return true;
    return false;
}

/* KubeRay counts pods that are being deleted, removes any replica, and gives out the lowest free index. */
static void sync_cluster(struct world *world, struct owner *owner)
{
    int64_t existing = 0, staying = 0;
    for (struct gang *group = owner->groups; group < owner->groups + MOST_GROUPS; group++) {
        if (groups_count_pods(group) < group->truth.shape->hosts || has_ended_pod(group))
            delete_pods(world, group);
        existing += groups_count_pods(group) > 0;
        staying += stays(group->pods[0]);
    }
    for (size_t i = random_index(&world->random, MOST_GROUPS); staying > owner->replicas; i++) {
        struct gang *group = &owner->groups[i % MOST_GROUPS];
        if (!stays(group->pods[0]))
            continue;
        gang_note_struck(world, group->pods[0]);
        delete_pods(world, group);
        staying--;
    }
    for (struct gang *group = owner->groups; existing < owner->replicas; group++) {
        if (groups_count_pods(group))
            continue;
        for (int64_t host = 0; host < group->truth.shape->hosts; host++)
            add_pod(world, group, host, owner->stored,
                    arena_printf(world->arena, "%s-%" PRId64, owner->stored->object->name,
                                 world->server.version));
        existing++;
    }
}

static void sync_owner(struct world *world, void *subject);

/* Names repeat, so what an earlier leader or owner has left is in the way for a while. */
static bool is_free(struct world *world, struct owner *owner, enum kind kind, const char *name)
{
    if (!server_find(world, kind, owner->stored->object->namespace, name))
        return true;
    if (!owner->is_syncing)
        world_after(world, RETRY_MS, sync_owner, owner);
    owner->is_syncing = true;
    return false;
}

static struct stored *add_stateful_set(struct world *world, struct gang *group, const char *name,
                                       const char *owner_kind, struct stored *owner)
{
    if (!is_free(world, group->owner, KIND_STATEFUL_SET, name))
        return NULL;
    struct child *set = server_blank(world, KIND_STATEFUL_SET, owner->object->namespace, name);
    set->ownership = gang_owned_by(owner_kind, owner);
    return server_add(world, set, (struct stored){.owner = owner, .gang = group});
}

/* The StatefulSet of an earlier leader makes workers until it is collected. */
static void sync_group(struct world *world, struct gang *group, bool is_wanted)
{
    struct owner *owner = group->owner;
    const char *name = arena_printf(world->arena, "%s-%s", owner->stored->object->name, group->group);
    struct stored *leader = group->pods[0];
    bool is_broken = is_present(leader) && pod_has_ended(leader->pod);
    for (int64_t host = 1; host < group->truth.shape->hosts && is_present(group->stateful_set); host++) {
        const struct stored *pod = group->pods[host];
        is_broken |= pod && pod->owner == group->stateful_set && pod->owner->owner == leader &&
                     (!stays(pod) || pod_has_ended(pod->pod));
        const char *worker = arena_printf(world->arena, "%s-%" PRId64, name, host);
        if (!is_present(pod) && is_free(world, owner, KIND_POD, worker))
            add_pod(world, group, host, group->stateful_set, worker);
    }
    if (stays(leader) && !is_wanted)
        gang_note_struck(world, leader);
    if (stays(leader) && (is_broken || !is_wanted))
        server_delete(world, leader, false);
    else if (!is_present(leader) && is_wanted && is_free(world, owner, KIND_POD, name))
        add_pod(world, group, 0, owner->leaders, name);
    else if (stays(leader) && !is_present(group->stateful_set) && group->truth.shape->hosts > 1 &&
             (leader->pod->node || !owner->waits_for_leader))
        group->stateful_set = add_stateful_set(world, group, name, "Pod", leader);
}

static void sync_owner(struct world *world, void *subject)
{
    struct owner *owner = subject;
    const struct object *object = owner->stored->object;
    owner->is_syncing = false;
    if (owner->stored->gone || !namespace_is_open(world, object->namespace))
        return;
    if (is_ray(owner)) {
        sync_cluster(world, owner);
        return;
    }
    if (!owner->leaders)
        owner->leaders =
            add_stateful_set(world, owner->groups, object->name, "LeaderWorkerSet", owner->stored);
    for (int64_t index = 0; owner->leaders && index < MOST_GROUPS; index++)
        sync_group(world, &owner->groups[index], index < owner->replicas);
}

void groups_notice(struct world *world, struct owner *owner)
{
    owner->changed_ms = world->now_ms;
    if (!owner->is_syncing)
        world_after(world, world_latency(world), sync_owner, owner);
    owner->is_syncing = true;
}

static role_list roles_for(struct world *world, enum kind kind, int64_t replicas)
{
    role_list roles = {0};
    APPEND(world, struct role, roles) =
        (struct role){kind == KIND_RAY_CLUSTER ? "tpu" : NULL, replicas, .has_chips = true};
    return roles;
}

void groups_scale(struct world *world, struct owner *owner, int64_t replicas)
{
    if (owner->stored->gone)
        return;
    TRACE(world, "truth: %s is scaled to %" PRId64, owner->stored->object->key, replicas);
    void *draft;
    gang_edit_source(world, owner->stored, &draft)->roles =
        roles_for(world, owner->stored->object->kind, replicas);
    ((struct object *)draft)->generation++;
    owner->replicas = replicas;
    server_commit(world, owner->stored, draft);
}

void groups_edit_budget(struct world *world, struct owner *owner, int64_t min_available)
{
    if (!is_present(owner->budget))
        return;
    TRACE(world, "truth: the budget of %s asks for %" PRId64, owner->stored->object->key, min_available);
    struct disruption_budget *draft = server_draft(world, owner->budget);
    draft->object.generation++;
    draft->desired_healthy = min_available;
    owner->changed_ms = world->now_ms;
    server_commit(world, owner->budget, draft);
}

void groups_add_budget(struct world *world, struct owner *owner)
{
    const struct object *object = owner->stored->object;
    struct disruption_budget *budget = server_blank(world, KIND_BUDGET, object->namespace, object->uid);
    APPEND(world, struct requirement, budget->selector) =
        (struct requirement){LEADER_LABEL, OP_IN, {&object->uid, 1}};
    budget->desired_healthy = random_between(&world->random, 1, MOST_GROUPS - 1);
    owner->budget = server_add(world, budget, (struct stored){0});
}

void groups_submit(struct world *world, enum kind kind, const struct tpu_job *spec, struct job truth)
{
    struct owner *owner = NEW(world, struct owner);
    owner->replicas = random_between(&world->random, 1, MOST_GROUPS);
    owner->waits_for_leader = random_chance(&world->random, 500);
    struct source *source = NEW(world, struct source);
    *source = (struct source){.queue = spec->queue, .roles = roles_for(world, kind, owner->replicas)};
    struct child *blank = server_blank(world, kind, spec->object.namespace, spec->object.name);
    blank->source = source;
    owner->groups->owner = owner;
    owner->stored = server_add(world, blank, (struct stored){.gang = owner->groups});
    if (random_chance(&world->random, 600))
        groups_add_budget(world, owner);
    for (int64_t index = 0; index < MOST_GROUPS; index++) {
        struct gang *group = &owner->groups[index];
        *group = (struct gang){owner->stored, spec, truth, .owner = owner};
        group->truth.gang = group;
        group->group = arena_printf(world->arena, "%s%" PRId64, is_ray(owner) ? "tpu-" : "", index);
        group->pods = arena_alloc(world->arena, (size_t)truth.shape->hosts, sizeof *group->pods);
        vec_push(&world->gangs, group);
    }
}
