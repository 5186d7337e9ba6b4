#include "core/admission/demand.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/fleet/fleet.h"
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

static uint64_t hash_placement(const struct tpu_job *spec)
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
    return hash;
}

static struct demand *find_or_add(struct core *core, const char *key, struct demand blank)
{
    struct demand *demand = map_get(&core->demands, key);
    if (!demand) {
        demand = xcalloc(1, sizeof *demand);
        *demand = blank;
        demand->key = xstrdup(key);
        demand->least_cpu_milli = demand->least_memory_milli = INT64_MAX;
        map_put(&core->demands, key, demand);
    }
    return demand;
}

void demand_acquire(struct core *core, struct job *job)
{
    struct request *request = &job->request;
    const struct shape *shape = &request->shape;
    const char *key = say(core, "%s %s %" PRId64 " %" PRIx64, shape->generation, str_or(shape->topology, ""),
                          shape->host_chips, hash_placement(job->spec));
    request->demand_key = arena_printf(request->arena, "%s %" PRId64 " %" PRId64, key,
                                       job->spec->template.cpu_milli, job->spec->template.memory_milli);
    request->demand = find_or_add(core, key, (struct demand){.slice_chips = shape->chips});
    request->demand->users++;
}

void demand_release(struct demand *demand)
{
    if (demand)
        demand->users--;
}

/* The first host that the template does not suit, or NULL. */
static const struct node *misfit(const struct template *template, const struct slice *slice,
                                 struct mismatch *why)
{
    struct suitor suitor = survey_suitor(slice, template);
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
        group = xcalloc(1, sizeof *group);
        *group = (struct group){.flavor = xstrdup(survey->flavor),
                                .zone = xstrdup(survey->zone),
                                .flavor_id = str_hash(0, survey->flavor)};
        vec_push(&demand->groups, group);
    }
    group->capacity = survey->capacity;
    vec_insert_sorted(&group->slices, slice, fleet_slice_order);
    VEC_EACH(struct host, host, &slice->hosts) {
        demand->least_cpu_milli = MIN(demand->least_cpu_milli, host->node->cpu_milli);
        demand->least_memory_milli = MIN(demand->least_memory_milli, host->node->memory_milli);
    }
}

static void group_free(struct group *group)
{
    vec_fini(&group->slices);
    free(group->flavor);
    free(group->zone);
    free(group);
}

static void drop_changed_slices(struct demand *demand)
{
    for (size_t i = demand->groups.len; i-- > 0;) {
        struct group *group = demand->groups.at[i];
        size_t kept = 0;
        VEC_EACH(struct slice, slice, &group->slices)
            if (slice->whole->traits_epoch < demand->epoch)
                group->slices.at[kept++] = slice;
        group->slices.len = kept;
        if (!kept) {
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
    return order ? order : str_order(a->zone, b->zone);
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

void demand_catch_up(struct core *core, struct demand *demand, const struct job *job)
{
    if (demand->epoch == core->fleet_epoch + 1)
        return;
    struct template template = job->spec->template;
    template.cpu_milli = demand->cpu_milli;
    template.memory_milli = demand->memory_milli;
    drop_changed_slices(demand);
    struct mismatch why;
    MAP_EACH(struct slice, slice, &core->slices)
        if (slice->whole->traits_epoch >= demand->epoch && has_shape(job, slice) &&
            !misfit(&template, slice, &why))
            add_slice(demand, slice);
    vec_sort(&demand->groups, group_order);
    demand->epoch = core->fleet_epoch + 1;
}

const struct demand *demand_of(struct core *core, const struct job *job)
{
    const struct template *template = &job->spec->template;
    struct demand *demand = job->request.demand;
    demand_catch_up(core, demand, job);
    if (template->cpu_milli <= demand->least_cpu_milli &&
        template->memory_milli <= demand->least_memory_milli)
        return demand;
    demand = find_or_add(
        core, job->request.demand_key,
        (struct demand){.cpu_milli = template->cpu_milli, .memory_milli = template->memory_milli});
    demand_catch_up(core, demand, job);
    return demand;
}

struct group *demand_group(struct core *core, const struct job *job, const char *flavor, const char *zone)
{
    return find_group(demand_of(core, job), flavor, zone);
}

bool demand_lists(const struct group *group, const struct slice *slice)
{
    const struct slice *sample = group->slices.at[0];
    return slice->survey.shape.chips == sample->survey.shape.chips &&
           bsearch(&slice, group->slices.at, group->slices.len, sizeof *group->slices.at, fleet_slice_order);
}

bool demand_fits(struct core *core, const struct job *job, const struct slice *slice)
{
    const struct group *group = demand_group(core, job, slice->survey.flavor, slice->survey.zone);
    return group && demand_lists(group, slice);
}

const char *demand_mismatch(struct core *core, const struct job *job)
{
    MAP_EACH(struct slice, slice, &core->slices) {
        struct mismatch why;
        const struct node *node = has_shape(job, slice) && !demand_fits(core, job, slice)
                                      ? misfit(&job->spec->template, slice, &why)
                                      : NULL;
        if (node)
            return say(core, "host %s of slice %s %s%s%s", node->object.name, slice->name, why.what,
                       str_tidy(core->scratch, why.detail, 320), particulars(core->scratch, &why));
    }
    return NULL;
}

const struct vec *demand_unheld(struct core *core, struct group *group)
{
    if (group->bindings != core->bindings) {
        group->bindings = core->bindings;
        group->unheld = (struct vec){0};
        VEC_EACH(struct slice, slice, &group->slices)
            if (!slice->holder && !parts_holder(slice, NULL))
                keep(core, &group->unheld, slice);
    }
    return &group->unheld;
}

/* It has lost its hosts since, so a demand that still has it will catch up before it is read. */
void demand_forget_slice(struct core *core, const struct slice *slice)
{
    MAP_EACH(struct demand, demand, &core->demands)
        VEC_EACH(struct group, group, &demand->groups)
            if (demand->epoch != core->fleet_epoch + 1)
                vec_remove(&group->slices, slice);
}

static void demand_free(struct core *core, struct demand *demand)
{
    map_remove(&core->demands, demand->key);
    VEC_EACH(struct group, group, &demand->groups)
        group_free(group);
    vec_fini(&demand->groups);
    free(demand->key);
    free(demand);
}

void demand_tidy(struct core *core)
{
    if (map_len(&core->demands) <= 2 * core->demands_kept + SPARE_DEMANDS)
        return;
    MAP_EACH(struct demand, demand, &core->demands)
        if (!demand->users)
            demand_free(core, demand);
    core->demands_kept = map_len(&core->demands);
}

void demand_fini(struct core *core)
{
    MAP_EACH(struct demand, demand, &core->demands)
        demand_free(core, demand);
}
