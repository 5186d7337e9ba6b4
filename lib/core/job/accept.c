#include "core/job/accept.h"

#include <stdlib.h>
#include <string.h>

#include "core/admission/demand.h"
#include "core/fleet/match.h"
#include "core/job/check.h"
#include "core/job/record.h"
#include "core/keys.h"
#include "core/names.h"
#include "core/wake.h"

static bool fleet_shows(const struct core *core, const struct shape *shape)
{
    MAP_EACH(struct slice, slice, &core->slices)
        if (shape_equal(&slice->survey.shape, shape))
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

/* Only a shape that no table lists depends on the fleet, so only such a request notes its epoch. */
static const char *shape_problem(const struct core *core, struct request *request, const struct tpu_job *spec)
{
    struct shape *shape = &request->shape;
    const char *problem =
        shape_resolve(request->arena, spec->accelerator, spec->topology, spec->template.chips, shape);
    if (problem) {
        shape->topology = NULL;
        return problem;
    }
    problem = shape_check(request->arena, shape);
    request->fleet_epoch = problem ? core->fleet_epoch + 1 : 0;
    if (problem && !fleet_shows(core, shape))
        return problem;
    if (spec->slices > 1 && shape_hosts(shape) == 1)
        return arena_printf(request->arena,
                            "spec.slices: more than one needs a multi-host shape, and %s %s is one host; use "
                            "1, or a larger topology",
                            shape->generation, shape->topology);
    return contradiction(request->arena, &spec->template, shape);
}

void accept_forget(struct core *core, struct job *job)
{
    struct request *request = &job->request;
    if (map_get(&core->aliases, request->alias) == job)
        map_remove(&core->aliases, request->alias);
    if (request->fleet_epoch)
        map_remove(&core->shape_readers, job->spec->object.key);
    demand_release(request->demand);
    arena_free(request->arena);
    str_set(&request->conflict, NULL);
    *request = (struct request){0};
}

static void resolve(struct core *core, struct job *job)
{
    const struct tpu_job *spec = job->spec;
    struct request *request = &job->request;
    accept_forget(core, job);
    request->arena = arena_new();
    request->generation = spec->object.generation;
    const char *shape = shape_problem(core, request, spec);
    const char *template = spec->template.problem ? spec->template.problem : spec->object.invalid;
    LIST_EACH(struct companion, companion, spec->companions)
        template = template ? template : companion->template.problem;
    if (template)
        request->problem = (struct problem){"InvalidTemplate", arena_strdup(request->arena, template)};
    else if (shape)
        request->problem = (struct problem){"InvalidShape", shape};
    request->jobset_name = names_jobset(request->arena, spec, MAX(shape_hosts(&request->shape), 1));
    demand_acquire(core, job);
    if (request->fleet_epoch)
        map_put(&core->shape_readers, spec->object.key, job);
    if (!str_eq(request->jobset_name, spec->object.name)) {
        request->alias = arena_printf(request->arena, "%s/%s", spec->object.namespace, request->jobset_name);
        map_put(&core->aliases, request->alias, job);
    }
}

void accept_refresh(struct core *core)
{
    if (core->shapes_epoch != core->fleet_epoch)
        MAP_EACH(struct job, job, &core->shape_readers)
            wake_with_news(core, job);
    core->shapes_epoch = core->fleet_epoch;
}

static void recheck_names(struct core *core, struct job *job)
{
    if (!job)
        return;
    job->request.names_checked = false;
    wake_with_news(core, job);
}

/* The name of a Job is that of its JobSet, a dash and more. */
void accept_name_changed(struct core *core, const char *key)
{
    char *stem = xstrdup(key);
    for (char *end = stem + strlen(stem); end; end = strrchr(stem, '-')) {
        *end = 0;
        recheck_names(core, model_entry(core, KIND_JOB, stem));
        recheck_names(core, map_get(&core->aliases, stem));
    }
    free(stem);
}

/* What an earlier job or JobSet of the same name left behind is on its way out. */
static bool is_in_the_way(const struct job *job, const struct entry *entry)
{
    if (!entry || entry->member.job == job)
        return false;
    const struct lineage *lineage = &((const struct child *)entry->object)->lineage;
    return !str_eq(lineage->owner_kind, "JobSet") || !str_eq(lineage->owner_name, job->request.jobset_name);
}

static bool note_conflict(struct core *core, struct job *job, enum kind kind, const char *kind_name,
                          const char *name)
{
    if (!is_in_the_way(job, model_entry(core, kind, say(core, "%s/%s", job->spec->object.namespace, name))))
        return false;
    str_set(&job->request.conflict,
            say(core, "a %s named %s exists and is not this job's; delete it, or give the job another name",
                kind_name, name));
    return true;
}

static const char *name_conflict(struct core *core, struct job *job)
{
    struct request *request = &job->request;
    if (request->names_checked && !core->options.skip_nothing)
        return request->conflict;
    request->names_checked = true;
    str_set(&request->conflict, NULL);
    bool found = note_conflict(core, job, KIND_JOBSET, "JobSet", request->jobset_name) ||
                 note_conflict(core, job, KIND_SERVICE, "Service", request->jobset_name);
    for (int64_t index = 0; !found && index < job->spec->slices; index++)
        found = note_conflict(core, job, KIND_BATCH_JOB, "Job",
                              names_batch_job(core->scratch, job->spec, request->jobset_name, index));
    LIST_EACH(struct companion, companion, job->spec->companions)
        found = found || note_conflict(core, job, KIND_BATCH_JOB, "Job",
                                       names_companion_job(core->scratch, companion, request->jobset_name));
    return request->conflict;
}

static int64_t default_priority(const struct core *core)
{
    int64_t lowest = INT64_MAX;
    MAP_EACH(struct entry, entry, &core->tables[KIND_PRIORITY_CLASS].entries) {
        const struct priority_class *class = (const struct priority_class *)entry->object;
        lowest = class->is_default ? MIN(lowest, class->value) : lowest;
    }
    return lowest == INT64_MAX ? 0 : lowest;
}

/* A job that holds slices keeps its priority when the class goes. */
static const char *resolve_priority(struct core *core, struct job *job)
{
    const char *own = str_or(job->spec->priority_class, NULL),
               *pods = str_or(job->spec->template.priority_class, NULL);
    const struct priority_class *class = model_object(core, KIND_PRIORITY_CLASS, own ? own : pods);
    if (class || (!own && !pods))
        job->record.priority = class ? class->value : default_priority(core);
    bool own_is_missing = own && !class;
    if (job->record.stage != STAGE_IDLE ||
        !(own_is_missing || (pods && !model_object(core, KIND_PRIORITY_CLASS, pods))))
        return NULL;
    return say(
        core,
        "%s.priorityClassName: there is no PriorityClass \"%s\"; kubectl get priorityclasses lists them",
        own_is_missing ? "spec" : "spec.template.spec",
        str_tidy(core->scratch, own_is_missing ? own : pods, 253));
}

/* A record whose bytes stay the same is quick to compare. */
static void set_text(const char **slot, const char *text)
{
    if (!str_eq(*slot, text))
        *slot = text;
}

static void describe_request(struct job *job)
{
    struct record *record = &job->record;
    const struct shape *shape = &job->request.shape;
    const char *queue =
        str_or(job->spec->queue, str_or(job->namespace ? job->namespace->default_queue : NULL, "default"));
    int64_t chips = shape->topology ? shape->chips * job->spec->slices : 0;
    if (chips != record->chips || !str_eq(queue, record->queue) ||
        !str_eq(shape->generation, record->accelerator) || !str_eq(shape->topology, record->topology))
        record->reservation = (struct reservation){0};
    set_text(&record->accelerator, shape->generation);
    set_text(&record->topology, shape->topology);
    set_text(&record->queue, queue);
    record->chips = chips;
}

static struct problem find_problem(struct core *core, struct job *job)
{
    const char *no_priority = resolve_priority(core, job);
    if (job->request.problem.reason)
        return job->request.problem;
    if (no_priority)
        return (struct problem){"PriorityClassNotFound", no_priority};
    bool has_jobset = job->record.stage == STAGE_STARTED || job->record.stage == STAGE_ENDING;
    if (!has_jobset && name_conflict(core, job))
        return (struct problem){"NameConflict", arena_strdup(core->scratch, job->request.conflict)};
    return check_verdict(core, job);
}

void accept_job(struct core *core, struct job *job)
{
    struct request *request = &job->request;
    job->namespace = model_object(core, KIND_NAMESPACE, job->spec->object.namespace);
    bool fleet_changed = request->fleet_epoch && request->fleet_epoch != core->fleet_epoch + 1;
    if (!request->arena || request->generation != job->spec->object.generation || fleet_changed)
        resolve(core, job);
    if (job->record.stage == STAGE_IDLE && !record_is_finished(&job->record))
        describe_request(job);
    job->queue = map_get(&core->queues, job->record.queue);

    job->problem = record_is_finished(&job->record) ? (struct problem){0} : find_problem(core, job);
    if (job->problem.reason)
        record_set_condition(core, job, ACCEPTED, false, job->problem.reason, job->problem.message);
    else if (!record_is_finished(&job->record))
        record_set_condition(core, job, ACCEPTED, true, ACCEPTED,
                             "nothing is known to be wrong with the spec");
}
