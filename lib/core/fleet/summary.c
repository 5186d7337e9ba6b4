#include "core/fleet/summary.h"

#include <inttypes.h>
#include <strings.h>

#include "core/fleet/cubes.h"
#include "core/types/keys.h"
#include "core/types/managed_labels.h"
#include "util/hash.h"
#include "util/str.h"

enum { PATCH_FAILURES_FOR_FLAW = 3 };

static const char *const shared_labels[] = {LABEL_ACCELERATOR, LABEL_TOPOLOGY,   LABEL_CHIP_COUNT,
                                            LABEL_ZONE,        LABEL_POOL,       LABEL_CUBE_ID,
                                            LABEL_BLOCK,       LABEL_RESERVATION};
enum { SHARED_BY_ANY_POOL = 5 };

/* A large fixed slice has many cubes. */
static size_t count_shared(const struct node *node)
{
    return node->is_in_cube ? ARRAY_LEN(shared_labels) : SHARED_BY_ANY_POOL;
}

struct shape summary_shape(struct arena *arena, const struct node *node)
{
    int64_t stated_chips = 0;
    str_to_int(label_value(node->labels, LABEL_CHIP_COUNT), &stated_chips);
    return shape_of_host(arena, label_value(node->labels, LABEL_ACCELERATOR),
                         node->is_in_cube ? CUBE_TOPOLOGY : label_value(node->labels, LABEL_TOPOLOGY),
                         stated_chips, node->chip_capacity);
}

bool summary_tells_all(const struct template *template)
{
    LIST_EACH(struct label, label, template->node_selector)
        if (str_index(label->key, shared_labels, SHARED_BY_ANY_POOL) < 0)
            return false;
    return !template->node_terms.len;
}

struct candidate_pod candidate_on(const struct unit *unit, const struct template *template)
{
    const struct unit_summary *summary = &unit->summary;
    return (struct candidate_pod){
        template, summary->capacity,
        .flavor = summary->custom_flavor ? (const struct tpu_flavor *)summary->custom_flavor->object : NULL};
}

static bool label_is(const struct node *node, const char *key, const char *value)
{
    return strcasecmp(str_or(label_value(node->labels, key), ""), value) == 0;
}

static enum capacity capacity_of(const struct node *node)
{
    if (label_is(node, LABEL_SPOT, "true") || label_is(node, LABEL_PREEMPTIBLE, "true") ||
        label_is(node, LABEL_PROVISIONING, "spot") || label_is(node, LABEL_PROVISIONING, "preemptible"))
        return CAPACITY_SPOT;
    if (label_is(node, LABEL_FLEX, "true") || label_is(node, LABEL_QUEUED, "true") ||
        label_is(node, LABEL_PROVISIONING, "flex-start"))
        return CAPACITY_FLEX;
    return CAPACITY_STANDARD;
}

static bool flavor_covers(const struct tpu_flavor *flavor, const struct unit *unit)
{
    if (flavor->object.invalid || flavor->capacity != unit->summary.capacity ||
        (flavor->generation && !str_eq(flavor->generation, unit->summary.shape.generation)))
        return false;
    VEC_EACH(struct host, host, &unit->hosts)
        if (!node_has_labels(host->node, flavor->node_labels))
            return false;
    return true;
}

static void note_end(struct unit_summary *summary, int64_t time_ms, const char *how)
{
    if (time_ms <= 0 || (summary->ends_ms && summary->ends_ms <= time_ms))
        return;
    summary->ends_ms = time_ms;
    summary->ends_how = how;
    summary->ends_by_hold = false;
}

static void note_hold(const struct step *step, struct unit *unit)
{
    const struct entry *entry = unit->parent ? unit->parent->published : NULL;
    const struct tpu_slice *slice = entry ? (const struct tpu_slice *)entry->object : NULL;
    struct unit_summary *summary = &unit->summary;
    if (!slice || !hold_lies_ahead(slice->hold, &slice->hold_terms, step->now_ms))
        return;
    const struct hold_terms *terms = &slice->hold_terms;
    summary->hold = hold_in_force(slice->hold, terms, step->now_ms);
    summary->hold_text = hold_text(summary->arena, terms);
    note_end(summary, terms->from_ms,
             arena_printf(summary->arena, "is taken out%s",
                          hold_text(summary->arena, &(struct hold_terms){.reason = terms->reason})));
    summary->ends_by_hold = terms->from_ms > 0;
}

static size_t count_conditions(const struct tpu_flavor *flavor)
{
    return flavor->node_labels.len + (flavor->generation && !flavor->node_labels.len);
}

static void choose_flavor(const struct cache *cache, struct unit *unit)
{
    struct unit_summary *summary = &unit->summary;
    const struct tpu_flavor *best = NULL;
    MAP_EACH(struct entry, entry, &cache->tables[KIND_FLAVOR].entries) {
        const struct tpu_flavor *flavor = (const struct tpu_flavor *)entry->object;
        int order = best ? COMPARE(count_conditions(best), count_conditions(flavor)) : -1;
        if ((order < 0 || (order == 0 && str_order(flavor->object.name, best->object.name) < 0)) &&
            flavor_covers(flavor, unit))
            best = flavor;
    }
    summary->custom_flavor = best ? cache_entry(cache, KIND_FLAVOR, best->object.name) : NULL;
    summary->flavor = best ? arena_strdup(summary->arena, best->object.name)
                           : arena_printf(summary->arena, "%s%s", summary->shape.generation,
                                          capacity_suffixes[summary->capacity]);
    note_end(summary, best ? best->available_until_ms : 0, "reaches its flavor's availableUntil");
}

enum partition_state summary_partition_state(const char *label)
{
    if (!label || str_eq(label, "HEALTHY"))
        return PARTITION_HEALTHY;
    if (str_eq(label, "DEGRADED"))
        return PARTITION_DEGRADED;
    return str_eq(label, "UNHEALTHY") ? PARTITION_UNHEALTHY : PARTITION_UNKNOWN;
}

struct host_labels summary_labels(const struct node *node)
{
    struct host_labels labels = {
        .under_maintenance = label_is(node, LABEL_MAINTENANCE_ACTIVE, "ongoing") ||
                             label_is(node, LABEL_MAINTENANCE_ACTIVE, "terminating"),
        .provision_only = label_is(node, LABEL_TOPOLOGY_MODE, "PROVISION_ONLY"),
        .partition_state =
            summary_partition_state(node->is_in_cube ? label_value(node->labels, LABEL_CUBE_STATE) : NULL),
    };
    for (size_t i = 0; i < count_shared(node); i++)
        labels.shared = str_hash(labels.shared, label_value(node->labels, shared_labels[i]));
    labels.room =
        hash_fold(hash_fold((uint64_t)node->cpu_milli, (uint64_t)node->memory_milli), node_uses_dra(node));
    LIST_EACH(struct taint, taint, node->taints)
        if (!taint_is_health(taint))
            labels.room = str_hash(str_hash(labels.room + taint->effect, taint->key), taint->value);
    int64_t maintenance_s = 0;
    str_to_int(label_value(node->labels, LABEL_MAINTENANCE_TIME), &maintenance_s);
    if (maintenance_s > 0 && maintenance_s < INT32_MAX * INT64_C(100))
        labels.maintenance_ms = maintenance_s * SECOND_MS;
    return labels;
}

static struct fault fault_of(struct unit_summary *summary, const struct host *host)
{
    const struct node *node = host->node;
    const char *name = node->object.name;
    if (host->labels.under_maintenance)
        return (struct fault){CAUSE_MAINTENANCE, name, "is under maintenance"};
    if (node->shutting_down)
        return (struct fault){CAUSE_SLICE_LOST, name, "is shutting down"};
    LIST_EACH(struct taint, taint, node->taints) {
        /* On Spot the same taint announces a preemption. */
        bool termination = str_eq(taint->key, TAINT_TERMINATION);
        bool lost =
            str_eq(taint->key, TAINT_SCALE_DOWN) || (termination && summary->capacity == CAPACITY_SPOT);
        if (lost || termination || str_eq(taint->key, TAINT_MAINTENANCE))
            return (struct fault){lost ? CAUSE_SLICE_LOST : CAUSE_MAINTENANCE, name,
                                  arena_printf(summary->arena, "has the taint %s", taint->key)};
    }
    if (node->object.deleted_ms)
        return (struct fault){CAUSE_SLICE_LOST, name, "is being deleted"};
    if (node->chips < summary->shape.host_chips && !node_uses_dra(node))
        return (struct fault){CAUSE_SLICE_LOST, name,
                              arena_printf(summary->arena, "has %" PRId64 " of %" PRId64 " chips allocatable",
                                           node->chips, summary->shape.host_chips)};
    if (host->labels.partition_state == PARTITION_UNHEALTHY)
        return (struct fault){CAUSE_SLICE_LOST, name, "is labelled " LABEL_CUBE_STATE "=UNHEALTHY"};
    return (struct fault){0};
}

/* What is wrong with a host that has no fault. */
static const char *flaw_of(struct unit_summary *summary, const struct host *host, const struct host *first)
{
    const struct node *node = host->node;
    struct arena *arena = summary->arena;
    if (!node->ready)
        return "NotReady";
    if (node->cordoned)
        return "is cordoned";
    if (node->object.invalid)
        return arena_printf(arena, "cannot be read: %s", node->object.invalid);
    for (size_t i = 0; host->labels.shared != first->labels.shared && i < count_shared(node); i++)
        if (!str_eq(label_value(node->labels, shared_labels[i]),
                    label_value(first->node->labels, shared_labels[i])))
            return arena_printf(arena, "differs from %s in the label %s", first->node->object.name,
                                shared_labels[i]);
    if (node_uses_dra(node))
        return USES_DRA;
    if (host->labels.provision_only && !node->is_in_cube)
        return "is in a dynamic-slicing pool (PROVISION_ONLY), and Slicegate forms slices only "
               "of " CUBE_GENERATION;
    if (node->is_in_cube != first->node->is_in_cube)
        return arena_printf(arena, "differs from %s in the label " LABEL_TOPOLOGY_MODE,
                            first->node->object.name);
    if (host->labels.partition_state == PARTITION_UNKNOWN)
        return arena_printf(arena, "is labelled " LABEL_CUBE_STATE "=%s",
                            label_value(node->labels, LABEL_CUBE_STATE));
    LIST_EACH(struct taint, taint, node->taints)
        if (taint_is_health(taint) && taint->effect != EFFECT_PREFER_NO_SCHEDULE)
            return arena_printf(arena, "has the taint %s", taint->key);
    if (node_state_is_foreign(node))
        return arena_printf(arena, "is labelled " LABEL_STATE "=%s", node->managed.state);
    if (!node_pin_is_ours(node))
        return "is pinned for a JobSet that is not ours (" LABEL_PIN ")";
    if (host->entry.backoff.failures >= PATCH_FAILURES_FOR_FLAW && host->entry.backoff.refused)
        return arena_printf(arena, "cannot be labelled: %s", str_tidy(arena, host->entry.backoff.error, 200));
    return NULL;
}

static void note_silence(const struct step *step, struct unit_summary *summary, struct host *host)
{
    const struct node *node = host->node;
    /* The node's own time stamp serves only where we did not see the change. It is rounded down. */
    if (!host->not_ready_ms)
        host->not_ready_ms = host->seen_ready || !node->ready_changed_ms
                                 ? step->now_ms
                                 : MIN(step->now_ms, node->ready_changed_ms + SECOND_MS);
    if (!summary->silent || host->not_ready_ms < summary->silent->not_ready_ms)
        summary->silent = host;
}

static void add_host(const struct fleet *fleet, struct unit_summary *summary, struct host *host,
                     const struct host *first)
{
    const struct node *node = host->node;
    summary->ready_hosts += node->ready;
    summary->is_uniform &= host->labels.shared == first->labels.shared &&
                           host->labels.room == first->labels.room &&
                           node->is_in_cube == first->node->is_in_cube;
    summary->is_degraded |= host->labels.partition_state == PARTITION_DEGRADED;
    summary->born_ms = MAX(summary->born_ms, node->object.created_ms);
    summary->ready_ms = MAX(summary->ready_ms, MAX(node->object.created_ms, node->ready_changed_ms));
    if (!node->ready)
        note_silence(fleet->step, summary, host);

    struct fault fault = fault_of(summary, host);
    if (fault.cause && !summary->fault.cause)
        summary->fault = fault;
    const char *flaw = fault.cause ? fault.what : flaw_of(summary, host, first);
    if (flaw && !summary->flaw)
        summary->flaw = arena_printf(summary->arena, "%s %s", node->object.name, flaw);

    note_end(summary, host->labels.maintenance_ms, "has maintenance");
    note_end(summary, node->expires_ms, "expires");

    LIST_EACH(struct taint, taint, node->taints)
        summary->has_no_execute |= taint->effect == EFFECT_NO_EXECUTE;
    const char *state = node->managed.state;
    summary->labelled &= str_eq(state, state_names[STATE_FREE]) || str_eq(state, state_names[STATE_CLAIMED]);
    const struct vec *pods = map_get(&fleet->cache->pods_on_node, node->object.name);
    for (size_t i = 0; pods && i < pods->len; i++)
        vec_push(&summary->occupants, pods->at[i]);
}

static const char *flaw_of_unit(const struct unit *unit, const struct node *first)
{
    const struct unit_summary *summary = &unit->summary;
    const char *name = first->object.name;
    int64_t hosts = shape_hosts(&summary->shape);
    if (!str_or(summary->shape.generation, NULL))
        return arena_printf(summary->arena, "%s has no value for the label " LABEL_ACCELERATOR, name);
    if (!summary->shape.topology)
        return arena_printf(summary->arena, "%s has no usable label " LABEL_TOPOLOGY " (\"%s\")", name,
                            str_or(label_value(first->labels, LABEL_TOPOLOGY), ""));
    if (!summary->pool && hosts > 1)
        return arena_printf(summary->arena, "%s has no label " LABEL_POOL, name);
    if ((int64_t)unit->hosts.len != hosts)
        return arena_printf(summary->arena, "%s has %zu of %" PRId64 " hosts", unit->name, unit->hosts.len,
                            hosts);
    return NULL;
}

const char *summary_gke_slice(const struct unit *unit)
{
    const char *name = ((struct host *)unit->hosts.at[0])->node->gke_slice;
    VEC_EACH(struct host, host, &unit->hosts)
        if (!str_eq(host->node->gke_slice, name))
            return NULL;
    return name;
}

static void summarise_cube(const struct fleet *fleet, struct unit *cube, const struct node *first)
{
    struct unit_summary *summary = &cube->summary;
    summary->needs_forming = true;
    summary->gke_slice = summary_gke_slice(cube);
    summary->partition = str_or(label_value(first->labels, LABEL_CUBE_ID), NULL);
    summary->block = str_or(label_value(first->labels, LABEL_BLOCK), "");
    summary->block_id = str_hash(str_hash(0, summary->block), label_value(first->labels, LABEL_RESERVATION));
    if (!summary->flaw && !summary->partition)
        summary->flaw = arena_printf(summary->arena, "%s has no label " LABEL_CUBE_ID, first->object.name);
    if (fleet->lacks_slice_api)
        summary->flaw = arena_printf(summary->arena, "%s " NO_SLICE_API, cube->name);
    VEC_EACH(struct known_slice, known, &cube->gke_slices) {
        const struct gke_slice *slice = known_slice_object(known);
        if (slice && !slice->claim)
            summary->foreign_slice = slice->object.name;
        if (slice && slice->object.deleted_ms &&
            (!summary->deleted_slice || slice->object.deleted_ms < summary->deleted_slice->deleted_ms))
            summary->deleted_slice = &slice->object;
    }
}

void summarise_unit(struct fleet *fleet, struct unit *unit)
{
    struct unit_summary *summary = &unit->summary;
    summary_fini(summary);
    *summary = (struct unit_summary){
        .arena = arena_new(), .serial = ++fleet->last_serial, .labelled = true, .is_uniform = true};
    unit->is_outdated = false;
    note_hold(fleet->step, unit);

    if (!unit->hosts.len) {
        summary->flaw = arena_printf(summary->arena, "%s has no hosts", unit->name);
        return;
    }

    const struct node *first = ((struct host *)unit->hosts.at[0])->node;
    summary->shape = summary_shape(summary->arena, first);
    summary->accelerator_label = label_value(first->labels, LABEL_ACCELERATOR);
    summary->pool = str_or(label_value(first->labels, LABEL_POOL), NULL);
    summary->zone = label_value(first->labels, LABEL_ZONE);
    summary->booking = str_or(label_value(first->labels, LABEL_BOOKING), NULL);
    summary->capacity = capacity_of(first);
    summary->flaw = flaw_of_unit(unit, first);
    choose_flavor(fleet->cache, unit);
    if (first->is_in_cube)
        summarise_cube(fleet, unit, first);

    uint64_t digest = 0;
    VEC_EACH(struct host, host, &unit->hosts) {
        add_host(fleet, summary, host, unit->hosts.at[0]);
        digest = (digest ^ host->identity) * 0x100000001b3U;
    }
    VEC_EACH(struct worker, occupant, &summary->occupants) {
        const struct entry *owner = occupant->entry.member.owner;
        summary->sole_owner = !occupant_index || owner == summary->sole_owner ? owner : NULL;
    }
    summary->digest = arena_printf(summary->arena, "%016" PRIx64, digest);
}

void summary_fini(struct unit_summary *summary)
{
    arena_free(summary->arena);
    vec_fini(&summary->occupants);
}
