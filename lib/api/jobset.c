#include "api/jobset.h"

#include "api/kinds.h"
#include "core/keys.h"
#include "core/names.h"

#define LABEL_JOBSET_NAME "jobset.sigs.k8s.io/jobset-name"
#define LABEL_REPLICATED_JOB "jobset.sigs.k8s.io/replicatedjob-name"

static cJSON *map_of(label_list labels)
{
    cJSON *map = json_object();
    LIST_EACH(struct label, label, labels)
        json_set(map, label->key, json_string(label->value));
    return map;
}

static void add_exclusivity(const struct launch *launch, cJSON *annotations)
{
    json_set(annotations, ANNOTATION_EXCLUSIVE, json_string(launch->hosts > 1 ? LABEL_POOL : LABEL_HOSTNAME));
    if (launch->pinned)
        json_set(annotations, ANNOTATION_PINNED, json_string("true"));
}

/* Takes over `pod_template`. */
static cJSON *job_template(const struct rendering *rendering, int64_t pods, cJSON *pod_template)
{
    cJSON *labels = json_object();
    worker_add_lineage(rendering, labels);
    cJSON *spec = JSON_OBJECT({"completionMode", json_string("Indexed")}, {"completions", json_int(pods)},
                              {"parallelism", json_int(pods)}, {"backoffLimit", json_int(0)},
                              {"template", pod_template});
    return JSON_OBJECT({"metadata", JSON_OBJECT({"labels", labels})}, {"spec", spec});
}

static cJSON *workers_job(const struct rendering *rendering)
{
    return job_template(rendering, rendering->launch->hosts, worker_template(rendering));
}

cJSON *jobset_render(const struct rendering *rendering)
{
    const struct launch *launch = rendering->launch;
    const struct tpu_job *job = launch->job;
    cJSON *labels = map_of(job->labels), *annotations = map_of(job->annotations);
    worker_add_lineage(rendering, labels);
    add_exclusivity(launch, annotations);
    cJSON *metadata = JSON_OBJECT(
        {"name", json_string(launch->jobset_name)}, {"namespace", json_string(job->object.namespace)},
        {"labels", labels}, {"annotations", annotations}, {"ownerReferences", api_owned_by(&job->object)});

    cJSON *replicated_jobs = json_array();
    json_push(replicated_jobs,
              JSON_OBJECT({"name", json_string(job->replicated_job)}, {"replicas", json_int(job->slices)},
                          {"template", workers_job(rendering)}));
    cJSON *network =
        JSON_OBJECT({"enableDNSHostnames", json_bool(true)}, {"publishNotReadyAddresses", json_bool(true)});
    return api_object(KIND_JOBSET, metadata,
                      JSON_OBJECT({"failurePolicy", JSON_OBJECT({"maxRestarts", json_int(0)})},
                                  {"network", network}, {"replicatedJobs", replicated_jobs}));
}

/* Enough of what JobSet adds for its own pod webhook, and for policies, to treat a sample as the real one. */
static void add_jobset_marks(const struct launch *launch, cJSON *metadata)
{
    cJSON *maps[] = {edit_map(metadata, "labels"), edit_map(metadata, "annotations")};
    for (size_t i = 0; i < ARRAY_LEN(maps); i++) {
        json_set(maps[i], LABEL_JOBSET_NAME, json_string(launch->jobset_name));
        json_set(maps[i], LABEL_REPLICATED_JOB, json_string(launch->job->replicated_job));
        json_set(maps[i], LABEL_JOB_INDEX, json_string("0"));
    }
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
    return names_batch_job(rendering->arena, rendering->launch->job, rendering->launch->jobset_name, 0);
}

static cJSON *first_pod_template(const struct rendering *rendering)
{
    const struct launch *launch = rendering->launch;
    cJSON *template = worker_template(rendering), *spec = edit_map(template, "spec");
    add_jobset_marks(launch, edit_map(template, "metadata"));
    json_set(spec, "subdomain", json_string(launch->jobset_name));
    if (launch->pinned) {
        const char *pin = names_pin(rendering->arena, launch->job, launch->jobset_name, 0);
        json_set(edit_map(spec, "nodeSelector"), LABEL_PIN, json_string(pin));
        worker_tolerate(spec, TAINT_PIN);
    }
    return template;
}

cJSON *jobset_sample_job(const struct rendering *rendering)
{
    cJSON *job = job_template(rendering, rendering->launch->hosts, first_pod_template(rendering));
    add_jobset_marks(rendering->launch, edit_map(job, "metadata"));
    return instantiate(KIND_BATCH_JOB, job, arena_printf(rendering->arena, "%s-", first_job_name(rendering)));
}

cJSON *jobset_sample_pod(const struct rendering *rendering)
{
    cJSON *pod = first_pod_template(rendering), *metadata = edit_map(pod, "metadata");
    const char *hostname = arena_printf(rendering->arena, "%s-0", first_job_name(rendering));
    json_set(edit_map(metadata, "labels"), ANNOTATION_POD_INDEX, json_string("0"));
    json_set(edit_map(metadata, "annotations"), ANNOTATION_POD_INDEX, json_string("0"));
    json_set(edit_map(pod, "spec"), "hostname", json_string(hostname));
    return instantiate(KIND_POD, pod, arena_printf(rendering->arena, "%s-", hostname));
}
