/* The names by which pods find each other, and the Services behind them. */
#include <string.h>

#include "api/read.h"
#include "core/types/keys.h"
#include "core/types/names.h"
#include "result.h"
#include "util/str.h"
#include "workload.h"

#define DEFAULT_REPLICATED_JOB "slice"
#define LABEL_OLD_COORDINATOR "jobset.sigs.k8s.io/coordinator"
#define ADVICE "use $(SLICEGATE_COORDINATOR) or $(TPU_WORKER_HOSTNAMES)"

const char *old_subdomain(const struct source *source)
{
    if (source->role == ROLE_JOBSET)
        return str_or(json_text_at(source->json, "spec.network.subdomain"), source->name);
    return str_or(json_text_at(source->json, "spec.template.spec.subdomain"), NULL);
}

/* Where in the source some template has that text, or NULL. */
static const char *mention(const struct workload *workload, const char *text)
{
    struct arena *arena = workload->source->arena;
    VEC_EACH(struct group, group, &workload->groups) {
        const char *path = find_mention(arena, json_get(group->template, "spec"), "", text);
        if (path)
            return arena_printf(arena, "%s.template.spec%s", group->path, path);
    }
    return NULL;
}

static const char *jobset_name(const struct workload *workload, const char *replicated_job)
{
    const struct source *source = workload->source;
    struct tpu_job job = {.object = {.name = source->name, .namespace = str_or(source->namespace, "default")},
                          .replicated_job = replicated_job,
                          .slices = workload->slices};
    VEC_EACH(struct group, group, &workload->groups)
        if (group != workload->workers)
            *(struct companion *)LIST_GROW(source->arena, job.companions) =
                (struct companion){.name = group->name, .pods = group->replicas * group->pods};
    return names_jobset(source->arena, &job, shape_hosts(&workload->shape));
}

/* A job's name alone is too common in its own arguments to be taken for a host's. */
static const char *find_host_name(const struct workload *workload, const char *subdomain)
{
    static const char *const index_ends[] = {"0", "}", ")"};
    const struct source *source = workload->source;
    const char *where = str_eq(subdomain, source->name) ? NULL : mention(workload, subdomain);
    for (size_t i = 0; !where && i < ARRAY_LEN(index_ends); i++)
        where = mention(workload, arena_printf(source->arena, "%s.%s", index_ends[i], subdomain));
    return where ? where
                 : mention(workload, arena_printf(source->arena, "%s-%s0", source->name,
                                                  workload->set ? arena_printf(source->arena, "%s-",
                                                                               workload->workers->name)
                                                                : ""));
}

static void note_new_names(struct workload *workload, const char *replicated_job)
{
    struct source *source = workload->source;
    const struct group *workers = workload->workers;
    const char *set = jobset_name(workload, replicated_job), *subdomain = old_subdomain(source);
    if (!subdomain)
        return;
    const char *where = find_host_name(workload, subdomain);
    if (str_eq(set, source->name) && str_eq(subdomain, set) && str_eq(workers->name, replicated_job) &&
        workers->replicas == workload->slices) {
        if (where && !source->namespace)
            note(source,
                 "%s has a hard-coded host name, which holds unless a long namespace shortens the JobSet's "
                 "name; " ADVICE,
                 where);
        return;
    }
    const char *old = workers->name ? arena_printf(source->arena, "%s-%s-REPLICA-N.%s", source->name,
                                                   workers->name, subdomain)
                                    : arena_printf(source->arena, "%s-N.%s", source->name, subdomain);
    note(source, "host names change from %s to %s-%s-%s-N.%s; check images and ConfigMaps for the old ones",
         old, set, replicated_job, workload->slices > 1 ? "SLICE" : "0", set);
    if (where)
        note(source, "%s has a hard-coded host name, which will not resolve; " ADVICE, where);
}

static void redirect_variables(cJSON *containers)
{
    cJSON *container, *variable;
    cJSON_ArrayForEach(container, containers) {
        cJSON_ArrayForEach(variable, json_get(container, "env")) {
            if (str_contains(json_text_at(variable, "valueFrom.fieldRef.fieldPath"), LABEL_OLD_COORDINATOR)) {
                remove_member(variable, "valueFrom");
                json_set(variable, "value", json_string("$(SLICEGATE_COORDINATOR)"));
            }
        }
    }
}

/* JobSet labels pods with their coordinator only if there is a leader. */
static void convert_coordinator(struct workload *workload)
{
    struct source *source = workload->source;
    const cJSON *coordinator = json_get(workload->set, "coordinator");
    const struct group *first = workload->leader ? workload->leader : workload->workers;
    if (!coordinator)
        return;
    if (!str_eq(json_text_at(coordinator, "replicatedJob"), first->name) ||
        read_count(source, json_get(coordinator, "jobIndex"), 0) ||
        read_count(source, json_get(coordinator, "podIndex"), 0))
        note(source, "spec.coordinator changes: it is always the first pod of %s", first->name);
    if (workload->leader || !mention(workload, LABEL_OLD_COORDINATOR))
        return;
    VEC_EACH(struct group, group, &workload->groups) {
        redirect_variables(json_at(group->template, "spec.initContainers"));
        redirect_variables(json_at(group->template, "spec.containers"));
    }
    note(source, "pods no longer have the label " LABEL_OLD_COORDINATOR "; variables that read it now read "
                 "$(SLICEGATE_COORDINATOR)");
}

static void note_stale_references(struct workload *workload)
{
    static const struct {
        enum role role;
        const char *text, *what;
    } references[] = {
        {ROLE_JOB, "job-name",
         "the label job-name, which now names the Job of one slice; " LABEL_JOB " names the job"},
        {ROLE_JOBSET, "sigs.k8s.io/restart-attempt",
         "JobSet's restart-attempt, which now stays 0; use $(SLICEGATE_ATTEMPT)"},
        {ROLE_JOBSET, "num_elastic_slices", "elastic Pathways, but a lost slice now restarts the whole job"},
    };
    for (size_t i = 0; i < ARRAY_LEN(references); i++) {
        const char *where = mention(workload, references[i].text);
        if (where && references[i].role == workload->source->role)
            note(workload->source, "%s uses %s", where, references[i].what);
    }
}

void convert_host_names(struct workload *workload)
{
    const char *name = workload->workers->name;
    if (!name || strlen(name) > LONGEST_GROUP_NAME)
        name = DEFAULT_REPLICATED_JOB;
    if (!str_eq(name, DEFAULT_REPLICATED_JOB))
        json_set(workload->spec, "replicatedJobName", json_string(name));
    note_new_names(workload, name);
    convert_coordinator(workload);
    note_stale_references(workload);

    const cJSON *network = json_get(workload->set, "network");
    if (cJSON_IsFalse(json_get(network, "enableDNSHostnames")) ||
        cJSON_IsFalse(json_get(network, "publishNotReadyAddresses")))
        note(workload->source, "spec.network is dropped: every pod has a host name, ready or not");
    note_other_fields(workload->source, network, "spec.network",
                      "subdomain enableDNSHostnames publishNotReadyAddresses");
}

static bool are_neighbours(const struct source *a, const struct source *b)
{
    return !a->namespace || !b->namespace || str_eq(a->namespace, b->namespace);
}

static struct source *converted_job(const struct source *service, enum role role, const char *name)
{
    struct source *job = source_find(service, role, name);
    return job && job->became_job ? job : NULL;
}

/* Whether it named the pods of converted jobs, and names no others. */
static bool is_replaced(const struct source *service)
{
    bool served_ours = false;
    VEC_EACH(const struct source, source, &service->input->sources) {
        if (!*service->name || !str_eq(old_subdomain(source), service->name) ||
            !are_neighbours(source, service))
            continue;
        if (!source->became_job)
            return false;
        served_ours = true;
    }
    return served_ours;
}

static void retarget(struct source *service, const char *key)
{
    cJSON *selector = json_at(service->result, "spec.selector");
    const struct source *job =
        converted_job(service, ROLE_JOB, cJSON_GetStringValue(json_get(selector, key)));
    if (!job)
        return;
    remove_member(selector, key);
    json_set(selector, LABEL_JOB, json_string(job->name));
    note(service, "selects " LABEL_JOB " instead of %s, which no longer names the job", key);
}

void convert_service(struct source *service)
{
    bool is_headless = str_eq(json_text_at(service->json, "spec.clusterIP"), "None");
    bool is_in_the_way =
        converted_job(service, ROLE_JOB, service->name) || converted_job(service, ROLE_JOBSET, service->name);
    if (is_headless && (is_in_the_way || is_replaced(service))) {
        note(service, "is dropped: each job gets a headless Service of its own name%s",
             is_in_the_way ? ", so delete this one if it exists" : "");
        return;
    }
    pass_through(service);
    retarget(service, "job-name");
    retarget(service, "batch.kubernetes.io/job-name");
    if (is_in_the_way) {
        const char *name = arena_printf(service->arena, "%.59s-svc", service->name);
        json_set(json_get(service->result, "metadata"), "name", json_string(name));
        remove_member(json_get(service->result, "spec"), "clusterIP");
        remove_member(json_get(service->result, "spec"), "clusterIPs");
        note(service, "is renamed %s, because the job needs its own name for a headless Service", name);
    }
}
