#include "core/fleet/demand.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/fleet/summary.h"
#include "util/str.h"

enum { SPARE_DEMANDS = 64, FEW_UNITS = 32 };

static uint64_t hash_requirements(uint64_t hash, requirement_list requirements)
{
    LIST_EACH(struct requirement, requirement, requirements) {
        hash = str_hash(hash + requirement->op, requirement->key);
        LIST_EACH(const char *, value, requirement->values)
            hash = str_hash(hash, *value);
    }
    return str_hash(hash, ";");
}

static uint64_t hash_placement(const struct request *request)
{
    const struct template *template = request->template;
    uint64_t hash = request->allow_subslice;
    LIST_EACH(struct label, label, template->node_selector)
        hash = str_hash(str_hash(hash, label->key), label->value);
    LIST_EACH(struct node_term, term, template->node_terms)
        hash = hash_requirements(hash_requirements(hash, term->labels), term->fields);
    LIST_EACH(struct toleration, toleration, template->tolerations)
        hash = str_hash(
            str_hash(hash + 1 + (uint64_t)toleration->effect * 2 + toleration->any_value, toleration->key),
            toleration->value);
    return hash;
}

static struct demand *find_or_add(struct fleet *fleet, const char *key, struct demand blank)
{
    struct demand *demand = map_get(&fleet->demands, key);
    if (!demand) {
        demand = xcalloc(1, sizeof *demand);
        *demand = blank;
        demand->key = xstrdup(key);
        demand->least_cpu_milli = demand->least_memory_milli = INT64_MAX;
        map_put(&fleet->demands, key, demand);
    }
    return demand;
}

struct demand *demand_acquire(struct fleet *fleet, const struct request *request)
{
    const struct shape *shape = &request->shape;
    const char *key = step_printf(fleet->step, "%s %s %" PRId64 " %" PRIx64, shape->generation,
                                  str_or(shape->topology, ""), shape->host_chips, hash_placement(request));
    struct demand *demand =
        find_or_add(fleet, key, (struct demand){.slice_chips = shape->chips, .shape = shape_set_of(shape)});
    demand->users++;
    return demand;
}

const char *demand_exact_key(struct arena *arena, const struct demand *shared, const struct request *request)
{
    return arena_printf(arena, "%s %" PRId64 " %" PRId64, shared->key, request->template->cpu_milli,
                        request->template->memory_milli);
}

void demand_release(struct demand *demand)
{
    if (demand)
        demand->users--;
}

/* The first host that the template does not suit, or NULL. */
static const struct node *misfit(const struct request *request, const struct unit *unit, struct mismatch *why)
{
    struct candidate_pod candidate = candidate_on(unit, request->template);
    candidate.topology = request->shape.topology;
    bool first_will_do = unit->summary.is_uniform && summary_tells_all(request->template);
    VEC_EACH(struct host, host, &unit->hosts) {
        *why = candidate_mismatch(&candidate, host->node);
        if (why->what || first_will_do)
            return why->what ? host->node : NULL;
    }
    return NULL;
}

static bool has_shape(const struct request *request, const struct unit *unit)
{
    return (request->allow_subslice || !unit_is_subslice(unit) || unit->summary.needs_forming) &&
           slice_can_use(&request->shape, unit);
}

static struct group *group_for(const struct demand *demand, const struct unit_summary *summary)
{
    VEC_EACH(struct group, group, &demand->groups)
        if (str_eq(group->flavor, summary->flavor) && str_eq(group->zone, summary->zone) &&
            group->needs_forming == summary->needs_forming)
            return group;
    return NULL;
}

static void add_unit(struct demand *demand, const struct shape *shape, struct unit *unit)
{
    const struct unit_summary *summary = &unit->summary;
    struct group *group = group_for(demand, summary);
    if (!group) {
        group = xcalloc(1, sizeof *group);
        *group = (struct group){.flavor = xstrdup(summary->flavor),
                                .zone = xstrdup(summary->zone),
                                .flavor_id = str_hash(0, summary->flavor),
                                .needs_forming = summary->needs_forming,
                                .slice_size = slice_size(shape, unit)};
        vec_push(&demand->groups, group);
    }
    group->capacity = summary->capacity;
    vec_insert_sorted(&group->units, unit, unit_order);
    VEC_EACH(struct host, host, &unit->hosts) {
        demand->least_cpu_milli = MIN(demand->least_cpu_milli, host->node->cpu_milli);
        demand->least_memory_milli = MIN(demand->least_memory_milli, host->node->memory_milli);
        if (summary->is_uniform)
            break;
    }
}

static void group_free(struct group *group)
{
    vec_fini(&group->units);
    vec_fini(&group->not_idle);
    vec_fini(&group->namespaces);
    free(group->flavor);
    free(group->zone);
    free(group);
}

static bool is_new_to(const struct demand *demand, const struct unit *parent)
{
    return parent && parent->traits_revision >= demand->revision;
}

/* Looking for a few by their addresses is far quicker than reading every unit. */
static void drop_changed_from(struct fleet *fleet, const struct demand *demand, struct vec *units)
{
    const struct unit *parent = fleet->by_traits_revision;
    for (size_t left = FEW_UNITS; left && is_new_to(demand, parent); left--, parent = parent->next)
        VEC_EACH(struct unit, unit, &parent->overlapping)
            vec_remove(units, unit);
    if (!is_new_to(demand, parent))
        return;
    size_t kept = 0;
    VEC_EACH(struct unit, unit, units)
        if (!is_new_to(demand, unit->parent))
            units->at[kept++] = unit;
    units->len = kept;
}

static void drop_changed_units(struct fleet *fleet, struct demand *demand)
{
    for (size_t i = demand->groups.len; i-- > 0;) {
        struct group *group = demand->groups.at[i];
        drop_changed_from(fleet, demand, &group->units);
        if (!group->units.len) {
            vec_remove(&demand->groups, group);
            group_free(group);
        }
    }
}

static int group_order(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = COMPARE(a->capacity, b->capacity);
    order = order ? order : str_order(a->flavor, b->flavor);
    order = order ? order : str_order(a->zone, b->zone);
    return order ? order : COMPARE(a->needs_forming, b->needs_forming);
}

static const char *particulars(struct arena *arena, const struct mismatch *why)
{
    if (!why->wants)
        return why->value ? arena_printf(arena, "=%s", str_tidy(arena, why->value, 64)) : "";
    bool is_memory = str_eq(why->detail, "memory");
    double unit = is_memory ? 1000.0 * 1024 * 1024 * 1024 : 1000.0;
    const char *suffix = is_memory ? "Gi" : "";
    return arena_printf(arena, ": %g%s is allocatable, and the template requests %g%s",
                        (double)why->has / unit, suffix, (double)why->wants / unit, suffix);
}

void demand_catch_up(struct fleet *fleet, struct demand *demand, const struct request *request)
{
    if (demand->revision == fleet->revision + 1)
        return;
    struct template template = *request->template;
    template.cpu_milli = demand->cpu_milli;
    template.memory_milli = demand->memory_milli;
    struct request reduced = *request;
    reduced.template = &template;
    drop_changed_units(fleet, demand);
    struct mismatch why;
    for (const struct unit *parent = fleet->by_traits_revision; is_new_to(demand, parent);
         parent = parent->next)
        VEC_EACH(struct unit, unit, &parent->overlapping)
            if (has_shape(request, unit) && !misfit(&reduced, unit, &why))
                add_unit(demand, &request->shape, unit);
    VEC_EACH(struct group, group, &demand->groups)
        group->slices = slice_count(fleet->step, group->slice_size, &group->units);
    vec_sort(&demand->groups, group_order);
    demand->revision = fleet->revision + 1;
}

const struct demand *demand_narrow(struct fleet *fleet, struct demand *shared, const struct request *request)
{
    const struct template *template = request->template;
    struct demand *demand = shared;
    demand_catch_up(fleet, demand, request);
    if (template->cpu_milli <= demand->least_cpu_milli &&
        template->memory_milli <= demand->least_memory_milli)
        return demand;
    demand = find_or_add(
        fleet, demand_exact_key(fleet->step->scratch, shared, request),
        (struct demand){.cpu_milli = template->cpu_milli, .memory_milli = template->memory_milli});
    demand_catch_up(fleet, demand, request);
    return demand;
}

bool group_has(const struct group *group, const struct unit *unit)
{
    const struct unit *sample = group->units.at[0];
    return unit->summary.shape.chips == sample->summary.shape.chips &&
           bsearch(&unit, group->units.at, group->units.len, sizeof *group->units.at, unit_order);
}

bool demand_has(const struct demand *demand, const struct unit *unit)
{
    const struct group *group = group_for(demand, &unit->summary);
    return group && group_has(group, unit);
}

const char *demand_mismatch(struct fleet *fleet, const struct demand *demand, const struct request *request)
{
    MAP_EACH(struct unit, unit, &fleet->units) {
        struct mismatch why;
        const struct node *node =
            has_shape(request, unit) && !demand_has(demand, unit) ? misfit(request, unit, &why) : NULL;
        if (node)
            return step_printf(fleet->step, "host %s of slice %s %s%s%s", node->object.name, unit->name,
                               why.what, str_tidy(fleet->step->scratch, why.detail, 320),
                               particulars(fleet->step->scratch, &why));
    }
    return NULL;
}

/* It has lost its hosts since, so a demand that still has it will catch up before it is read. */
void demand_forget_unit(struct fleet *fleet, const struct unit *unit)
{
    MAP_EACH(struct demand, demand, &fleet->demands)
        VEC_EACH(struct group, group, &demand->groups)
            if (demand->revision != fleet->revision + 1)
                vec_remove(&group->units, unit);
}

static void demand_free(struct fleet *fleet, struct demand *demand)
{
    map_remove(&fleet->demands, demand->key);
    VEC_EACH(struct group, group, &demand->groups)
        group_free(group);
    vec_fini(&demand->groups);
    free(demand->key);
    free(demand);
}

void demand_tidy(struct fleet *fleet)
{
    if (map_len(&fleet->demands) <= 2 * fleet->demands_kept + SPARE_DEMANDS)
        return;
    MAP_EACH(struct demand, demand, &fleet->demands)
        if (!demand->users)
            demand_free(fleet, demand);
    fleet->demands_kept = map_len(&fleet->demands);
}

void demand_fini(struct fleet *fleet)
{
    MAP_EACH(struct demand, demand, &fleet->demands)
        demand_free(fleet, demand);
}
