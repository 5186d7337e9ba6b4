/* Turns backoffLimit, podFailurePolicy and JobSet's failurePolicy into a number of tries for each exit code.
 */
#include "api/read_source.h"
#include "util/str.h"

#define OUR_RULE "slicegate"

static int64_t number_at(const cJSON *json, const char *path)
{
    return (int64_t)MIN(MAX(cJSON_IsNumber(json_at(json, path)) ? json_at(json, path)->valuedouble : 0, 0),
                        INT32_MAX);
}

static bool is_empty_or_has(const cJSON *list, const char *text)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, list)
        if (str_eq(cJSON_GetStringValue(item), text))
            return true;
    return !cJSON_GetArraySize(list);
}

/* How often the role's Job may fail for that reason. */
static int64_t tries_of_jobset(const cJSON *policy, const struct role *role, const char *reason)
{
    const cJSON *rule;
    cJSON_ArrayForEach(rule, json_get(policy, "rules")) {
        const char *action = json_text_at(rule, "action");
        if (str_eq(json_text_at(rule, "name"), OUR_RULE) ||
            !is_empty_or_has(json_get(rule, "onJobFailureReasons"), reason) ||
            !is_empty_or_has(json_get(rule, "targetReplicatedJobs"), role->name))
            continue;
        if (str_eq(action, "FailJobSet"))
            return 1;
        if (str_ends(action, "AndIgnoreMaxRestarts"))
            return UNCOUNTED;
        break;
    }
    return number_at(policy, "maxRestarts") + 1;
}

static struct fatal_codes read_codes(struct arena *arena, const cJSON *json)
{
    struct fatal_codes codes = {.not_in = str_eq(json_text_at(json, "operator"), "NotIn"),
                                .container = arena_strdup(arena, json_text_at(json, "containerName"))};
    const cJSON *values = json_get(json, "values"), *value;
    codes.values.at = arena_alloc(arena, (size_t)cJSON_GetArraySize(values), sizeof *codes.values.at);
    cJSON_ArrayForEach(value, values)
        *LIST_ADD(int64_t, codes.values) = value->valueint;
    return codes;
}

const char *read_failure_rules(struct arena *arena, const cJSON *job_spec, int64_t backoff_limit,
                               const cJSON *jobset_policy, struct role *role)
{
    int64_t sets = tries_of_jobset(jobset_policy, role, "BackoffLimitExceeded");
    bool in_place = str_eq(json_text_at(job_spec, "template.spec.restartPolicy"), "OnFailure");
    role->restart_limit = in_place ? MAX(backoff_limit, 1) : 0;
    role->tries = in_place || sets == UNCOUNTED ? sets : MIN(sets * (backoff_limit + 1), INT32_MAX);

    const cJSON *rule;
    cJSON_ArrayForEach(rule, json_at(job_spec, "podFailurePolicy.rules")) {
        const char *action = json_text_at(rule, "action");
        int64_t tries = str_eq(action, "FailJob")  ? tries_of_jobset(jobset_policy, role, "PodFailurePolicy")
                        : str_eq(action, "Ignore") ? UNCOUNTED
                                                   : role->tries;
        if (json_get(rule, "onExitCodes"))
            *(struct failure_rule *)LIST_GROW(arena, role->rules) =
                (struct failure_rule){read_codes(arena, json_get(rule, "onExitCodes")), tries};
    }

    cJSON_ArrayForEach(rule, json_get(jobset_policy, "rules"))
        if (cJSON_GetArraySize(json_get(rule, "onJobFailureMessagePatterns")))
            return "spec.failurePolicy: onJobFailureMessagePatterns cannot be applied, since Slicegate "
                   "restarts "
                   "the set before a Job fails; match exit codes in a podFailurePolicy instead";
    if (json_get(job_spec, "backoffLimitPerIndex"))
        return "backoffLimitPerIndex restarts one pod at a time, but the pods of a slice restart together; "
               "use "
               "backoffLimit";
    if (json_get(job_spec, "successPolicy"))
        return "a Job's own successPolicy is not supported; in a JobSet, name the deciding replicatedJob in "
               "spec.successPolicy";
    return NULL;
}
