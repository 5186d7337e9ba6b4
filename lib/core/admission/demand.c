#include "core/admission/demand.h"

#include <inttypes.h>

#include "core/fleet/parts.h"
#include "core/fleet/survey.h"

enum { SPARE_DEMANDS = 64 };

static uint64_t hash_requirements(uint64_t hash, requirement_list requirements)
{
    LIST_EACH(struct requirement, requirement, requirements) {
        hash = str_hash(hash + requirement->op, requirement->key);
        LIST_EACH(const char *, value, requirement->values)
            hash = str_hash(hash, *value);
    }
    return str_hash(hash, ";");
}

const char *demand_key(struct arena *arena, const struct shape *shape, const struct tpu_job *spec)
{
    const struct template *template = &spec->template;
    uint64_t hash = spec->allow_subslice;
    LIST_EACH(struct label, label, template->node_selector)
        hash = str_hash(str_hash(hash, label->key), label->value);
    LIST_EACH(struct node_term, term, template->node_terms)
        hash = hash_requirements(hash_requirements(hash, term->labels), term->fields);
    LIST_EACH(struct toleration, toleration, template->tolerations)
        hash = str_hash(
            str_hash(hash + 1 + (uint64_t)toleration->effect * 2 + toleration->any_value, toleration->key),
            toleration->value);
    return arena_printf(arena, "%s %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRIx64, shape->generation,
                        str_or(shape->topology, ""), shape->host_chips, template->cpu_milli,
                        template->memory_milli, hash);
}

/* The first host that the template does not suit, or NULL. */
static const struct node *misfit(const struct core *core, const struct job *job, const struct slice *slice,
                                 struct mismatch *why)
{
    struct suitor suitor = survey_suitor(core, slice, &job->spec->template);
    VEC_EACH(struct host, host, &slice->hosts) {
        *why = suitor_mismatch(&suitor, host->node);
        if (why->what)
            return host->node;
    }
    return NULL;
}

static bool has_shape(const struct job *job, const struct slice *slice)
{
    return (job->spec->allow_subslice || !slice_is_part(slice)) && slice->survey.shape.topology &&
           shape_equal(&slice->survey.shape, &job->request.shape);
}

bool demand_fits(struct core *core, const struct job *job, const struct slice *slice)
{
    struct mismatch why;
    return has_shape(job, slice) && !misfit(core, job, slice, &why);
}

static struct group *find_group(const struct demand *demand, const char *flavor, const char *zone)
{
    VEC_EACH(struct group, group, &demand->groups)
        if (str_eq(group->flavor, flavor) && str_eq(group->zone, zone))
            return group;
    return NULL;
}

static void add_slice(struct demand *demand, struct slice *slice)
{
    const struct survey *survey = &slice->survey;
    struct group *group = find_group(demand, survey->flavor, survey->zone);
    if (!group) {
        group = arena_alloc(demand->arena, 1, sizeof *group);
        *group = (struct group){.flavor = arena_strdup(demand->arena, survey->flavor),
                                .zone = arena_strdup(demand->arena, survey->zone),
                                .capacity = survey->capacity};
        vec_push_in(demand->arena, &demand->groups, group);
    }
    vec_push_in(demand->arena, &group->slices, slice);
}

static int group_order(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = COMPARE(a->capacity, b->capacity);
    order = order ? order : str_order(a->flavor, b->flavor);
    return order ? order : str_order(a->zone, b->zone);
}

static int slice_order(const void *a, const void *b)
{
    return str_order((*(struct slice *const *)a)->name, (*(struct slice *const *)b)->name);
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

const struct demand *demand_of(struct core *core, const struct job *job)
{
    struct demand *demand = map_get(&core->demands, job->request.demand_key);
    if (demand)
        return demand;
    struct arena *arena = arena_new();
    demand = arena_alloc(arena, 1, sizeof *demand);
    demand->arena = arena;
    MAP_EACH(struct slice, slice, &core->slices) {
        if (!has_shape(job, slice))
            continue;
        struct mismatch why;
        const struct node *node = misfit(core, job, slice, &why);
        if (!node)
            add_slice(demand, slice);
        else if (!demand->mismatch)
            demand->mismatch =
                arena_printf(arena, "host %s of slice %s %s%s%s", node->object.name, slice->name, why.what,
                             str_tidy(arena, why.detail, 320), particulars(arena, &why));
    }
    vec_sort(&demand->groups, group_order);
    VEC_EACH(struct group, group, &demand->groups)
        vec_sort(&group->slices, slice_order);
    map_put(&core->demands, job->request.demand_key, demand);
    return demand;
}

const struct group *demand_group(struct core *core, const struct job *job, const char *flavor,
                                 const char *zone)
{
    return find_group(demand_of(core, job), flavor, zone);
}

void demand_refresh(struct core *core)
{
    if (core->demands_epoch != core->fleet_epoch ||
        map_len(&core->demands) > map_len(JOBS(core)) + SPARE_DEMANDS)
        demand_fini(core);
    core->demands_epoch = core->fleet_epoch;
}

void demand_fini(struct core *core)
{
    MAP_EACH(struct demand, demand, &core->demands)
        arena_free(demand->arena);
    map_fini(&core->demands);
}
