/* A JobSet's and a Job's failure policies as spec.restart. */
#include <inttypes.h>

#include "api/read.h"
#include "result.h"
#include "util/str.h"
#include "workload.h"

#define WHAT_HAPPENS "disruptions restart the job for free, and other failures spend restart.maxRestarts"

enum { DEFAULT_BACKOFF_LIMIT = 6, HIGHEST_EXIT_CODE = 255 };

static int64_t backoff_limit(struct workload *workload, const struct group *group)
{
    const cJSON *per_index = json_get(group->job, "backoffLimitPerIndex");
    return read_count(workload->source, per_index ? per_index : json_get(group->job, "backoffLimit"),
                      DEFAULT_BACKOFF_LIMIT);
}

/* Without a budget for the set, as many failures as every one of its Jobs would have outlived. */
static int64_t convert_budget(struct workload *workload)
{
    struct source *source = workload->source;
    int64_t least = INT64_MAX, most = 0;
    VEC_EACH(struct group, group, &workload->groups) {
        int64_t limit = backoff_limit(workload, group);
        least = MIN(least, limit);
        most = MAX(most, limit);
    }
    int64_t restarts = read_count(source, json_at(workload->set, "failurePolicy.maxRestarts"), least);
    if (most)
        note(source,
             "backoffLimit %" PRId64 " retried single pods; now a failure restarts the whole set, up to "
             "restart.maxRestarts: %" PRId64,
             most, restarts);
    return restarts;
}

static bool covers(const cJSON *rule, const char *key, const char *value)
{
    const cJSON *list = json_get(rule, key);
    return !list || !list->child || lists(list, value);
}

/* The JobSet's rule that decides what a pod failure policy's FailJob leads to, or NULL. */
static const cJSON *deciding_rule(struct workload *workload, const struct group *group)
{
    const cJSON *rule;
    cJSON_ArrayForEach(rule, json_at(workload->set, "failurePolicy.rules"))
        if (covers(rule, "onJobFailureReasons", "PodFailurePolicy") &&
            covers(rule, "targetReplicatedJobs", group->name) &&
            !json_get(rule, "onJobFailureMessagePatterns"))
            return rule;
    return NULL;
}

static bool ends_the_job(struct workload *workload, const struct group *group)
{
    const cJSON *rule = deciding_rule(workload, group);
    if (rule)
        return str_eq(json_text_at(rule, "action"), "FailJobSet");
    return !read_count(workload->source, json_at(workload->set, "failurePolicy.maxRestarts"), 0);
}

static cJSON *convert_codes(struct source *source, const cJSON *theirs)
{
    static const char *const operators[] = {"In", "NotIn"};
    cJSON *values = json_array();
    const cJSON *listed = json_read_array(&source->reader, theirs, "values"), *item;
    bool seen[HIGHEST_EXIT_CODE + 1] = {0};
    cJSON_ArrayForEach(item, listed) {
        int64_t code = read_count(source, item, 0);
        if (code <= HIGHEST_EXIT_CODE && !seen[code]) {
            seen[code] = true;
            json_push(values, json_int(code));
        }
    }
    if (!values->child)
        REFUSE(source, "podFailurePolicy: onExitCodes.values must list codes up to %d", HIGHEST_EXIT_CODE);
    return JSON_OBJECT(
        {"operator", json_string(operators[READ_CHOICE(&source->reader, theirs, "operator", operators)])},
        {"values", values},
        {"containerName", json_string(read_name(&source->reader, theirs, "containerName"))});
}

static bool same_codes(const cJSON *a, const cJSON *b)
{
    return cJSON_Compare(json_get(a, "operator"), json_get(b, "operator"), true) &&
           cJSON_Compare(json_get(a, "values"), json_get(b, "values"), true);
}

/* Slicegate has one rule. XPK repeats the same one for each container. Returns whether it took this one. */
static bool add_fatal_codes(struct source *source, cJSON *restart, const cJSON *theirs)
{
    cJSON *fatal = json_get(restart, "fatalExitCodes"), *codes = convert_codes(source, theirs);
    if (!fatal) {
        json_set(restart, "fatalExitCodes", codes);
        return true;
    }
    bool is_repeat = same_codes(fatal, codes);
    if (is_repeat && !str_eq(json_text_at(fatal, "containerName"), json_text_at(codes, "containerName"))) {
        note(source,
             "the podFailurePolicy rules of several containers become one restart.fatalExitCodes for all");
        remove_member(fatal, "containerName");
    }
    cJSON_Delete(codes);
    return is_repeat;
}

static bool ignores_disruptions(const cJSON *rule)
{
    const cJSON *conditions = json_get(rule, "onPodConditions");
    return str_eq(json_text_at(rule, "action"), "Ignore") && cJSON_GetArraySize(conditions) == 1 &&
           str_eq(json_text_at(conditions->child, "type"), "DisruptionTarget");
}

static void convert_pod_rules(struct workload *workload, const struct group *group, cJSON *restart)
{
    struct source *source = workload->source;
    const cJSON *rules = json_read_array(&source->reader, group->job, "podFailurePolicy.rules"), *rule;
    bool is_fatal = ends_the_job(workload, group);
    size_t index = 0;
    cJSON_ArrayForEach(rule, rules) {
        const cJSON *codes = json_get(rule, "onExitCodes");
        const char *action = str_or(json_text_at(rule, "action"), "no action");
        bool is_taken =
            is_fatal && codes && str_eq(action, "FailJob") && add_fatal_codes(source, restart, codes);
        if (!is_taken && !ignores_disruptions(rule))
            note(source, "%s.podFailurePolicy.rules[%zu] (%s) is dropped: " WHAT_HAPPENS, group->path, index,
                 action);
        index++;
    }
}

static bool is_carried_over(const cJSON *rule, const cJSON *restart)
{
    const cJSON *reasons = json_get(rule, "onJobFailureReasons");
    const char *action = json_text_at(rule, "action");
    return str_eq(action, "RestartJobSet") ||
           (str_eq(action, "FailJobSet") && json_get(restart, "fatalExitCodes") &&
            cJSON_GetArraySize(reasons) == 1 && lists(reasons, "PodFailurePolicy"));
}

static void note_set_policy(struct workload *workload, const cJSON *restart)
{
    struct source *source = workload->source;
    const cJSON *policy = json_get(workload->set, "failurePolicy"), *rule;
    const cJSON *rules = json_read_array(&source->reader, policy, "rules");
    size_t index = 0;
    cJSON_ArrayForEach(rule, rules) {
        if (!is_carried_over(rule, restart))
            note(source, "spec.failurePolicy.rules[%zu] (%s) is dropped: " WHAT_HAPPENS, index,
                 str_or(json_text_at(rule, "action"), "no action"));
        index++;
    }
    const char *strategy = str_or(json_text_at(policy, "restartStrategy"), "Recreate");
    if (!str_ends(strategy, "Recreate"))
        note(source, "spec.failurePolicy.restartStrategy %s is dropped: a restart makes all pods anew",
             strategy);
    note_other_fields(source, policy, "spec.failurePolicy", "maxRestarts rules restartStrategy");
}

void convert_failure_policies(struct workload *workload)
{
    cJSON *restart = JSON_OBJECT({"maxRestarts", json_int(convert_budget(workload))});
    VEC_EACH(struct group, group, &workload->groups)
        convert_pod_rules(workload, group, restart);
    note_set_policy(workload, restart);
    json_set(workload->spec, "restart", restart);
}
