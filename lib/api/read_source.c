#include "api/read_source.h"

#include "api/gang_reader.h"
#include "core/types/keys.h"
#include "core/types/match.h"
#include "core/types/names.h"
#include "util/str.h"

enum { DEFAULT_BACKOFF_LIMIT = 6 };

static struct role *add_role(struct gang *gang, const char *name, int64_t jobs, const cJSON *job_spec,
                             int64_t backoff_limit, const cJSON *jobset_policy)
{
    const cJSON *template = json_get(job_spec, "template");
    int64_t parallelism = gang_count_at(job_spec, "parallelism", 1);
    int64_t completions = gang_count_at(job_spec, "completions", parallelism);
    struct role *role = LIST_GROW(gang->arena, gang->source->roles);
    *role = (struct role){.name = arena_strdup(gang->arena, name),
                          .jobs = jobs,
                          .pods = MIN(parallelism, completions),
                          .has_chips = template_wants_chips(template)};
    const char *problem = read_failure_rules(gang->arena, job_spec, backoff_limit, jobset_policy, role);
    if (role->has_chips) {
        gang->tries = gang->template ? gang->tries : role->tries;
        gang_add_slices(gang, role, template);
    }
    gang_object_to(gang, name, problem);
    if (completions > parallelism)
        gang_object_to(gang, name, "completions is more than parallelism, but all pods must start together");
    return role;
}

static bool lists(const cJSON *list, const char *text)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, list)
        if (str_eq(cJSON_GetStringValue(item), text))
            return true;
    return false;
}

/* Slices are held from the first pod to the last, and all pods of an attempt are ready at once. */
static bool follows_chips(const struct gang *gang, const cJSON *replicated_job)
{
    const cJSON *dependency;
    cJSON_ArrayForEach(dependency, json_get(replicated_job, "dependsOn"))
        LIST_EACH(struct role, role, gang->source->roles)
            if (role->has_chips && str_eq(role->name, json_text_at(dependency, "name")) &&
                str_eq(json_text_at(dependency, "status"), "Complete"))
                return true;
    return false;
}

static void name_leaders(struct gang *gang, const cJSON *policy)
{
    const cJSON *targets = json_get(policy, "targetReplicatedJobs");
    struct role *roles = (struct role *)gang->source->roles.at;
    int64_t jobs = 0, pods = 0;
    bool same_size = true, are_the_workers = true;
    for (struct role *role = roles; role < roles + gang->source->roles.len; role++) {
        role->leads = !cJSON_GetArraySize(targets) || lists(targets, role->name);
        are_the_workers &= role->leads == role->has_chips;
        same_size &= !role->leads || !pods || pods == role->pods;
        jobs += role->leads ? role->jobs : 0;
        pods = role->leads ? role->pods : pods;
    }
    gang->source->any_job_decides = jobs > 1 && str_eq(json_text_at(policy, "operator"), "Any");
    if (gang->source->any_job_decides && !same_size)
        gang_object_to(
            gang, NULL,
            "spec.successPolicy: with the operator Any, the Jobs that it names must be of one size");
    for (size_t i = 0; i < gang->source->roles.len; i++)
        roles[i].leads &= !are_the_workers || gang->source->any_job_decides;
}

static void read_jobset(struct gang *gang, const cJSON *json)
{
    const cJSON *item;
    bool places_itself = find_annotation(json, ANNOTATION_PINNED) != NULL;
    cJSON_ArrayForEach(item, json_at(json, "spec.replicatedJobs")) {
        const cJSON *spec = json_at(item, "template.spec");
        const char *name = str_or(json_text_at(item, "name"), "");
        int64_t jobs = gang_count_at(item, "replicas", 1),
                deadline = gang_count_at(spec, "activeDeadlineSeconds", 0);
        if (!jobs)
            continue;
        if (follows_chips(gang, item))
            gang_object_to(gang, name,
                           "it starts only once the TPU work is complete; run it as a workload of its own");
        add_role(gang, name, jobs, spec, gang_count_at(spec, "backoffLimit", DEFAULT_BACKOFF_LIMIT),
                 json_at(json, "spec.failurePolicy"));
        if (deadline && (!gang->max_run_seconds || deadline < gang->max_run_seconds))
            gang->max_run_seconds = deadline;
        places_itself |= find_annotation(json_get(item, "template"), ANNOTATION_PINNED) != NULL;
    }
    if (places_itself)
        gang_object_to(gang, NULL,
                       "the annotation " ANNOTATION_PINNED " chooses hosts by hand; leave it out");
    if (gang->template)
        name_leaders(gang, json_at(json, "spec.successPolicy"));
}

/* Returns whether the Job is a gang. If not, its pods are. */
static bool read_job(struct gang *gang, const cJSON *json)
{
    int64_t limit = 0;
    gang->source->backoff_limit = arena_strdup(gang->arena, find_annotation(json, ANNOTATION_BACKOFF_LIMIT));
    if (!gang->source->backoff_limit)
        return false;
    if (str_to_int(gang->source->backoff_limit, &limit) < 0 || limit < 0 || limit > INT32_MAX)
        gang_object_to(gang, NULL, "annotation " ANNOTATION_BACKOFF_LIMIT " must be a whole number");
    add_role(gang, NULL, 1, json_get(json, "spec"), MIN(MAX(limit, 0), INT32_MAX), NULL);
    gang->source->has_started = json_text_at(json, "status.startTime") != NULL;
    gang->source->has_completed_indexes = str_or(json_text_at(json, "status.completedIndexes"), NULL) != NULL;
    return true;
}

static bool read_gates(struct gang *gang, const cJSON *json)
{
    const cJSON *gates = json_at(json, "spec.schedulingGates"), *gate;
    if (!find_named(gates, GATE))
        return false;
    cJSON_ArrayForEach(gate, gates)
        if (!str_eq(json_text_at(gate, "name"), GATE))
            *(const char **)LIST_GROW(gang->arena, gang->source->other_gates) =
                arena_strdup(gang->arena, json_text_at(gate, "name"));
    return true;
}

/* JobSet adds the volumes of its volumeClaimPolicies, which a dry run of the template would miss. */
static cJSON *sample_template(const cJSON *json, const cJSON *template)
{
    cJSON *sample = json_copy(template), *spec = json_get(sample, "spec");
    const cJSON *policy, *claim;
    cJSON_ArrayForEach(policy, json_at(json, "spec.volumeClaimPolicies")) {
        cJSON_ArrayForEach(claim, json_get(policy, "templates")) {
            if (spec && !json_get(spec, "volumes"))
                json_set(spec, "volumes", json_array());
            if (cJSON_IsArray(json_get(spec, "volumes")))
                json_push(json_get(spec, "volumes"),
                          JSON_OBJECT({"name", json_copy(json_at(claim, "metadata.name"))},
                                      {"emptyDir", json_object()}));
        }
    }
    return sample;
}

static void read_state(struct json_reader *reader, const cJSON *json, struct source *source)
{
    static const char *const ends[] = {"Completed", "Complete", "Failed", "FailureTarget",
                                       "SuccessCriteriaMet"};
    for (size_t i = 0; i < ARRAY_LEN(ends); i++)
        source->has_ended |= condition_says(find_condition(json, ends[i]), "True");
    source->is_held = find_annotation(json, ANNOTATION_SUSPENDED) != NULL;
    source->conditions = read_as_text(reader, json_at(json, "status.conditions"));
}

static void read_lone_pod(struct gang *gang, const cJSON *json, const struct object *object)
{
    if (str_eq(object_ownership(object)->owner_kind, "RayCluster") &&
        str_eq(find_label(json, "ray.io/node-type"), "worker"))
        gang_object_to(
            gang, NULL,
            "KubeRay has not said which replica it is of; that needs KubeRay 1.6 or later, with the "
            "feature gate RayMultiHostIndexing");
    gang_add_slices(gang, &(struct role){.jobs = 1, .pods = 1}, json);
}

/* Returns whether the object has a request. */
static bool read_gang(struct gang *gang, const cJSON *json, const struct object *object)
{
    const struct pod_group *group = object->kind == KIND_POD ? ((const struct pod *)object)->group : NULL;
    switch (object->kind) {
    case KIND_BATCH_JOB:
        return read_job(gang, json);
    case KIND_JOBSET:
        read_jobset(gang, json);
        return true;
    case KIND_LEADER_WORKER_SET:
        read_leader_worker_set(gang, json);
        return false;
    case KIND_RAY_CLUSTER:
        read_ray_cluster(gang, json);
        return false;
    case KIND_RAY_JOB:
        read_ray_job(gang, json);
        return gang->template != NULL;
    default:
        if (group)
            read_grouped_pod(gang, json, group);
        else if (template_wants_chips(json))
            read_lone_pod(gang, json, object);
        return true;
    }
}

static bool is_source(struct gang *gang, const cJSON *json, const struct object *object)
{
    if (object->kind == KIND_POD)
        return read_gates(gang, json);
    if (kind_has_sources(object->kind))
        return find_label(json, LABEL_MANAGED) && !str_eq(object_ownership(object)->owner_kind, "JobSet");
    return kind_has_groups(object->kind);
}

const struct source *read_source(struct json_reader *reader, const cJSON *json, const struct object *object)
{
    static const struct gang_words words = {
        "JobSet", "replicatedJob",
        "use an Indexed Job, alone or in a JobSet, with parallelism and completions of"};
    bool is_pod = object->kind == KIND_POD;
    struct source source = {0};
    struct gang gang = {reader->arena, .source = &source, .words = &words};
    if (!is_source(&gang, json, object))
        return NULL;

    gang.scratch = arena_new();
    source.queue = arena_strdup(gang.arena, find_label(json, LABEL_QUEUE));
    source.kueue_queue = arena_strdup(gang.arena, find_label(json, LABEL_KUEUE_QUEUE));
    source.user = arena_strdup(gang.arena, find_annotation(json, ANNOTATION_USER));
    source.labels = read_labels(reader, json, "metadata.labels", label_is_generated);
    bool sets_budget = read_options(gang.arena, find_annotation(json, ANNOTATION_OPTIONS),
                                    kind_has_groups(object->kind), &source);
    if (read_gang(&gang, json, object)) {
        if (!is_pod || !((const struct pod *)object)->group)
            source.gang_name = names_gang(gang.arena, object->kind, object->name);
        gang_write_request(&gang);
        cJSON *template = is_pod ? reduce_template(json) : sample_template(json, gang.template);
        source.template = read_as_text(reader, template);
        cJSON_Delete(template);
    } else if (kind_has_groups(object->kind) && gang.problem && !source.problem) {
        source.problem = str_tidy(gang.arena, gang.problem, MOST_PROBLEM_BYTES);
    }
    if (kind_has_sources(object->kind) && !is_pod)
        read_state(reader, json, &source);
    for (size_t i = 0; sets_budget && i < source.roles.len; i++)
        ((struct role *)source.roles.at)[i].tries = 0;
    arena_free(gang.scratch);
    return arena_copy(reader->arena, &source, 1, sizeof source);
}
