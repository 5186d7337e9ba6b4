#include "api/jobset.h"

#include "api/kinds.h"
#include "core/types/keys.h"
#include "core/types/names.h"
#include "util/str.h"

static void add_exclusivity(const struct launch *launch, cJSON *annotations)
{
    const char *key = launch->is_on_cubes ? LABEL_GKE_SLICE : launch->hosts > 1 ? LABEL_POOL : LABEL_HOSTNAME;
    json_set(annotations, ANNOTATION_EXCLUSIVE, json_string(str_or(launch->subslice_label, key)));
    if (launch->pinned)
        json_set(annotations, ANNOTATION_PINNED, json_string("true"));
}

/* Takes over `pod_template`. */
static cJSON *job_template(const struct rendering *rendering, int64_t pods, cJSON *pod_template)
{
    cJSON *labels = json_object();
    worker_add_lineage(rendering, labels);
    json_set(labels, LABEL_LEADER,
             json_copy(json_get(json_at(pod_template, "metadata.labels"), LABEL_LEADER)));
    cJSON *spec = JSON_OBJECT({"completionMode", json_string("Indexed")}, {"completions", json_int(pods)},
                              {"parallelism", json_int(pods)}, {"backoffLimit", json_int(0)},
                              {"template", pod_template});
    return JSON_OBJECT({"metadata", JSON_OBJECT({"labels", labels})}, {"spec", spec});
}

/* What starts after the companions that start first. NULL if there are none. */
static cJSON *dependencies(const struct tpu_job *job)
{
    cJSON *list = NULL;
    LIST_EACH(struct companion, companion, job->companions) {
        if (!companion->start_first)
            continue;
        list = list ? list : json_array();
        json_push(list,
                  JSON_OBJECT({"name", json_string(companion->name)}, {"status", json_string("Ready")}));
    }
    return list;
}

static cJSON *replicated_job(const struct rendering *rendering, const struct companion *companion)
{
    const struct launch *launch = rendering->launch;
    const struct tpu_job *job = launch->job;
    cJSON *template = job_template(rendering, companion ? companion->pods : launch->hosts,
                                   worker_template(rendering, companion));
    /* On the JobSet it would apply to the companions too. */
    if (!companion && job->companions.len)
        add_exclusivity(launch, json_edit_map(json_edit_map(template, "metadata"), "annotations"));
    return JSON_OBJECT({"name", json_string(companion ? companion->name : job->replicated_job)},
                       {"replicas", json_int(companion ? 1 : launch->slices)},
                       {"dependsOn", companion && companion->start_first ? NULL : dependencies(job)},
                       {"template", template});
}

typedef LIST_OF(const struct companion *) member_list; /* NULL stands for the workers */

/* A replicatedJob can depend only on earlier ones. */
static member_list members_in_order(struct arena *arena, const struct tpu_job *job)
{
    const struct companion **members = arena_alloc(arena, job->companions.len + 1, sizeof *members);
    size_t count = 0;
    LIST_EACH(struct companion, companion, job->companions)
        if (companion->start_first)
            members[count++] = companion;
    members[count++] = NULL;
    LIST_EACH(struct companion, companion, job->companions)
        if (!companion->start_first)
            members[count++] = companion;
    return (member_list){members, count};
}

static cJSON *replicated_jobs(const struct rendering *rendering)
{
    cJSON *list = json_array();
    member_list members = members_in_order(rendering->arena, rendering->launch->job);
    LIST_EACH(const struct companion *, member, members)
        json_push(list, replicated_job(rendering, *member));
    return list;
}

text_list jobset_template_paths(struct arena *arena, const struct launch *launch, enum kind kind)
{
    const struct tpu_job *job = launch->job;
    member_list members =
        kind == KIND_JOBSET ? members_in_order(arena, job) : (member_list){&launch->sample, 1};
    text_list paths = {0};
    LIST_EACH(const struct companion *, member, members)
        *(const char **)LIST_GROW(arena, paths) =
            *member ? arena_printf(arena, "spec.companions[%td].template", *member - job->companions.at)
                    : "spec.template";
    return paths;
}

static void name_deciders(const struct tpu_job *job, cJSON *spec)
{
    const char *deciders = job->replicated_job;
    LIST_EACH(struct companion, companion, job->companions) {
        if (!companion->leader)
            continue;
        deciders = companion->name;
        json_set(spec, "coordinator",
                 JSON_OBJECT({"replicatedJob", json_string(deciders)}, {"jobIndex", json_int(0)},
                             {"podIndex", json_int(0)}));
    }
    json_set(spec, "successPolicy",
             JSON_OBJECT({"operator", json_string("All")},
                         {"targetReplicatedJobs", JSON_ARRAY(json_string(deciders))}));
}

cJSON *jobset_render(const struct rendering *rendering)
{
    const struct launch *launch = rendering->launch;
    const struct tpu_job *job = launch->job;
    cJSON *labels = map_of_labels(job->labels), *annotations = map_of_labels(job->annotations);
    worker_add_lineage(rendering, labels);
    cJSON *metadata = JSON_OBJECT(
        {"name", json_string(launch->jobset_name)}, {"namespace", json_string(job->object.namespace)},
        {"labels", labels}, {"annotations", annotations}, {"ownerReferences", api_owned_by(&job->object)});
    cJSON *network =
        JSON_OBJECT({"enableDNSHostnames", json_bool(true)}, {"publishNotReadyAddresses", json_bool(true)});
    cJSON *spec = JSON_OBJECT({"failurePolicy", JSON_OBJECT({"maxRestarts", json_int(0)})},
                              {"network", network}, {"replicatedJobs", replicated_jobs(rendering)});
    if (job->companions.len)
        name_deciders(job, spec);
    else
        add_exclusivity(launch, annotations);
    return api_object(KIND_JOBSET, metadata, spec);
}

/* Enough of what JobSet adds for its own pod webhook, and for policies, to treat a sample as the real one. */
static void add_jobset_marks(const struct launch *launch, cJSON *metadata)
{
    cJSON *maps[] = {json_edit_map(metadata, "labels"), json_edit_map(metadata, "annotations")};
    for (size_t i = 0; i < ARRAY_LEN(maps); i++) {
        json_set(maps[i], LABEL_JOBSET_NAME, json_string(launch->jobset_name));
        json_set(maps[i], LABEL_REPLICATED_JOB,
                 json_string(launch->sample ? launch->sample->name : launch->job->replicated_job));
        json_set(maps[i], LABEL_JOB_INDEX, json_string("0"));
    }
    if (!launch->sample)
        add_exclusivity(launch, maps[1]);
}

/* Turns a template into an object, which the server will name. */
static cJSON *instantiate(enum kind kind, cJSON *template, const char *name_prefix)
{
    cJSON *metadata = cJSON_DetachItemFromObjectCaseSensitive(template, "metadata");
    cJSON *spec = cJSON_DetachItemFromObjectCaseSensitive(template, "spec");
    cJSON_Delete(template);
    cJSON_DeleteItemFromObjectCaseSensitive(metadata, "name");
    cJSON_DeleteItemFromObjectCaseSensitive(metadata, "namespace");
    json_set(metadata, "generateName", json_string(name_prefix));
    return api_object(kind, metadata, spec);
}

static const char *first_job_name(const struct rendering *rendering)
{
    const struct launch *launch = rendering->launch;
    return launch->sample ? names_companion_job(rendering->arena, launch->sample, launch->jobset_name)
                          : names_batch_job(rendering->arena, launch->job, launch->jobset_name, 0);
}

static cJSON *first_pod_template(const struct rendering *rendering)
{
    const struct launch *launch = rendering->launch;
    cJSON *template = worker_template(rendering, launch->sample), *spec = json_edit_map(template, "spec");
    add_jobset_marks(launch, json_edit_map(template, "metadata"));
    json_set(spec, "subdomain", json_string(launch->jobset_name));
    if (launch->pinned && !launch->sample) {
        const char *pin = names_pin(rendering->arena, launch->job, launch->jobset_name, 0);
        json_set(json_edit_map(spec, "nodeSelector"), LABEL_PIN, json_string(pin));
        worker_tolerate(spec, TAINT_PIN);
    }
    return template;
}

cJSON *jobset_sample_job(const struct rendering *rendering)
{
    const struct launch *launch = rendering->launch;
    cJSON *job = job_template(rendering, launch->sample ? launch->sample->pods : launch->hosts,
                              first_pod_template(rendering));
    add_jobset_marks(launch, json_edit_map(job, "metadata"));
    return instantiate(KIND_BATCH_JOB, job, arena_printf(rendering->arena, "%s-", first_job_name(rendering)));
}

cJSON *jobset_sample_pod(const struct rendering *rendering)
{
    cJSON *pod = first_pod_template(rendering), *metadata = json_edit_map(pod, "metadata");
    const char *hostname = arena_printf(rendering->arena, "%s-0", first_job_name(rendering));
    json_set(json_edit_map(metadata, "labels"), ANNOTATION_POD_INDEX, json_string("0"));
    json_set(json_edit_map(metadata, "annotations"), ANNOTATION_POD_INDEX, json_string("0"));
    json_set(json_edit_map(pod, "spec"), "hostname", json_string(hostname));
    return instantiate(KIND_POD, pod, arena_printf(rendering->arena, "%s-", hostname));
}
