#include "core/workload/launch.h"

#include "core/fleet/summary.h"
#include "core/types/keys.h"
#include "core/types/names.h"
#include "util/str.h"

/* One that it holds, else one that it might get, else NULL. */
static const struct unit *sample_unit(struct fleet *fleet, const struct job *job)
{
    if (job->record->slices.len)
        return fleet_unit(fleet, job->record->slices.at[0].name);
    const struct group *group = vec_get(&job_demand(fleet, job)->groups, 0);
    return group ? vec_get(&group->units, 0) : NULL;
}

static enum cause previous_cause(const struct record *record)
{
    enum cause cause = CAUSE_NONE;
    LIST_EACH(struct attempt, attempt, record->history)
        cause = attempt->cause ? attempt->cause : cause;
    return cause;
}

static struct launch *describe(struct step *step, const struct job *job)
{
    const struct record *record = job->record;
    const struct shape *shape = &job->request.shape;
    const char *jobset_name = record_is_open(record) ? record->jobset_name : job->acceptance.runner_name;
    int64_t attempt = record->attempt + !record_is_open(record);
    struct launch launch = {
        .job = job->spec,
        .jobset_name = arena_strdup(step->scratch, jobset_name),
        .pinned = job_pin(step->scratch, job, jobset_name, 0) != NULL,
        .attempt = attempt,
        .slices = record_is_open(record) ? record_granted(record) : job_size(job),
        .hosts = shape_hosts(shape),
        .chips = shape->host_chips,
        .claim = names_claim(step->scratch, &job->spec->object, attempt),
        .accelerator_label = str_or(shape_label(shape), shape->generation),
        .topology = shape->topology,
        .source = job_source(job),
        .is_rolled_back = record->progress.is_rolled_back &&
                          record->progress.checkpoint_attempt >= record->checkpoint_dir_from,
        .previous_cause = previous_cause(record),
        .resume_from = arena_strdup(step->scratch, record_resume_checkpoint(job->spec, record)),
    };
    return arena_copy(step->scratch, &launch, 1, sizeof launch);
}

const struct launch *launch_in_flavor(struct step *step, const struct job *job,
                                      const struct tpu_flavor *flavor)
{
    struct launch *launch = describe(step, job);
    launch->flavor = flavor;
    launch->capacity = flavor->capacity;
    launch->accelerator_label =
        str_or(label_value(flavor->node_labels, LABEL_ACCELERATOR), launch->accelerator_label);
    return launch;
}

struct write launch_write(struct fleet *fleet, const struct job *job, enum write_type type, enum kind kind,
                          const struct companion *sample)
{
    struct launch *launch = describe(fleet->step, job);
    launch->sample = sample;
    launch->consumes = arena_strdup(fleet->step->scratch, job->record->provisioning.consumes);
    const struct unit *unit = sample_unit(fleet, job);
    if (unit && unit->hosts.len) {
        struct candidate_pod candidate = candidate_on(unit, job->request.template);
        launch->accelerator_label = unit->summary.accelerator_label;
        launch->capacity = candidate.capacity;
        launch->flavor = candidate.flavor;
        launch->is_on_cubes = unit->summary.needs_forming;
        if (unit_is_subslice(unit) && !launch->is_on_cubes) {
            launch->subslice_label = unit->summary.subslice_label;
            launch->parent_topology = unit->parent->summary.shape.topology;
        }
    }
    return (struct write){.type = type,
                          .kind = kind,
                          .namespace = job->spec->object.namespace,
                          .name = launch->jobset_name,
                          .launch = launch};
}
