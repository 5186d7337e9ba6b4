#include "core/fleet/subslices.h"

#include <inttypes.h>
#include <string.h>

#include "core/fleet/summary.h"
#include "core/types/keys.h"
#include "util/str.h"

#define ID_SUFFIX "-id"

static void relate(struct unit *a, struct unit *b)
{
    if (vec_has(&a->overlapping, b))
        return;
    vec_push(&a->overlapping, b);
    vec_push(&b->overlapping, a);
}

void subslices_link(struct fleet *fleet, struct unit *unit)
{
    const char *slash = strchr(unit->name, '/');
    unit->parent = unit;
    vec_push(&unit->overlapping, unit);
    if (!slash)
        return;
    unit->parent = fleet_unit(fleet, step_printf(fleet->step, "%.*s", (int)(slash - unit->name), unit->name));
    vec_push(&unit->parent->subslices, unit);
    relate(unit, unit->parent);
}

void subslices_unlink(struct unit *subslice)
{
    VEC_EACH(struct unit, other, &subslice->overlapping)
        if (other != subslice)
            vec_remove(&other->overlapping, subslice);
    vec_remove(&subslice->parent->subslices, subslice);
}

/* The shape that an id label stands for. Its topology is NULL for any other label. */
static struct shape shape_of_label(struct arena *arena, const struct shape *parent, const char *key)
{
    struct shape shape = {.generation = parent->generation, .host_chips = parent->host_chips};
    const char *prefix =
        str_starts(key, LABEL_SUBSLICE_PREFIX) ? LABEL_SUBSLICE_PREFIX : LABEL_PARTITION_PREFIX;
    size_t fixed = strlen(prefix) + strlen(ID_SUFFIX);
    if (!str_starts(key, prefix) || !str_ends(key, ID_SUFFIX) || strlen(key) <= fixed)
        return shape;
    shape.topology = shape_topology(
        arena, arena_printf(arena, "%.*s", (int)(strlen(key) - fixed), key + strlen(prefix)), &shape.chips);
    if (shape.chips >= parent->chips || shape.chips % shape.host_chips)
        shape.topology = NULL;
    return shape;
}

static void add_host(struct fleet *fleet, struct unit *parent, struct host *host)
{
    struct vec subslices = {0};
    LIST_EACH(struct label, label, host->node->labels) {
        struct shape shape = shape_of_label(parent->summary.arena, &parent->summary.shape, label->key);
        if (!shape.topology || !str_or(label->value, NULL))
            continue;
        struct unit *subslice = fleet_unit(
            fleet, step_printf(fleet->step, "%s/%s/%s", parent->name, shape.topology, label->value));
        if (vec_has(&subslices, subslice))
            continue;
        vec_push(&subslice->hosts, host);
        subslice->summary.shape = shape;
        subslice->summary.subslice_label = label->key;
        subslice->summary.partition = parent->summary.needs_forming ? label->value : NULL;
        VEC_EACH(struct unit, other, &subslices)
            relate(subslice, other);
        step_push(fleet->step, &subslices, subslice);
    }
}

static void review_hosts(struct unit *subslice)
{
    struct unit_summary *summary = &subslice->summary;
    struct arena *arena = subslice->parent->summary.arena;
    const char *id_label = summary->subslice_label;
    int64_t hosts = shape_hosts(&summary->shape);
    if ((int64_t)subslice->hosts.len != hosts && !summary->flaw)
        summary->flaw = arena_printf(arena, "%s has %zu of %" PRId64 " hosts", subslice->name,
                                     subslice->hosts.len, hosts);
    const char *key =
        arena_printf(arena, "%.*s-state", (int)(strlen(id_label) - strlen(ID_SUFFIX)), id_label);
    summary->is_degraded = false;
    summary->gke_slice = summary_gke_slice(subslice);
    VEC_EACH(struct host, host, &subslice->hosts) {
        const char *label = label_value(host->node->labels, key);
        enum partition_state state = summary_partition_state(label);
        summary->is_degraded |= state == PARTITION_DEGRADED;
        if (state > PARTITION_DEGRADED && !summary->flaw)
            summary->flaw = arena_printf(arena, "%s is labelled %s=%s", host->node->object.name, key, label);
    }
}

/* It borrows from its parent's summary, which is never renewed without it. */
static void summarise_subslice(struct fleet *fleet, struct unit *subslice)
{
    if (!subslice->hosts.len) {
        summarise_unit(fleet, subslice);
        return;
    }
    struct unit_summary summary = subslice->parent->summary;
    summary.arena = NULL;
    summary.occupants = (struct vec){0};
    summary.shape = subslice->summary.shape;
    summary.subslice_label = subslice->summary.subslice_label;
    summary.partition = subslice->summary.partition;
    summary_fini(&subslice->summary);
    subslice->summary = summary;
    review_hosts(subslice);
}

void subslices_summarise(struct fleet *fleet, struct unit *parent)
{
    VEC_EACH(struct unit, subslice, &parent->subslices) {
        subslice->hosts.len = subslice->overlapping.len = 0;
        vec_push(&subslice->overlapping, subslice);
        vec_push(&subslice->overlapping, parent);
    }
    for (size_t i = 0; fleet->has_subslices && parent->summary.shape.topology && i < parent->hosts.len; i++)
        add_host(fleet, parent, parent->hosts.at[i]);
    VEC_EACH(struct unit, subslice, &parent->subslices)
        summarise_subslice(fleet, subslice);
}

const char *subslices_explain_absence(struct fleet *fleet, const struct shape *shape)
{
    MAP_EACH(struct unit, unit, &fleet->units) {
        const struct shape *larger = &unit->summary.shape;
        if (unit_is_subslice(unit) || !str_eq(larger->generation, shape->generation) ||
            larger->chips <= shape->chips)
            continue;
        const char *prefix =
            str_starts(shape->generation, "tpu7") ? LABEL_PARTITION_PREFIX : LABEL_SUBSLICE_PREFIX;
        return step_printf(
            fleet->step,
            "a sub-slice of %s (%s) cannot be taken, because its hosts lack the label %s%s" ID_SUFFIX
            " that says which are adjacent",
            unit->name, larger->topology, prefix, shape->topology);
    }
    return NULL;
}
