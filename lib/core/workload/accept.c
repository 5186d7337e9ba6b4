#include "core/workload/accept.h"

#include <stdlib.h>
#include <string.h>

#include "core/cache/groups.h"
#include "core/ledger/tree.h"
#include "core/types/keys.h"
#include "core/types/match.h"
#include "core/workload/dry_run.h"
#include "core/workload/queue_limits.h"
#include "core/workload/record.h"
#include "util/str.h"

enum { USUAL_ACCEPTANCE_BYTES = 64 };

static bool fleet_shows(const struct fleet *fleet, const struct shape *shape)
{
    MAP_EACH(struct unit, unit, &fleet->units)
        if (slice_can_use(shape, unit))
            return true;
    return false;
}

static const char *contradiction(struct arena *arena, const struct template *template,
                                 const struct shape *shape)
{
    const char *accelerator = label_value(template->node_selector, LABEL_ACCELERATOR);
    const char *topology = label_value(template->node_selector, LABEL_TOPOLOGY);
    bool other_generation = accelerator && !str_eq(shape_generation(arena, accelerator), shape->generation);
    if (!other_generation && (!topology || str_eq(topology, shape->topology)))
        return NULL;
    return arena_printf(
        arena,
        "spec.template.spec.nodeSelector: %s is \"%s\", but the job asks for %s %s; leave that selector out",
        other_generation ? LABEL_ACCELERATOR : LABEL_TOPOLOGY,
        str_tidy(arena, other_generation ? accelerator : topology, 64), shape->generation, shape->topology);
}

static const char *shape_problem(const struct fleet *fleet, struct job *job)
{
    const struct tpu_job *spec = job->spec;
    struct acceptance *acceptance = &job->acceptance;
    struct shape *shape = &job->request.shape;
    const char *problem =
        shape_resolve(acceptance->arena, spec->accelerator, spec->topology, spec->template.chips, shape);
    if (problem) {
        shape->topology = NULL;
        return problem;
    }
    problem = shape_check(acceptance->arena, shape);
    acceptance->fleet_revision = problem ? fleet->revision + 1 : 0;
    if (problem && !fleet_shows(fleet, shape))
        return problem;
    if (spec->workload)
        return NULL;
    if (job->request.wanted.most > 1 && shape_hosts(shape) == 1)
        return arena_printf(acceptance->arena,
                            "spec.slices: more than one needs a multi-host shape, and %s %s is one host; use "
                            "1, or a larger topology",
                            shape->generation, shape->topology);
    return contradiction(acceptance->arena, &spec->template, shape);
}

static void forget_acceptance(struct workloads *workloads, struct job *job)
{
    struct acceptance *acceptance = &job->acceptance;
    if (map_get(&workloads->aliases, acceptance->alias) == job)
        map_remove(&workloads->aliases, acceptance->alias);
    if (acceptance->fleet_revision)
        map_remove(&workloads->shape_readers, job->spec->object.key);
    demand_release(acceptance->demand);
    arena_free(acceptance->arena);
    str_set(&acceptance->conflict, NULL);
    *acceptance = (struct acceptance){0};
}

void accept_forget(struct workloads *workloads, struct job *job)
{
    forget_acceptance(workloads, job);
    index_set(&workloads->by_namespace, &job->in_namespace, NULL);
    index_set(&workloads->by_queue, &job->in_queue, NULL);
}

void accept_forget_queue(struct job *job)
{
    job->queue = NULL;
}

static void resolve(struct workloads *workloads, struct job *job)
{
    const struct tpu_job *spec = job->spec;
    struct acceptance *acceptance = &job->acceptance;
    forget_acceptance(workloads, job);
    acceptance->arena = arena_with_room(USUAL_ACCEPTANCE_BYTES);
    acceptance->generation = spec->object.generation;
    const char *shape = shape_problem(workloads->fleet, job);
    const char *template = spec->template.problem ? spec->template.problem : spec->object.invalid;
    LIST_EACH(struct companion, companion, spec->companions)
        template = template ? template : companion->template.problem;
    if (spec->workload && spec->workload->problem)
        acceptance->problem =
            (struct problem){"InvalidWorkload", arena_strdup(acceptance->arena, spec->workload->problem)};
    else if (template)
        acceptance->problem = (struct problem){"InvalidTemplate", arena_strdup(acceptance->arena, template)};
    else if (shape)
        acceptance->problem = (struct problem){"InvalidShape", shape};
    acceptance->runner_name =
        job->driver->runner_name(acceptance->arena, spec, MAX(shape_hosts(&job->request.shape), 1));
    acceptance->demand = demand_acquire(workloads->fleet, &job->request);
    if (acceptance->fleet_revision)
        map_put(&workloads->shape_readers, spec->object.key, job);
    workloads->has_kueue_queues |= spec->workload && spec->workload->kueue_queue;
    if (job->driver->find_conflict && !str_eq(acceptance->runner_name, spec->object.name)) {
        acceptance->alias =
            arena_printf(acceptance->arena, "%s/%s", spec->object.namespace, acceptance->runner_name);
        map_put(&workloads->aliases, acceptance->alias, job);
    }
}

void accept_refresh(struct workloads *workloads)
{
    if (workloads->shapes_revision != workloads->fleet->revision)
        MAP_EACH(struct job, job, &workloads->shape_readers)
            workqueue_add_changed(workloads->workqueue, &job->work);
    workloads->shapes_revision = workloads->fleet->revision;
}

void accept_recheck_names(struct workqueue *workqueue, struct job *job)
{
    if (!job || !accept_has_seen(job))
        return;
    job->acceptance.names_checked = false;
    workqueue_add_changed(workqueue, &job->work);
}

/* The name of a Job is that of its JobSet, a dash and more. */
void accept_name_changed(struct workloads *workloads, const char *key)
{
    char *stem = xstrdup(key);
    for (char *end = stem + strlen(stem); end; end = strrchr(stem, '-')) {
        *end = 0;
        accept_recheck_names(workloads->workqueue, cache_entry(workloads->cache, KIND_JOB, stem));
        accept_recheck_names(workloads->workqueue, map_get(&workloads->aliases, stem));
    }
    free(stem);
}

static const char *name_conflict(struct drivers *drivers, struct job *job)
{
    struct acceptance *acceptance = &job->acceptance;
    if (!job->driver->find_conflict || (acceptance->names_checked && !drivers->step->options.skip_nothing))
        return acceptance->conflict;
    acceptance->names_checked = true;
    str_set(&acceptance->conflict,
            job->driver->find_conflict(drivers, DRIVER_JOB(job), acceptance->runner_name));
    return acceptance->conflict;
}

static int64_t default_priority(const struct cache *cache)
{
    int64_t lowest = INT64_MAX;
    MAP_EACH(struct entry, entry, &cache->tables[KIND_PRIORITY_CLASS].entries) {
        const struct priority_class *class = (const struct priority_class *)entry->object;
        lowest = class->is_default ? MIN(lowest, class->value) : lowest;
    }
    return lowest == INT64_MAX ? 0 : lowest;
}

/* A job that holds slices keeps its priority when the class goes. */
static const char *resolve_priority(struct workloads *workloads, struct job *job)
{
    const char *own = str_or(job->spec->priority_class, NULL),
               *pods = str_or(job->spec->template.priority_class, NULL);
    const struct priority_class *class =
        cache_object(workloads->cache, KIND_PRIORITY_CLASS, own ? own : pods);
    if (class || (!own && !pods))
        record_edit(job)->priority = class ? class->value : default_priority(workloads->cache);
    bool own_is_missing = own && !class;
    if (job->record->stage != STAGE_IDLE ||
        !(own_is_missing || (pods && !cache_object(workloads->cache, KIND_PRIORITY_CLASS, pods))))
        return NULL;
    return step_printf(
        workloads->step,
        "%s.priorityClassName: there is no PriorityClass \"%s\"; kubectl get priorityclasses lists them",
        own_is_missing ? "spec" : "spec.template.spec",
        str_tidy(workloads->step->scratch, own_is_missing ? own : pods, 253));
}

/* A record whose bytes stay the same is quick to compare. */
static void set_text(const char **slot, const char *text)
{
    if (!str_eq(*slot, text))
        *slot = text;
}

static const char *queue_name(const struct cache *cache, const struct job *job)
{
    const char *kueue = job->spec->workload ? job->spec->workload->kueue_queue : NULL;
    const char *fallback = str_or(job->namespace ? job->namespace->default_queue : NULL, "default");
    return str_or(job->spec->queue, cache_entry(cache, KIND_QUEUE, kueue) ? kueue : fallback);
}

static void describe_request(const struct cache *cache, struct job *job)
{
    struct record *record = record_edit(job);
    const struct shape *shape = &job->request.shape;
    const char *queue = queue_name(cache, job);
    int64_t chips = shape->topology ? shape->chips * wanted_least(job->request.wanted) : 0;
    if (chips != record->chips || !str_eq(queue, record->queue) ||
        !str_eq(shape->generation, record->accelerator) || !str_eq(shape->topology, record->topology))
        record->reservation = (struct reservation){0};
    set_text(&record->accelerator, shape->generation);
    set_text(&record->topology, shape->topology);
    set_text(&record->queue, queue);
    record->chips = chips;
}

static struct problem source_problem(struct step *step, const struct job *job)
{
    const struct workload_ref *workload = job->spec->workload;
    const struct source *source = job_source(job);
    if (workload && workload->group) {
        const struct worker *first = groups_first_pod(job->entry.owned);
        source = first ? first->pod->source : NULL;
    }
    if (workload && !job->source)
        return (struct problem){"WorkloadNotFound",
                                step_printf(step,
                                            "%s %s has gone, or is not the one that this job was made for",
                                            job->driver->kind_name, workload->name)};
    if (workload && source && !str_starts(workload->digest, source->digest))
        return (struct problem){
            "Updating", step_printf(step, "%s %s has been edited", job->driver->kind_name, workload->name)};
    return (struct problem){0};
}

static struct problem find_problem(struct workloads *workloads, struct job *job)
{
    const char *no_priority = resolve_priority(workloads, job);
    const char *too_long = queue_limits_apply(workloads->step, job);
    struct problem of_source = source_problem(workloads->step, job);
    if (of_source.reason)
        return of_source;
    if (job->acceptance.problem.reason)
        return job->acceptance.problem;
    if (no_priority)
        return (struct problem){"PriorityClassNotFound", no_priority};
    if (too_long)
        return (struct problem){"ExceedsMaxRunTime", too_long};
    if (job->record->stage == STAGE_IDLE && job_lacks_pods(job))
        return (struct problem){
            "WaitingForPods", step_printf(workloads->step, "%s %s has yet to make all the pods of this group",
                                          job->driver->kind_name, job->spec->workload->name)};
    bool has_runner = job->record->stage == STAGE_STARTED || job->record->stage == STAGE_ENDING;
    if (!has_runner && name_conflict(workloads->drivers, job))
        return (struct problem){"NameConflict",
                                arena_strdup(workloads->step->scratch, job->acceptance.conflict)};
    return dry_run_verdict(workloads->step, job);
}

void accept_job(struct workloads *workloads, struct job *job)
{
    struct acceptance *acceptance = &job->acceptance;
    job->namespace = cache_object(workloads->cache, KIND_NAMESPACE, job->spec->object.namespace);
    bool fleet_changed =
        acceptance->fleet_revision && acceptance->fleet_revision != workloads->fleet->revision + 1;
    if (!acceptance->arena || acceptance->generation != job->spec->object.generation || fleet_changed)
        resolve(workloads, job);
    if (job->record->stage == STAGE_IDLE && !record_is_finished(job->record))
        describe_request(workloads->cache, job);
    index_set(&workloads->by_namespace, &job->in_namespace, job->spec->object.namespace);
    index_set(&workloads->by_queue, &job->in_queue, job->record->queue);
    job->queue = tree_node(workloads->ledger, KIND_QUEUE, job->record->queue);

    job->problem = record_is_finished(job->record) ? (struct problem){0} : find_problem(workloads, job);
    if (job->problem.reason)
        record_set_condition(workloads->step, job, ACCEPTED, false, job->problem.reason,
                             job->problem.message);
    else if (!record_is_finished(job->record))
        record_set_condition(workloads->step, job, ACCEPTED, true, ACCEPTED,
                             "nothing is known to be wrong with the spec");
}
