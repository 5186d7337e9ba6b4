#include "core/fleet/fleet.h"

#include <stdlib.h>

#include "core/fleet/health.h"
#include "core/fleet/match.h"
#include "core/fleet/parts.h"
#include "core/fleet/survey.h"
#include "core/keys.h"
#include "core/names.h"
#include "core/outbox.h"

struct slice *fleet_slice(struct core *core, const char *name)
{
    struct slice *slice = map_get(&core->slices, name);
    if (!slice) {
        slice = xcalloc(1, sizeof *slice);
        slice->name = xstrdup(name);
        survey_slice(core, slice);
        map_put(&core->slices, name, slice);
        parts_link(core, slice);
    }
    return slice;
}

static int host_order(const void *a, const void *b)
{
    return str_order((*(struct host *const *)a)->node->object.name,
                     (*(struct host *const *)b)->node->object.name);
}

static struct slice *slice_for(struct core *core, const struct node *node)
{
    struct arena *arena = arena_new();
    struct shape shape = survey_shape(arena, node);
    const char *pool = str_or(label_value(node->labels, LABEL_POOL), NULL);
    bool alone = !pool || (shape.topology && shape_hosts(&shape) == 1);
    struct slice *slice = fleet_slice(core, alone ? node->object.name : names_object(arena, pool));
    arena_free(arena);
    return slice;
}

static uint64_t traits_of(const struct node *node)
{
    uint64_t hash =
        (uint64_t)node->cpu_milli * 31 + (uint64_t)node->memory_milli * 7 + (uint64_t)node->chip_capacity;
    LIST_EACH(struct label, label, node->labels)
        hash = str_hash(str_hash(hash, label->key), label->value);
    LIST_EACH(struct taint, taint, node->taints)
        if (!taint_is_health(taint))
            hash = str_hash(str_hash(hash + taint->effect, taint->key), taint->value);
    return hash;
}

static void note_change(const struct host *host, const char *how)
{
    struct slice *slice = host->slice;
    if (!slice->changed_host)
        slice->changed_host = xstrdup(host->node->object.name);
    if (str_eq(slice->changed_host, host->node->object.name))
        slice->changed_how = how;
}

void fleet_host_changed(struct core *core, struct host *host, const struct node *old)
{
    const struct node *node = host->node = (const struct node *)host->entry.object;
    uint64_t traits = traits_of(node);
    if (!old || traits != host->traits) {
        struct slice *slice = slice_for(core, node);
        if (old && slice != host->slice)
            fleet_host_gone(core, host);
        if (!old || slice != host->slice)
            vec_insert_sorted(&slice->hosts, host, host_order);
        host->slice = slice;
        host->traits = traits;
        core->fleet_epoch++;
    }
    if (!old && str_eq(host->slice->changed_host, node->object.name))
        note_change(host, "was replaced");
    else if (old && !str_eq(old->boot_id, node->boot_id))
        note_change(host, "was rebooted");

    host->identity = str_hash(str_hash(str_hash(0, node->object.name), node->object.uid), node->boot_id);
    host->seen_ready |= node->ready;
    if (node->ready)
        host->not_ready_ms = 0;
    host->slice->dirty = true;
}

void fleet_host_gone(struct core *core, struct host *host)
{
    note_change(host, "was deleted");
    vec_remove(&host->slice->hosts, host);
    host->slice->dirty = true;
    core->fleet_epoch++;
}

static void set_tenant(struct core *core, const char *node_name, struct worker *worker, bool present)
{
    struct vec *tenants = map_get(&core->tenants, node_name);
    if (!tenants) {
        tenants = xcalloc(1, sizeof *tenants);
        map_put(&core->tenants, node_name, tenants);
    }
    if (present)
        vec_push(tenants, worker);
    else
        vec_remove(tenants, worker);
    if (!tenants->len) {
        vec_fini(tenants);
        free(map_remove(&core->tenants, node_name));
    }
    struct host *host = model_entry(core, KIND_NODE, node_name);
    if (host)
        host->slice->dirty = true;
}

void fleet_pod_changed(struct core *core, struct worker *worker, const struct pod *old)
{
    const struct pod *pod = worker->pod;
    bool is_tenant = pod->node && pod->wants_chips && !worker_has_stopped(worker);
    if (is_tenant != worker->is_tenant)
        set_tenant(core, is_tenant || !old ? pod->node : old->node, worker, is_tenant);
    worker->is_tenant = is_tenant;
}

void fleet_survey_anew(struct core *core)
{
    core->fleet_epoch++;
    MAP_EACH(struct slice, slice, &core->slices)
        slice->whole->dirty = true;
}

void fleet_refresh(struct core *core)
{
    MAP_EACH(struct entry, entry, &core->tables[KIND_SLICE].entries)
        fleet_slice(core, entry->object->name);
    MAP_EACH(struct slice, slice, &core->slices) {
        if (slice->dirty) {
            survey_slice(core, slice);
            parts_survey(core, slice);
        }
        slice->published = model_entry(core, KIND_SLICE, slice->name);
        slice->taker = NULL;
        slice->saving = NULL;
        health_review(core, slice);
    }
    health_review_heartbeats(core);
}

static void slice_free(struct core *core, struct slice *slice)
{
    map_remove(&core->slices, slice->name);
    survey_fini(&slice->survey);
    gate_reset(&slice->creation);
    vec_fini(&slice->hosts);
    vec_fini(&slice->parts);
    vec_fini(&slice->kin);
    free(slice->changed_host);
    free(slice->quarantine_reason);
    free(slice->accuser);
    free(slice->name);
    free(slice);
}

void fleet_tidy(struct core *core)
{
    MAP_EACH(struct slice, slice, &core->slices) {
        if (parts_holder(slice, NULL) || parts_leaver(slice, NULL) || slice->reserver)
            continue;
        str_set(&slice->changed_host, NULL);
        if (slice->hosts.len || slice->parts.len || slice->published || slice->creation.busy ||
            health_remembers(slice))
            continue;
        parts_unlink(slice);
        slice_free(core, slice);
    }
}

void fleet_fini(struct core *core)
{
    MAP_EACH(struct slice, slice, &core->slices)
        slice_free(core, slice);
}

const char *fleet_shape_text(struct core *core, const struct shape *shape)
{
    return say(core, "%s %s", shape->generation, shape->topology);
}
