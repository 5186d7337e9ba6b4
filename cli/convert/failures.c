/* A JobSet's and a Job's failure policies as spec.restart. */
#include <inttypes.h>

#include "api/read.h"
#include "result.h"
#include "util/str.h"
#include "workload.h"

#define WHAT_HAPPENS "disruptions restart the job for free, and other failures spend restart.maxRestarts"

enum { DEFAULT_BACKOFF_LIMIT = 6, CODES = 256 };

/* All pod failure policies together, since Slicegate has one rule. */
struct exit_codes {
    bool fatal[CODES];
    bool is_negated; /* write the codes that are not fatal */
    bool is_mixed;   /* the rules name different containers */
    const char *container;
    size_t rules;
};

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
    bool is_one_pod = workload->groups.len == 1 && shape_hosts(&workload->shape) == 1;
    if (most && (!is_one_pod || most != restarts))
        note(source,
             "backoffLimit %" PRId64 " retried single pods; now a failure restarts the whole set, up to "
             "restart.maxRestarts: %" PRId64,
             most, restarts);
    if (!restarts)
        note(source, "it never restarted; with restart.maxRestarts: 0 it still does after a disruption, such "
                     "as a lost host");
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

/* Of the rules of one Job, the first that matches a code decides, and `decided` keeps track of that. */
static void add_rule(struct source *source, struct exit_codes *codes, const cJSON *rule, bool is_fatal,
                     bool decided[CODES])
{
    static const char *const operators[] = {"In", "NotIn"};
    bool is_negated = READ_CHOICE(&source->reader, rule, "operator", operators);
    bool listed[CODES] = {0};
    const cJSON *values = json_read_array(&source->reader, rule, "values"), *value;
    cJSON_ArrayForEach(value, values) {
        int64_t code = read_count(source, value, 0);
        if (code < CODES)
            listed[code] = true;
    }
    for (size_t code = 0; code < CODES; code++) {
        if (listed[code] != is_negated && !decided[code]) {
            decided[code] = true;
            codes->fatal[code] = codes->fatal[code] || is_fatal;
        }
    }
    if (!is_fatal)
        return;
    const char *container = read_name(&source->reader, rule, "containerName");
    codes->is_mixed = codes->is_mixed || (codes->rules && !str_eq(container, codes->container));
    codes->is_negated = codes->is_negated || is_negated;
    codes->container = container;
    codes->rules++;
}

static cJSON *write_codes(struct workload *workload, const struct exit_codes *codes)
{
    cJSON *values = json_array();
    for (int64_t code = 0; code < CODES; code++)
        if (codes->fatal[code] != codes->is_negated)
            json_push(values, json_int(code));
    if (!values->child && !codes->is_negated) {
        cJSON_Delete(values);
        return NULL;
    }
    if (!values->child)
        json_push(values, json_int(0));
    if (codes->is_mixed || (!codes->container && workload->groups.len > 1))
        note(workload->source,
             "the FailJob rules of podFailurePolicy become one restart.fatalExitCodes for all containers");
    return JSON_OBJECT({"operator", json_string(codes->is_negated ? "NotIn" : "In")}, {"values", values},
                       {"containerName", codes->is_mixed ? NULL : json_string(codes->container)});
}

static bool ignores_disruptions(const cJSON *rule)
{
    const cJSON *conditions = json_get(rule, "onPodConditions");
    return str_eq(json_text_at(rule, "action"), "Ignore") && cJSON_GetArraySize(conditions) == 1 &&
           str_eq(json_text_at(conditions->child, "type"), "DisruptionTarget");
}

static void read_pod_rules(struct workload *workload, const struct group *group, struct exit_codes *codes)
{
    struct source *source = workload->source;
    const cJSON *rules = json_read_array(&source->reader, group->job, "podFailurePolicy.rules"), *rule;
    bool can_be_fatal = ends_the_job(workload, group), decided[CODES] = {0};
    size_t index = 0;
    cJSON_ArrayForEach(rule, rules) {
        const cJSON *on_codes = json_get(rule, "onExitCodes");
        const char *action = str_or(json_text_at(rule, "action"), "no action");
        bool is_fatal = can_be_fatal && on_codes && str_eq(action, "FailJob");
        if (on_codes)
            add_rule(source, codes, on_codes, is_fatal, decided);
        if (!is_fatal && !ignores_disruptions(rule))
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
    struct exit_codes codes = {0};
    VEC_EACH(struct group, group, &workload->groups)
        read_pod_rules(workload, group, &codes);
    json_set(restart, "fatalExitCodes", write_codes(workload, &codes));
    note_set_policy(workload, restart);
    json_set(workload->spec, "restart", restart);
}
