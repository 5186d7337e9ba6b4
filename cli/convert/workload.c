#include "workload.h"

#include <inttypes.h>
#include <string.h>

#include "api/read.h"
#include "core/types/keys.h"
#include "kueue.h"
#include "result.h"
#include "util/str.h"

enum { LONGEST_NAME = 63, MOST_GROUPS = 1 + MOST_COMPANIONS };

static struct group *add_group(struct workload *workload, const cJSON *job, const char *path)
{
    struct group *group = arena_alloc(workload->source->arena, 1, sizeof *group);
    *group = (struct group){.job = job, .path = path, .replicas = 1};
    vec_push_in(workload->source->arena, &workload->groups, group);
    if (!cJSON_IsArray(json_at(job, "template.spec.containers")))
        REFUSE(workload->source, "%s.template.spec.containers must be a list of containers", path);
    return group;
}

static void find_groups(struct workload *workload)
{
    struct source *source = workload->source;
    if (source->role == ROLE_JOB) {
        add_group(workload, json_get(source->json, "spec"), "spec");
        return;
    }
    workload->set = json_get(source->json, "spec");
    const cJSON *jobs = json_read_array(&source->reader, source->json, "spec.replicatedJobs"), *job;
    if (!jobs || !jobs->child || cJSON_GetArraySize(jobs) > MOST_GROUPS) {
        REFUSE(source, "spec.replicatedJobs must list from 1 to %d jobs", MOST_GROUPS);
        return;
    }
    size_t index = 0;
    cJSON_ArrayForEach(job, jobs) {
        const char *path = arena_printf(source->arena, "spec.replicatedJobs[%zu]", index++);
        int64_t replicas = read_count(source, json_get(job, "replicas"), 1);
        if (!replicas) {
            note(source, "%s is dropped: it has no replicas", path);
            continue;
        }
        struct group *group = add_group(workload, json_at(job, "template.spec"),
                                        arena_printf(source->arena, "%s.template.spec", path));
        group->replicated = job;
        group->replicas = replicas;
        group->name = read_name(&source->reader, job, "name");
        if (!group->name)
            REFUSE(source, "%s.name is missing", path);
        note_other_fields(source, job, path, "name replicas template dependsOn groupName");
    }
}

static bool requests_chips(const struct group *group)
{
    return any_container_wants_chips(json_at(group->job, "template.spec.containers"));
}

static bool selects_tpus(const struct group *group)
{
    return json_get(json_at(group->job, "template.spec.nodeSelector"), LABEL_ACCELERATOR) != NULL;
}

static struct group *only_group(struct workload *workload, bool (*test)(const struct group *))
{
    struct group *found = NULL;
    VEC_EACH(struct group, group, &workload->groups) {
        if (found && test(group))
            REFUSE(workload->source,
                   "both %s and %s run on TPUs, and a TpuSliceJob has one template for all slices; make them "
                   "replicas of one replicated job, or separate JobSets",
                   found->name, group->name);
        found = test(group) ? group : found;
    }
    return found;
}

static void read_job(struct workload *workload, struct group *group)
{
    struct source *source = workload->source;
    int64_t parallelism = read_count(source, json_get(group->job, "parallelism"), 1);
    group->pods = read_count(source, json_get(group->job, "completions"), parallelism);
    if (group->pods > parallelism)
        REFUSE(source,
               "%s has %" PRId64 " completions but a parallelism of %" PRId64
               ", and all pods of a TpuSliceJob run at once; make the two equal",
               group->path, group->pods, parallelism);
    if (!group->pods)
        REFUSE(source, "%s runs no pods", group->path);
    convert_template(workload, group);
    note_other_fields(source, group->job, group->path,
                      "template parallelism completions completionMode backoffLimit backoffLimitPerIndex "
                      "podFailurePolicy podReplacementPolicy activeDeadlineSeconds ttlSecondsAfterFinished "
                      "suspend selector manualSelector managedBy");

    cJSON *metadata = json_copy(json_at(group->replicated, "template.metadata"));
    strip_metadata(source, metadata);
    if (json_get(metadata, "labels") || json_get(metadata, "annotations"))
        note(source, "the labels and annotations of the Jobs of %s are dropped; those of their pods stay",
             group->name);
    cJSON_Delete(metadata);
}

static const char *kueue_queue(const struct source *source)
{
    return str_or(find_label(source->json, KUEUE_QUEUE_LABEL),
                  find_annotation(source->json, KUEUE_QUEUE_LABEL));
}

/* Returns the name of the TpuQueue, or NULL for the namespace's default. */
static const char *find_queue(struct workload *workload)
{
    struct source *source = workload->source;
    const char *name = kueue_queue(source);
    const struct source *local = source_find(source, ROLE_LOCAL_QUEUE, str_or(name, "default"));
    const char *target = local ? json_text_at(local->json, "spec.clusterQueue") : NULL;
    workload->queue = source_find(source, ROLE_CLUSTER_QUEUE, target);
    if (workload->queue && !workload->queue->result)
        note(source, "its queue %s has no quota of chips, so no TpuQueue of that name is made", target);
    if (target)
        return target;
    if (name)
        note(source,
             "the LocalQueue %s is not in the input, so spec.queue keeps that name; a TpuQueue is named "
             "after the ClusterQueue, so convert them together or correct it",
             name);
    else
        note(source, "it names no queue, and will wait in its namespace's default TpuQueue");
    return name;
}

/* As in Kueue: the label, else a class called "default", else the first pods that have a class. */
static const char *find_priority(struct workload *workload)
{
    struct source *source = workload->source;
    const char *name = find_label(source->json, KUEUE_PRIORITY_LABEL);
    const struct source *class = source_find(source, ROLE_WORKLOAD_PRIORITY, str_or(name, "default"));
    if (class)
        return priority_class_name(class);
    if (name) {
        note(source,
             "the WorkloadPriorityClass %s is not in the input; the job needs a PriorityClass of that name",
             name);
        return name;
    }
    VEC_EACH(struct group, group, &workload->groups)
        if (group->facts.priority_class)
            return str_eq(group->facts.priority_class, workload->workers->facts.priority_class)
                       ? NULL
                       : group->facts.priority_class;
    return NULL;
}

static void convert_suspend(struct workload *workload)
{
    struct source *source = workload->source;
    if (!json_read_bool(&source->reader, source->json, "spec.suspend"))
        return;
    if (kueue_queue(source))
        note(source,
             "spec.suspend is dropped: it is how a job waits for Kueue, and here it would never start");
    else
        json_set(workload->spec, "suspend", json_bool(true));
}

static void convert_time_limits(struct workload *workload)
{
    struct source *source = workload->source;
    const cJSON *limits[] = {
        json_get(json_at(source->json, "metadata.labels"), KUEUE_TIME_LABEL),
        json_get(json_at(source->json, "metadata.annotations"), KUEUE_DURATION_ANNOTATION),
        json_get(workload->workers->job, "activeDeadlineSeconds"),
        workload->leader ? json_get(workload->leader->job, "activeDeadlineSeconds") : NULL,
    };
    const cJSON *least = NULL;
    for (size_t i = 0; i < ARRAY_LEN(limits); i++) {
        int64_t seconds = read_count(source, limits[i], 0);
        if (seconds && seconds < read_count(source, least, INT64_MAX))
            least = limits[i];
    }
    if (least)
        json_set(workload->spec, "maxRunSeconds", json_int(read_count(source, least, 0)));
    if (least && least != limits[0])
        note(source, "%s becomes maxRunSeconds, which limits the admitted time of all attempts together",
             least->string);
    const cJSON *ttl = json_at(source->json, "spec.ttlSecondsAfterFinished");
    if (ttl)
        json_set(workload->spec, "ttlSecondsAfterFinished", json_int(read_count(source, ttl, 0)));
}

static void check_whole(struct workload *workload)
{
    struct source *source = workload->source;
    const char *manager = json_text_at(source->json, "spec.managedBy");
    if (manager && !str_ends(manager, "/jobset-controller") && !str_ends(manager, "/job-controller"))
        note(source, "spec.managedBy is dropped: the job runs in this cluster, not through %s", manager);
    if (strlen(source->name) > LONGEST_NAME)
        REFUSE(source, "metadata.name has more than %d characters", LONGEST_NAME);
    if (cJSON_GetArraySize(json_get(workload->set, "volumeClaimPolicies")))
        REFUSE(
            source,
            "spec.volumeClaimPolicies is not supported; make the claims yourself and list them as volumes");
    note_other_fields(source, workload->set, "spec",
                      "replicatedJobs network successPolicy failurePolicy startupPolicy suspend coordinator "
                      "managedBy ttlSecondsAfterFinished");
}

static void write_spec(struct workload *workload)
{
    const char *queue = find_queue(workload);
    convert_hardware(workload);
    if (workload->source->reader.error)
        return;
    arrange_companions(workload);
    json_set(workload->spec, "queue", json_string(queue));
    json_set(workload->spec, "priorityClassName", json_string(find_priority(workload)));
    convert_suspend(workload);
    convert_time_limits(workload);
    convert_failure_policies(workload);
    convert_host_names(workload);
    json_set(workload->spec, "template", json_copy(workload->workers->template));
    add_companions(workload);
}

void convert_workload(struct source *source)
{
    struct workload workload = {.source = source};
    find_groups(&workload);
    if (source->reader.error)
        return;
    workload.workers = only_group(&workload, requests_chips);
    if (!workload.workers)
        workload.workers = only_group(&workload, selects_tpus);
    if (!workload.workers) {
        source->notes.len = 0;
        note(source, "is left as it is: it asks for no TPUs");
        pass_through(source);
        return;
    }
    workload.spec = json_object();
    check_whole(&workload);
    VEC_EACH(struct group, group, &workload.groups)
        read_job(&workload, group);
    if (!source->reader.error)
        write_spec(&workload);
    become(source, KIND_JOB, workload.spec);
    source->became_job = true;
    VEC_EACH(struct group, group, &workload.groups)
        cJSON_Delete(group->template);
}
