/* A JobSet's replicated jobs without TPUs, and its policies for starting and succeeding. */
#include <inttypes.h>
#include <string.h>

#include "api/read.h"
#include "core/types/keys.h"
#include "result.h"
#include "util/str.h"
#include "workload.h"

enum { MOST_PODS = 10000, MOST_STARTING_FIRST = 5 };

static struct group *find_companion(struct workload *workload, const char *name)
{
    VEC_EACH(struct group, group, &workload->groups)
        if (group != workload->workers && str_eq(group->name, name))
            return group;
    return NULL;
}

static void choose_leader(struct workload *workload)
{
    const cJSON *policy = json_get(workload->set, "successPolicy");
    const cJSON *targets = json_read_array(&workload->source->reader, policy, "targetReplicatedJobs");
    const char *target = cJSON_GetArraySize(targets) == 1 ? cJSON_GetStringValue(targets->child) : NULL;
    workload->leader = find_companion(workload, target);
    if (!workload->leader)
        workload->leader = find_companion(workload, json_text_at(workload->set, "coordinator.replicatedJob"));

    const struct group *decider = workload->leader ? workload->leader : workload->workers;
    bool same_jobs = workload->groups.len == 1 || str_eq(target, decider->name);
    bool any_will_do = str_eq(json_text_at(policy, "operator"), "Any") && decider->replicas > 1;
    if (!same_jobs || any_will_do)
        note(workload->source,
             "the successPolicy changes: the job succeeds when all pods of %s have, whatever the others do",
             decider->name);
}

/* There are two steps: the companions that start first, then everything else. */
static void choose_order(struct workload *workload)
{
    struct source *source = workload->source;
    bool in_order = str_eq(json_text_at(workload->set, "startupPolicy.startupPolicyOrder"), "InOrder");
    bool before_workers = true;
    VEC_EACH(struct group, group, &workload->groups) {
        before_workers = before_workers && group != workload->workers;
        group->starts_first = group->starts_first || (in_order && before_workers);
        const cJSON *needs = json_read_array(&source->reader, group->replicated, "dependsOn"), *need;
        bool waits = in_order && group_index > 0;
        cJSON_ArrayForEach(need, needs) {
            const char *name = str_or(json_text_at(need, "name"), "another job");
            struct group *needed = find_companion(workload, name);
            if (str_eq(json_text_at(need, "status"), "Complete"))
                REFUSE(source,
                       "%s waits until %s is complete, and all pods of a TpuSliceJob run together; make one "
                       "of them an init container or a job of its own",
                       group->name, name);
            else if (needed && group == workload->workers)
                needed->starts_first = true;
            waits = true;
        }
        if (waits && group != workload->workers)
            note(source,
                 "%s may start earlier: there are only two steps, the startFirst companions and then all "
                 "other pods",
                 group->name);
    }
}

void arrange_companions(struct workload *workload)
{
    if (workload->set) {
        choose_leader(workload);
        choose_order(workload);
    }
}

static void note_changes(struct workload *workload, const struct group *group)
{
    struct source *source = workload->source;
    const char *exclusive =
        str_or(find_annotation(json_get(group->replicated, "template"), ANNOTATION_EXCLUSIVE),
               find_annotation(source->json, ANNOTATION_EXCLUSIVE));
    if (exclusive)
        note(source, "exclusive-topology %s of %s is dropped: a companion may share its node", exclusive,
             group->name);
    if (group->replicas > 1)
        note(source,
             "the %" PRId64 " replicas of %s become the pods of one Job, which changes their host names",
             group->replicas, group->name);
    if (json_get(json_at(group->template, "spec.nodeSelector"), LABEL_ACCELERATOR))
        note(source, "%s selects TPU hosts, but those of a running job admit only its workers", group->name);
    if (group != workload->leader && json_get(group->job, "activeDeadlineSeconds"))
        note(source, "%s.activeDeadlineSeconds is dropped: a companion runs as long as the workers",
             group->path);
}

void add_companions(struct workload *workload)
{
    cJSON *companions = json_array();
    int starting_first = 0;
    VEC_EACH(struct group, group, &workload->groups) {
        if (group == workload->workers)
            continue;
        int64_t pods = group->replicas * group->pods;
        starting_first += group->starts_first;
        if (pods > MOST_PODS || strlen(group->name) > LONGEST_GROUP_NAME)
            REFUSE(workload->source,
                   "%s cannot be a companion, which has up to %d pods and a name of up to %d characters",
                   group->name, MOST_PODS, LONGEST_GROUP_NAME);
        if (starting_first > MOST_STARTING_FIRST)
            REFUSE(workload->source, "at most %d replicated jobs can start before the workers",
                   MOST_STARTING_FIRST);
        note_changes(workload, group);
        json_push(companions,
                  JSON_OBJECT({"name", json_string(group->name)}, {"pods", pods > 1 ? json_int(pods) : NULL},
                              {"leader", group == workload->leader ? json_bool(true) : NULL},
                              {"startFirst", group->starts_first ? json_bool(true) : NULL},
                              {"template", json_copy(group->template)}));
    }
    json_set(workload->spec, "companions", companions);
    remove_if_empty(workload->spec, "companions");
}
