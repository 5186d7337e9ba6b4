#include "core/job/launch.h"

#include "core/admission/demand.h"
#include "core/fleet/fleet.h"
#include "core/fleet/parts.h"
#include "core/fleet/survey.h"
#include "core/job/record.h"
#include "core/job/resume.h"
#include "core/keys.h"
#include "core/names.h"

/* One that it holds, else one that it might get, else NULL. */
static const struct slice *sample_slice(struct core *core, const struct job *job)
{
    if (job->record.slices.len)
        return fleet_slice(core, job->record.slices.at[0].name);
    const struct group *group = vec_get(&demand_of(core, job)->groups, 0);
    return group ? vec_get(&group->slices, 0) : NULL;
}

static enum cause previous_cause(const struct record *record)
{
    enum cause cause = CAUSE_NONE;
    LIST_EACH(struct attempt, attempt, record->history)
        cause = attempt->cause ? attempt->cause : cause;
    return cause;
}

static struct launch *describe(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    const struct shape *shape = &job->request.shape;
    const char *jobset_name = record_is_open(record) ? record->jobset_name : job->request.jobset_name;
    int64_t attempt = record->attempt + !record_is_open(record);
    struct launch launch = {
        .job = job->spec,
        .jobset_name = arena_strdup(core->scratch, jobset_name),
        .pinned = names_pin(core->scratch, job->spec, jobset_name, 0) != NULL,
        .attempt = attempt,
        .hosts = shape_hosts(shape),
        .chips = shape->host_chips,
        .claim = names_claim(core->scratch, &job->spec->object, attempt),
        .accelerator_label = str_or(shape_label(shape), shape->generation),
        .topology = shape->topology,
        .previous_cause = previous_cause(record),
        .resume_from = arena_strdup(core->scratch, resume_checkpoint(job->spec, record)),
    };
    return arena_copy(core->scratch, &launch, 1, sizeof launch);
}

const struct launch *launch_in_flavor(struct core *core, const struct job *job,
                                      const struct tpu_flavor *flavor)
{
    struct launch *launch = describe(core, job);
    launch->flavor = flavor;
    launch->capacity = flavor->capacity;
    launch->accelerator_label =
        str_or(label_value(flavor->node_labels, LABEL_ACCELERATOR), launch->accelerator_label);
    return launch;
}

struct write launch_write(struct core *core, const struct job *job, enum write_type type, enum kind kind,
                          const struct companion *sample)
{
    struct launch *launch = describe(core, job);
    launch->sample = sample;
    launch->consumes = arena_strdup(core->scratch, job->record.provisioning.consumes);
    const struct slice *slice = sample_slice(core, job);
    if (slice && slice->hosts.len) {
        struct suitor suitor = survey_suitor(slice, &job->spec->template);
        launch->accelerator_label = slice->survey.accelerator_label;
        launch->capacity = suitor.capacity;
        launch->flavor = suitor.flavor;
        launch->part_label = slice->survey.part_label;
        launch->whole_topology = slice_is_part(slice) ? slice->whole->survey.shape.topology : NULL;
    }
    return (struct write){.type = type,
                          .kind = kind,
                          .namespace = job->spec->object.namespace,
                          .name = launch->jobset_name,
                          .launch = launch};
}
