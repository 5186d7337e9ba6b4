#include "core/fleet/fleet.h"

#include <stdlib.h>

#include "core/fleet/cubes.h"
#include "core/fleet/demand.h"
#include "core/fleet/health.h"
#include "core/fleet/subslices.h"
#include "core/fleet/summary.h"
#include "core/types/keys.h"
#include "core/types/names.h"
#include "util/hash.h"
#include "util/str.h"
#include <utlist.h>

static void activate(struct fleet *fleet, struct unit *unit)
{
    if (!unit->parent->is_active)
        vec_push(&fleet->active, unit->parent);
    unit->parent->is_active = true;
}

void fleet_requeue(struct fleet *fleet, struct unit *unit)
{
    unit->parent->requeue.next_step = true;
    activate(fleet, unit);
}

void fleet_requeue_changed(struct fleet *fleet, struct unit *unit)
{
    unit->parent->has_changed = true;
    fleet->listener.changed(fleet->listener.core, unit->parent);
    fleet_requeue(fleet, unit);
}

void fleet_outdate(struct fleet *fleet, struct unit *unit)
{
    unit->parent->is_outdated = unit->parent->may_differ = true;
    activate(fleet, unit);
}

struct unit *fleet_unit(struct fleet *fleet, const char *name)
{
    struct unit *unit = map_get(&fleet->units, name);
    if (!unit) {
        unit = fleet->listener.allocate();
        unit->name = xstrdup(name);
        unit->serial = ++fleet->last_serial;
        summarise_unit(fleet, unit);
        map_put(&fleet->units, name, unit);
        subslices_link(fleet, unit);
        fleet_requeue(fleet, unit);
    }
    return unit;
}

static int host_order(const void *a, const void *b)
{
    return str_order((*(struct host *const *)a)->node->object.name,
                     (*(struct host *const *)b)->node->object.name);
}

static struct unit *unit_for(struct fleet *fleet, const struct node *node)
{
    struct arena *arena = arena_new();
    struct shape shape = summary_shape(arena, node);
    const char *pool = str_or(label_value(node->labels, LABEL_POOL), NULL);
    bool alone = !pool || (shape.topology && shape_hosts(&shape) == 1);
    struct unit *unit = fleet_unit(fleet, alone ? node->object.name : names_object(arena, pool));
    arena_free(arena);
    return unit;
}

static uint64_t traits_of(const struct node *node)
{
    uint64_t hash =
        (uint64_t)node->cpu_milli * 31 + (uint64_t)node->memory_milli * 7 + (uint64_t)node->chip_capacity;
    hash = str_hash(hash, node->hostname);
    LIST_EACH(struct label, label, node->labels)
        hash = str_hash(str_hash(hash, label->key), label->value);
    LIST_EACH(struct taint, taint, node->taints)
        if (!taint_is_health(taint))
            hash = str_hash(str_hash(hash + taint->effect, taint->key), taint->value);
    return hash;
}

/* Of all that the core reads of a node. */
static uint64_t scheduling_digest(const struct host *host)
{
    const struct node *node = host->node;
    const struct managed_labels *managed = &node->managed;
    const int64_t numbers[] = {node->object.deleted_ms,
                               node->ready,
                               node->shutting_down,
                               node->cordoned,
                               node->ready_changed_ms,
                               node->expires_ms,
                               node->chips,
                               node->no_scale_down,
                               managed->tainted,
                               managed->guard,
                               managed->quarantined_until_ms};
    const char *texts[] = {node->object.invalid, managed->state, managed->claim, managed->pin,
                           node->gke_slice};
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
    struct unit *unit = host->unit;
    if (!unit->changed_host)
        unit->changed_host = xstrdup(host->node->object.name);
    if (str_eq(unit->changed_host, host->node->object.name))
        unit->changed_how = how;
}

static void note_new_traits(struct fleet *fleet, struct unit *parent)
{
    if (parent->traits_revision)
        DL_DELETE(fleet->by_traits_revision, parent);
    DL_PREPEND(fleet->by_traits_revision, parent);
    parent->traits_revision = ++fleet->revision;
}

static void leave_unit(struct fleet *fleet, struct host *host, const char *how)
{
    if (!host->unit)
        return;
    note_change(host, how);
    vec_remove(&host->unit->hosts, host);
    fleet_outdate(fleet, host->unit);
    note_new_traits(fleet, host->unit);
    host->unit = NULL;
    fleet->selected_hosts--;
}

static void join_unit(struct fleet *fleet, struct host *host, struct unit *unit)
{
    leave_unit(fleet, host, "has moved to another pool");
    map_remove(&fleet->unselected, host->node->object.name);
    vec_insert_sorted(&unit->hosts, host, host_order);
    host->unit = unit;
    fleet->selected_hosts++;
}

void fleet_host_changed(struct fleet *fleet, struct host *host, const struct node *old)
{
    const struct node *node = host->node = (const struct node *)host->entry.object;
    if (!node_is_selected(node, fleet->step->options.node_selector)) {
        leave_unit(fleet, host, "has left the controller's --node-selector");
        map_put(&fleet->unselected, node->object.name, host);
        return;
    }
    uint64_t traits = traits_of(node);
    if (!host->unit || traits != host->traits) {
        struct unit *unit = unit_for(fleet, node);
        if (unit != host->unit)
            join_unit(fleet, host, unit);
        host->traits = traits;
        host->labels = summary_labels(node);
        note_new_traits(fleet, unit);
        if (node->is_in_cube)
            cubes_note_host(fleet, host);
    }
    if (!old && str_eq(host->unit->changed_host, node->object.name))
        note_change(host, "was replaced");
    else if (old && !str_eq(old->boot_id, node->boot_id))
        note_change(host, "was rebooted");

    host->identity = str_hash(str_hash(str_hash(0, node->object.name), node->object.uid), node->boot_id);
    host->seen_ready |= node->ready;
    if (node->ready)
        host->not_ready_ms = 0;

    /* Most versions only renew a heartbeat. That changes nothing, but the summary points into the old
     * version. */
    uint64_t digest = scheduling_digest(host);
    host->unit->may_differ |= digest != host->digest || host->may_lose_claim;
    host->may_lose_claim = false;
    host->digest = digest;
    host->unit->is_outdated = true;
    activate(fleet, host->unit);
}

void fleet_host_gone(struct fleet *fleet, struct host *host)
{
    leave_unit(fleet, host, "was deleted");
    free(host->lease);
    map_remove(&fleet->unselected, host->node->object.name);
}

struct unit *fleet_unit_of_host(const struct fleet *fleet, const char *node_name)
{
    const struct host *host = cache_entry(fleet->cache, KIND_NODE, node_name);
    return host ? host->unit : NULL;
}

void fleet_published_changed(struct fleet *fleet, const char *name, struct entry *entry, bool is_respecified)
{
    struct unit *unit = fleet_unit(fleet, name);
    unit->published = entry;
    fleet_requeue(fleet, unit);
    if (is_respecified)
        fleet_requeue_changed(fleet, unit);
    if (is_respecified &&
        (unit->summary.hold_text || (entry && ((const struct tpu_slice *)entry->object)->hold)))
        fleet_outdate(fleet, unit);
}

void fleet_outdate_all(struct fleet *fleet)
{
    fleet->revision++;
    MAP_EACH(struct unit, unit, &fleet->units) {
        fleet_outdate(fleet, unit);
        note_new_traits(fleet, unit->parent);
    }
}

void fleet_enable_subslices(struct fleet *fleet)
{
    fleet->has_subslices = true;
    fleet_outdate_all(fleet);
}

void fleet_note_patch(struct host *host, const struct managed_labels *sent)
{
    if (!str_eq(sent->claim, host->node->managed.claim))
        host->may_lose_claim = host->node->managed.claim != NULL;
}

void fleet_note_read(struct host *host, uint64_t verification, int64_t sent_ms)
{
    host->read_for = MAX(host->read_for, verification);
    host->read_ms = sent_ms;
}

void fleet_forget_unselected(struct fleet *fleet, const struct host *host)
{
    map_remove(&fleet->unselected, host->node->object.name);
}

void fleet_note_new_claim(struct unit *unit)
{
    str_set(&unit->parent->changed_host, NULL);
}

static void summarise_parent(struct fleet *fleet, struct unit *parent)
{
    uint64_t flavor_id = str_hash(0, parent->summary.flavor);
    summarise_unit(fleet, parent);
    subslices_summarise(fleet, parent);
    fleet->flavors_revision +=
        flavor_id != str_hash(0, parent->summary.flavor) || (parent->may_differ && parent->subslices.len);
    if (parent->may_differ)
        fleet_requeue_changed(fleet, parent);
    fleet_requeue(fleet, parent);
    parent->may_differ = false;
}

bool fleet_refresh_part(struct fleet *fleet, size_t hosts)
{
    VEC_EACH(struct unit, parent, &fleet->active) {
        if (!parent->is_outdated)
            continue;
        if (!hosts)
            return true;
        hosts -= MIN(hosts, parent->hosts.len);
        summarise_parent(fleet, parent);
    }
    return false;
}

void fleet_refresh(struct fleet *fleet)
{
    struct heartbeats heartbeats = {0};
    cubes_review_api(fleet);
    VEC_EACH(struct unit, parent, &fleet->active) {
        if (parent->is_outdated)
            summarise_parent(fleet, parent);
        health_review(fleet, parent, &heartbeats);

        if (parent->has_changed)
            fleet->listener.tell_holders(fleet->listener.core, parent);
        parent->has_changed = false;
    }
    health_review_heartbeats(fleet, heartbeats);
}

static int serial_order(const void *a, const void *b)
{
    return COMPARE((*(struct unit *const *)a)->serial, (*(struct unit *const *)b)->serial);
}

static void visit_parent(struct fleet *fleet, struct unit *parent, struct requeue *requeue,
                         unit_visit_fn *visit)
{
    *requeue = NO_REQUEUE;
    struct requeue *outer = step_visit(fleet->step, requeue);
    visit(fleet->listener.core, parent);
    step_visit(fleet->step, outer);
}

void fleet_visit_due(struct fleet *fleet, unit_visit_fn *visit)
{
    struct requeue ignored;
    vec_sort(&fleet->active, serial_order);
    VEC_EACH(struct unit, parent, &fleet->active) {
        struct requeue *requeue = &parent->requeue;
        if (requeue->next_step || outbox_has_slot_for(fleet->outbox, requeue->writes) ||
            requeue->due_ms <= fleet->step->now_ms)
            visit_parent(fleet, parent, requeue, visit);
        else if (fleet->step->options.skip_nothing)
            visit_parent(fleet, parent, &ignored, visit);
        due_or_requeue(fleet->step, requeue->due_ms);
    }
    if (fleet->step->options.skip_nothing)
        MAP_EACH(struct unit, unit, &fleet->units)
            if (!unit_is_subslice(unit) && !unit->is_active)
                visit_parent(fleet, unit, &ignored, visit);
}

static void free_unit(struct fleet *fleet, struct unit *unit)
{
    map_remove(&fleet->units, unit->name);
    if (unit->traits_revision)
        DL_DELETE(fleet->by_traits_revision, unit);
    summary_fini(&unit->summary);
    cubes_forget_unit(fleet, unit);
    backoff_reset(&unit->creation);

    vec_fini(&unit->hosts);
    vec_fini(&unit->subslices);
    vec_fini(&unit->overlapping);
    free(unit->changed_host);
    free(unit->quarantine_reason);
    free(unit->accuser);
    free(unit->name);
    fleet->listener.release(fleet->listener.core, unit);
}

/* Returns whether it is still there. */
static bool tidy_unit(struct fleet *fleet, struct unit *unit)
{
    if (fleet->listener.is_in_use(unit))
        return true;
    str_set(&unit->changed_host, NULL);
    if (unit->hosts.len || unit->subslices.len || unit->published || unit->creation.in_flight ||
        health_remembers(unit))
        return true;
    subslices_unlink(unit);
    demand_forget_unit(fleet, unit);
    free_unit(fleet, unit);
    return false;
}

static bool needs_another_look(const struct unit *parent)
{
    const struct requeue *requeue = &parent->requeue;
    return parent->has_changed || requeue->next_step || requeue->writes || requeue->due_ms != NEVER_MS ||
           parent->summary.silent || health_remembers(parent);
}

void fleet_tidy(struct fleet *fleet)
{
    size_t kept = 0;
    VEC_EACH(struct unit, parent, &fleet->active) {
        for (size_t i = parent->subslices.len; i-- > 0;)
            tidy_unit(fleet, parent->subslices.at[i]);
        if (!tidy_unit(fleet, parent))
            continue;

        parent->is_active = needs_another_look(parent);
        if (parent->is_active)
            fleet->active.at[kept++] = parent;
    }
    fleet->active.len = kept;
}

void fleet_fini(struct fleet *fleet)
{
    demand_fini(fleet);
    MAP_EACH(struct unit, unit, &fleet->units)
        free_unit(fleet, unit);
    cubes_fini(fleet);
    vec_fini(&fleet->active);
}

int unit_order(const void *a, const void *b)
{
    return str_order((*(struct unit *const *)a)->name, (*(struct unit *const *)b)->name);
}

void fleet_note_creation(struct fleet *fleet, struct unit *unit, const struct outcome *outcome)
{
    backoff_set_in_flight(&unit->creation, false);
    fleet_requeue(fleet, unit);
    if (outcome->result == RESULT_APPLIED)
        backoff_reset(&unit->creation);
    else
        backoff_fail(&unit->creation, outcome);
}
