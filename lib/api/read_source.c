#include "api/read_source.h"

#include <inttypes.h>

#include "api/decode.h"
#include "core/types/keys.h"
#include "core/types/names.h"
#include "util/str.h"

enum { DEFAULT_BACKOFF_LIMIT = 6, MOST_PROBLEM_BYTES = 500 };

/* What the roles read so far add up to. */
struct gang {
    struct arena *arena; /* the source's */
    struct arena *scratch;
    struct source *source;
    struct slice_request slice;
    const cJSON *template; /* the first with chips */
    int64_t slices, tries, max_run_seconds;
    const char *problem;
};

static void object_to(struct gang *gang, const char *role, const char *problem)
{
    if (problem && !gang->problem)
        gang->problem = role ? arena_printf(gang->scratch, "replicatedJob %s: %s", role, problem) : problem;
}

static int64_t count_at(const cJSON *json, const char *path, int64_t fallback)
{
    const cJSON *number = json_at(json, path);
    return cJSON_IsNumber(number) ? (int64_t)MIN(MAX(number->valuedouble, 0), INT32_MAX) : fallback;
}

static void add_slices(struct gang *gang, struct role *role, const cJSON *template)
{
    struct slice_request slice = read_slice_request(gang->scratch, template);
    object_to(gang, role->name, slice.problem);
    if (!gang->template) {
        gang->template = template;
        gang->slice = slice;
    }
    if (!str_eq(slice.accelerator, gang->slice.accelerator) ||
        !str_eq(slice.topology, gang->slice.topology) || slice.hosts != gang->slice.hosts)
        object_to(
            gang, role->name,
            arena_printf(gang->scratch,
                         "it asks for %s %s and another for %s %s, but a JobSet can have only one shape",
                         slice.accelerator, slice.topology, gang->slice.accelerator, gang->slice.topology));
    if (slice.hosts > 1 && role->pods != slice.hosts)
        object_to(
            gang, role->name,
            arena_printf(
                gang->scratch,
                "a slice of %s %s has %" PRId64 " hosts and runs one pod on each, but this asks for %" PRId64
                "; use an Indexed Job, alone or in a JobSet, with parallelism and completions of %" PRId64,
                slice.accelerator, slice.topology, slice.hosts, role->pods, slice.hosts));
    role->first_slice = gang->slices;
    gang->slices += role->jobs * (slice.hosts == 1 ? role->pods : 1);
}

static struct role *add_role(struct gang *gang, const char *name, int64_t jobs, const cJSON *job_spec,
                             int64_t backoff_limit, const cJSON *jobset_policy)
{
    const cJSON *template = json_get(job_spec, "template");
    int64_t parallelism = count_at(job_spec, "parallelism", 1);
    int64_t completions = count_at(job_spec, "completions", parallelism);
    struct role *role = LIST_GROW(gang->arena, gang->source->roles);
    *role = (struct role){.name = arena_strdup(gang->arena, name),
                          .jobs = jobs,
                          .pods = MIN(parallelism, completions),
                          .has_chips = template_wants_chips(template)};
    const char *problem = read_failure_rules(gang->arena, job_spec, backoff_limit, jobset_policy, role);
    if (role->has_chips) {
        gang->tries = gang->template ? gang->tries : role->tries;
        add_slices(gang, role, template);
    }
    object_to(gang, name, problem);
    if (completions > parallelism)
        object_to(gang, name, "completions is more than parallelism, but all pods must start together");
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
        object_to(gang, NULL,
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
        int64_t jobs = count_at(item, "replicas", 1), deadline = count_at(spec, "activeDeadlineSeconds", 0);
        if (!jobs)
            continue;
        if (follows_chips(gang, item))
            object_to(gang, name,
                      "it starts only once the TPU work is complete; run it as a workload of its own");
        add_role(gang, name, jobs, spec, count_at(spec, "backoffLimit", DEFAULT_BACKOFF_LIMIT),
                 json_at(json, "spec.failurePolicy"));
        if (deadline && (!gang->max_run_seconds || deadline < gang->max_run_seconds))
            gang->max_run_seconds = deadline;
        places_itself |= find_annotation(json_get(item, "template"), ANNOTATION_PINNED) != NULL;
    }
    if (places_itself)
        object_to(gang, NULL, "the annotation " ANNOTATION_PINNED " chooses hosts by hand; leave it out");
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
        object_to(gang, NULL, "annotation " ANNOTATION_BACKOFF_LIMIT " must be a whole number");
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

static void write_request(struct gang *gang)
{
    if (!gang->template)
        object_to(gang, NULL, "none of its pods requests " RESOURCE_TPU);
    else if (gang->slices < 1 || gang->slices > MOST_SLICES)
        object_to(gang, NULL,
                  arena_printf(gang->scratch, "it asks for %" PRId64 " slices, and a job can have 1 to %d",
                               gang->slices, MOST_SLICES));
    else if (gang->slice.is_subslice && gang->slices > 1)
        object_to(gang, NULL, "only a workload of one slice can take a sub-slice");

    const char *problem = gang->problem ? str_tidy(gang->scratch, gang->problem, MOST_PROBLEM_BYTES) : NULL;
    int64_t restarts = gang->tries == UNCOUNTED ? INT32_MAX : MAX(gang->tries - 1, 0);
    cJSON *spec = JSON_OBJECT(
        {"accelerator", json_string(str_or(gang->slice.accelerator, "unknown"))},
        {"topology", json_string(gang->slice.topology)}, {"slices", json_int(problem ? 1 : gang->slices)},
        {"allowSubslice", json_bool(gang->slice.is_subslice)},
        {"maxRunSeconds", gang->max_run_seconds ? json_int(gang->max_run_seconds) : NULL},
        {"helperTimeoutSeconds", json_int(MOST_SECONDS)},
        {"restart", JSON_OBJECT({"maxRestarts", json_int(restarts)})},
        {"workload", JSON_OBJECT({"problem", json_string(problem)},
                                 {"template", gang->template ? reduce_template(gang->template) : NULL})});
    gang->source->request = read_as_text(&(struct json_reader){.arena = gang->arena}, spec);
    gang->source->digest = arena_printf(gang->arena, "%016" PRIx64, str_hash(0, gang->source->request));
    cJSON_Delete(spec);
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

static bool read_gang(struct gang *gang, const cJSON *json, enum kind kind)
{
    if (kind == KIND_BATCH_JOB)
        return read_job(gang, json);
    if (kind == KIND_JOBSET)
        read_jobset(gang, json);
    else if (template_wants_chips(json))
        add_slices(gang, &(struct role){.jobs = 1, .pods = 1}, json);
    return true;
}

const struct source *read_source(struct json_reader *reader, const cJSON *json, const struct object *object)
{
    bool is_pod = object->kind == KIND_POD;
    struct source source = {0};
    struct gang gang = {reader->arena, .source = &source};
    if (is_pod ? !read_gates(&gang, json)
               : !find_label(json, LABEL_MANAGED) || str_eq(object_ownership(object)->owner_kind, "JobSet"))
        return NULL;

    gang.scratch = arena_new();
    source.queue = arena_strdup(gang.arena, find_label(json, LABEL_QUEUE));
    source.kueue_queue = arena_strdup(gang.arena, find_label(json, LABEL_KUEUE_QUEUE));
    bool sets_budget = read_options(gang.arena, find_annotation(json, ANNOTATION_OPTIONS), &source);
    if (read_gang(&gang, json, object->kind)) {
        source.gang_name = names_gang(gang.arena, object->kind, object->name);
        write_request(&gang);
        cJSON *template = is_pod ? reduce_template(json) : sample_template(json, gang.template);
        source.template = read_as_text(reader, template);
        cJSON_Delete(template);
    }
    if (!is_pod)
        read_state(reader, json, &source);
    for (size_t i = 0; sets_budget && i < source.roles.len; i++)
        ((struct role *)source.roles.at)[i].tries = 0;
    arena_free(gang.scratch);
    return arena_copy(reader->arena, &source, 1, sizeof source);
}
