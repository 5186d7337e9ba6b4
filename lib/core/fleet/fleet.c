#include "core/fleet/fleet.h"

#include <stdlib.h>

#include "core/admission/demand.h"
#include "core/fleet/health.h"
#include "core/fleet/match.h"
#include "core/fleet/parts.h"
#include "core/fleet/survey.h"
#include "core/keys.h"
#include "core/names.h"
#include "core/outbox.h"
#include "core/wake.h"
#include "util/hash.h"

void fleet_activate(struct core *core, struct slice *slice)
{
    if (!slice->whole->is_active)
        vec_push(&core->active_slices, slice->whole);
    slice->whole->is_active = true;
}

void fleet_show_anew(struct core *core, struct slice *slice)
{
    slice->whole->showing.restless = true;
    fleet_activate(core, slice);
}

void fleet_spoil_survey(struct core *core, struct slice *slice)
{
    slice->whole->dirty = slice->whole->has_changed = true;
    fleet_activate(core, slice);
}

struct slice *fleet_slice(struct core *core, const char *name)
{
    struct slice *slice = map_get(&core->slices, name);
    if (!slice) {
        slice = xcalloc(1, sizeof *slice);
        slice->name = xstrdup(name);
        slice->serial = ++core->rota.serials;
        survey_slice(core, slice);
        map_put(&core->slices, name, slice);
        parts_link(core, slice);
        fleet_show_anew(core, slice);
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

/* Of all that the core reads of a node. */
static uint64_t digest_of(const struct host *host)
{
    const struct node *node = host->node;
    const struct marks *marks = &node->marks;
    const int64_t numbers[] = {
        node->object.deleted_ms,    node->ready, node->shutting_down, node->cordoned, node->ready_changed_ms,
        node->expires_ms,           node->chips, node->no_scale_down, marks->tainted, marks->guard,
        marks->quarantined_until_ms};
    const char *texts[] = {node->object.invalid, marks->state, marks->claim, marks->pin};
    uint64_t digest = hash_fold(host->identity, host->traits);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        digest = hash_fold(digest, (uint64_t)numbers[i]);
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        digest = str_hash(digest + !texts[i], texts[i]);
    LIST_EACH(struct taint, taint, node->taints)
        digest = str_hash(str_hash(digest + taint->effect, taint->key), taint->value);
    return digest;
}

static void note_change(const struct host *host, const char *how)
{
    struct slice *slice = host->slice;
    if (!slice->changed_host)
        slice->changed_host = xstrdup(host->node->object.name);
    if (str_eq(slice->changed_host, host->node->object.name))
        slice->changed_how = how;
}

static void leave_slice(struct core *core, struct host *host, const char *how)
{
    if (!host->slice)
        return;
    note_change(host, how);
    vec_remove(&host->slice->hosts, host);
    fleet_spoil_survey(core, host->slice);
    host->slice->traits_epoch = ++core->fleet_epoch;
    host->slice = NULL;
    core->selected_hosts--;
}

static void join_slice(struct core *core, struct host *host, struct slice *slice)
{
    leave_slice(core, host, "has moved to another pool");
    map_remove(&core->unselected, host->node->object.name);
    vec_insert_sorted(&slice->hosts, host, host_order);
    host->slice = slice;
    core->selected_hosts++;
}

void fleet_host_changed(struct core *core, struct host *host, const struct node *old)
{
    const struct node *node = host->node = (const struct node *)host->entry.object;
    if (!requirements_hold(core->options.node_selector, node->labels)) {
        leave_slice(core, host, "has left the controller's --node-selector");
        map_put(&core->unselected, node->object.name, host);
        return;
    }
    uint64_t traits = traits_of(node);
    if (!host->slice || traits != host->traits) {
        struct slice *slice = slice_for(core, node);
        if (slice != host->slice)
            join_slice(core, host, slice);
        host->traits = traits;
        host->labels = survey_labels(node);
        slice->traits_epoch = ++core->fleet_epoch;
    }
    if (!old && str_eq(host->slice->changed_host, node->object.name))
        note_change(host, "was replaced");
    else if (old && !str_eq(old->boot_id, node->boot_id))
        note_change(host, "was rebooted");

    host->identity = str_hash(str_hash(str_hash(0, node->object.name), node->object.uid), node->boot_id);
    host->seen_ready |= node->ready;
    if (node->ready)
        host->not_ready_ms = 0;

    /* Most versions only renew a heartbeat. That is no news, but the survey points into the old one. */
    uint64_t digest = digest_of(host);
    host->slice->has_changed |= digest != host->digest || host->may_lose_claim;
    host->may_lose_claim = false;
    host->digest = digest;
    host->slice->dirty = true;
    fleet_activate(core, host->slice);
}

void fleet_host_gone(struct core *core, struct host *host)
{
    leave_slice(core, host, "was deleted");
    map_remove(&core->unselected, host->node->object.name);
}

struct slice *fleet_slice_of(const struct core *core, const char *node_name)
{
    const struct host *host = model_entry(core, KIND_NODE, node_name);
    return host ? host->slice : NULL;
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
    struct slice *slice = fleet_slice_of(core, node_name);
    if (slice)
        fleet_spoil_survey(core, slice);
}

void fleet_pod_changed(struct core *core, struct worker *worker, const struct pod *old)
{
    const struct pod *pod = worker->pod;
    bool is_tenant = pod->node && pod->wants_chips && !worker_has_stopped(worker);
    if (is_tenant != worker->is_tenant)
        set_tenant(core, is_tenant || !old ? pod->node : old->node, worker, is_tenant);
    worker->is_tenant = is_tenant;
}

void fleet_pod_changed_hands(struct core *core, const struct worker *worker)
{
    struct slice *slice = worker->is_tenant ? fleet_slice_of(core, worker->pod->node) : NULL;
    if (slice)
        fleet_spoil_survey(core, slice);
}

void fleet_published_changed(struct core *core, const char *name, struct entry *entry, bool is_respecified)
{
    struct slice *slice = fleet_slice(core, name);
    slice->published = entry;
    fleet_show_anew(core, slice);
    if (is_respecified)
        wake_slice(core, slice);
}

void fleet_survey_anew(struct core *core)
{
    core->fleet_epoch++;
    MAP_EACH(struct slice, slice, &core->slices) {
        fleet_spoil_survey(core, slice);
        slice->traits_epoch = core->fleet_epoch;
    }
    wake_everything(core);
}

void fleet_refresh(struct core *core)
{
    struct heartbeats heartbeats = {0};
    VEC_EACH(struct slice, whole, &core->active_slices) {
        if (whole->dirty) {
            survey_slice(core, whole);
            parts_survey(core, whole);
            (whole->has_changed ? wake_slice : fleet_show_anew)(core, whole);
            whole->has_changed = false;
        }
        health_review(core, whole, &heartbeats);

        VEC_EACH(struct slice, kin, &whole->kin)
            kin->taker = NULL;
        if (whole->has_news)
            wake_holders(core, whole);
        whole->has_news = false;
    }
    health_review_heartbeats(core, heartbeats);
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

/* Returns whether it is still there. */
static bool tidy_slice(struct core *core, struct slice *slice)
{
    if (parts_holder(slice, NULL) || parts_leaver(slice, NULL) || slice->reserver)
        return true;
    str_set(&slice->changed_host, NULL);
    if (slice->hosts.len || slice->parts.len || slice->published || slice->creation.busy ||
        health_remembers(slice))
        return true;
    parts_unlink(slice);
    demand_forget_slice(core, slice);
    slice_free(core, slice);
    return false;
}

static bool needs_another_look(const struct slice *whole)
{
    const struct needs *showing = &whole->showing;
    bool is_taken = false;
    VEC_EACH(struct slice, kin, &whole->kin)
        is_taken |= kin->taker != NULL;
    return is_taken || whole->has_news || showing->restless || showing->wishes ||
           showing->due_ms != NEVER_MS || whole->engagement || whole->survey.silent ||
           health_remembers(whole);
}

void fleet_tidy(struct core *core)
{
    size_t kept = 0;
    VEC_EACH(struct slice, whole, &core->active_slices) {
        for (size_t i = whole->parts.len; i-- > 0;)
            tidy_slice(core, whole->parts.at[i]);
        if (!tidy_slice(core, whole))
            continue;

        whole->is_active = needs_another_look(whole);
        if (whole->is_active)
            core->active_slices.at[kept++] = whole;
    }
    core->active_slices.len = kept;
}

void fleet_fini(struct core *core)
{
    MAP_EACH(struct slice, slice, &core->slices)
        slice_free(core, slice);
    map_fini(&core->flavors);
    vec_fini(&core->active_slices);
}

const char *fleet_shape_text(struct core *core, const struct shape *shape)
{
    return say(core, "%s %s", shape->generation, shape->topology);
}

int fleet_slice_order(const void *a, const void *b)
{
    return str_order((*(struct slice *const *)a)->name, (*(struct slice *const *)b)->name);
}
