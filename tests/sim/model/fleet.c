#include "fleet.h"

#include <inttypes.h>

#include "core/types/keys.h"
#include "util/str.h"

enum { TILE_SHAPES = 2 };

static void label_node(struct world *world, struct node *node, const struct pool *pool)
{
    const struct label labels[] = {
        {LABEL_ACCELERATOR, pool->shape->accelerator_label},
        {LABEL_TOPOLOGY, pool->block ? NULL : pool->shape->topology},
        {LABEL_BLOCK, pool->block},
        {LABEL_CUBE_ID, pool->block ? pool->name : NULL},
        {LABEL_CHIP_COUNT, arena_printf(world->arena, "%" PRId64, pool->shape->host_chips)},
        {LABEL_POOL, pool->name},
        {LABEL_ZONE, pool->zone},
        {LABEL_SPOT, pool->spot ? "true" : NULL},
        {LABEL_RESERVATION, pool->reservation},
    };
    node->hostname = node->object.name;
    for (size_t i = 0; i < ARRAY_LEN(labels); i++)
        if (labels[i].value)
            APPEND(world, struct label, node->labels) = labels[i];
}

static const char *tile_id(struct world *world, const struct pool *pool, const struct shape *shape,
                           int64_t index)
{
    return pool->block ? arena_printf(world->arena, "%s-%s-%" PRId64, pool->name, shape->topology, index)
                       : arena_printf(world->arena, "%" PRId64, index);
}

void host_register(struct world *world, struct host *host)
{
    const struct pool *pool = &host->slice->pool;
    struct node *node = server_blank(world, KIND_NODE, NULL, host->name);
    label_node(world, node, pool);
    for (size_t i = 0; pool->tiles && i < TILE_SHAPES; i++)
        APPEND(world, struct label, node->labels) = (struct label){
            arena_printf(world->arena, "%s%s-id",
                         pool->block ? LABEL_PARTITION_PREFIX : LABEL_SUBSLICE_PREFIX,
                         pool->tiles[i].topology),
            tile_id(world, pool, &pool->tiles[i], (host - host->slice->hosts) / pool->tiles[i].hosts)};
    node->is_in_cube = pool->block != NULL;
    APPEND(world, struct taint, node->taints) =
        (struct taint){.key = RESOURCE_TPU, .value = "present", .effect = EFFECT_NO_SCHEDULE};
    if (pool->spot)
        APPEND(world, struct taint, node->taints) =
            (struct taint){.key = LABEL_SPOT, .value = "true", .effect = EFFECT_NO_SCHEDULE};
    node->boot_id = arena_printf(world->arena, "boot-%" PRId64, ++host->boots);
    node->ready = true;
    node->ready_changed_ms = whole_seconds(world->now_ms);
    node->chips = node->chip_capacity = pool->shape->host_chips;
    node->cpu_milli = INT64_C(100) * 1000;
    node->memory_milli = INT64_C(180) * 1024 * 1024 * 1024 * 1000;
    host->state = HOST_UP;
    host->node = server_add(world, node, (struct stored){.host = host});
}

static const char *flavor_of(struct world *world, const struct pool *pool)
{
    if (pool->reservation)
        return pool->reservation;
    return arena_printf(world->arena, "%s%s", pool->shape->generation, pool->spot ? "-spot" : "");
}

static void add_subslices(struct world *world, struct slice *parent, const struct shape *shape)
{
    for (int64_t id = 0; id < parent->shape->hosts / shape->hosts; id++) {
        struct slice *subslice = arena_copy(world->arena, parent, 1, sizeof *parent);
        const char *label = tile_id(world, &parent->pool, shape, id);
        subslice->name = arena_printf(world->arena, "%s/%s/%s", parent->name, shape->topology, label);
        subslice->partition = parent->partition ? label : NULL;
        subslice->shape = shape;
        subslice->hosts += id * shape->hosts;
        vec_push(&world->subslices, subslice);
    }
}

struct host *fleet_cpu_host(struct world *world)
{
    if (!world->cpu_pool) {
        world->cpu_pool = NEW(world, struct slice);
        world->cpu_pool->hosts = NEW(world, struct host);
        *world->cpu_pool->hosts = (struct host){
            .name = arena_printf(world->arena, "cpu-%" PRId64, world->faults), .slice = world->cpu_pool};
        vec_push_in(world->arena, &world->cpu_hosts, world->cpu_pool->hosts);
    }
    return world->cpu_pool->hosts;
}

struct slice *fleet_add_slice(struct world *world, struct pool pool)
{
    struct slice *slice = NEW(world, struct slice);
    *slice =
        (struct slice){.pool = pool, .shape = pool.shape, .flavor = flavor_of(world, &pool), .parent = slice};
    slice->hosts = arena_alloc(world->arena, (size_t)pool.shape->hosts, sizeof *slice->hosts);
    bool single = pool.shape->hosts == 1;
    HOST_EACH(host, slice) {
        size_t number = single ? world->slices.len : (size_t)(host - slice->hosts);
        host->name = arena_printf(world->arena, "%s-%zu", pool.name, number);
        host->slice = slice;
        host_register(world, host);
    }
    slice->name = single ? slice->hosts[0].name : pool.name;
    slice->partition = pool.block ? pool.name : NULL;
    vec_push(&world->slices, slice);
    for (size_t i = 0; pool.tiles && i < TILE_SHAPES; i++)
        add_subslices(world, slice, &pool.tiles[i]);
    return slice;
}

struct slice *fleet_find_slice(const struct world *world, const char *name)
{
    VEC_EACH(struct slice, slice, &world->slices)
        if (str_eq(slice->name, name))
            return slice;
    VEC_EACH(struct slice, subslice, &world->subslices)
        if (str_eq(subslice->name, name))
            return subslice;
    return NULL;
}

void host_set_label(struct world *world, struct host *host, const char *key, const char *value)
{
    if (!is_present(host->node))
        return;
    struct node *node = server_draft(world, host->node);
    node->labels.len = 0;
    LIST_EACH(struct label, label, host->node->node->labels)
        if (!str_eq(label->key, key))
            APPEND(world, struct label, node->labels) = *label;
    if (value)
        APPEND(world, struct label, node->labels) = (struct label){key, value};
    server_commit(world, host->node, node);
}

void host_add_taint(struct world *world, struct host *host, const char *key, enum effect effect)
{
    if (!is_present(host->node))
        return;
    struct node *node = server_draft(world, host->node);
    APPEND(world, struct taint, node->taints) = (struct taint){.key = key, .effect = effect};
    server_commit(world, host->node, node);
}

void host_remove_taint(struct world *world, struct host *host, const char *key)
{
    if (!is_present(host->node))
        return;
    struct node *node = server_draft(world, host->node);
    node->taints.len = 0;
    LIST_EACH(struct taint, taint, host->node->node->taints)
        if (!str_eq(taint->key, key))
            APPEND(world, struct taint, node->taints) = *taint;
    if (node->taints.len != host->node->node->taints.len)
        server_commit(world, host->node, node);
}

int64_t host_renewed_ms(const struct world *world, const struct host *host)
{
    return host->state == HOST_UP ? world->now_ms - world->now_ms % (10 * SECOND_MS) : host->renewed_ms;
}
