#include "convert.h"

#include "core/types/keys.h"
#include "kueue.h"
#include "result.h"
#include "util/buf.h"
#include "util/str.h"
#include "workload.h"

enum { MOST_NAMED = 20 };

static const char *why_not_converted(const struct source *source)
{
    if (source->role == ROLE_JOB || source->role == ROLE_JOBSET)
        return "it asks for no TPUs, or is a part of another object";
    if (str_eq(source->kind, "Deployment") || str_eq(source->kind, "StatefulSet"))
        return "it needs no converting: on a shape of one host, a managed namespace queues its pods";
    if (str_eq(source->kind, "RayJob") || str_eq(source->kind, "RayCluster") ||
        str_eq(source->kind, "LeaderWorkerSet"))
        return "it needs no converting: a managed namespace queues its groups";
    return "its kind is not converted, only JobSets, Jobs and Kueue's objects are";
}

static void convert_other(struct source *source)
{
    const cJSON *spec = json_get(source->json, "spec");
    if (find_mention(source->arena, spec, "spec", LABEL_ACCELERATOR) ||
        find_mention(source->arena, spec, "spec", RESOURCE_TPU))
        note(source, "is left as it is, outside every TpuQueue: %s", why_not_converted(source));
    pass_through(source);
}

static void drop_kueue_object(struct source *source)
{
    note(source, "is dropped: %s",
         str_eq(source->kind, "Topology") ? "Slicegate finds slices and their parts by GKE's node labels"
                                          : "Slicegate has nothing like it");
}

/* In an order in which each may use what the earlier ones found. */
static const struct {
    enum role role;
    void (*convert)(struct source *source);
} steps[] = {
    {ROLE_CLUSTER_QUEUE, convert_cluster_queue},
    {ROLE_COHORT, convert_cohort},
    {ROLE_LOCAL_QUEUE, convert_local_queue},
    {ROLE_FLAVOR, convert_flavor},
    {ROLE_CHECK, convert_check},
    {ROLE_PROVISIONING_CONFIG, convert_provisioning_config},
    {ROLE_WORKLOAD_PRIORITY, convert_workload_priority},
    {ROLE_OTHER_KUEUE, drop_kueue_object},
    {ROLE_JOBSET, convert_workload},
    {ROLE_JOB, convert_workload},
    {ROLE_SERVICE, convert_service},
    {ROLE_PRIORITY_CLASS, pass_through},
    {ROLE_OURS, pass_through},
    {ROLE_OTHER, convert_other},
};

/* An export of a namespace has the Jobs, Pods and Services that its JobSets and Jobs made. */
static bool drop_if_owned(struct source *source)
{
    const cJSON *owner;
    cJSON_ArrayForEach(owner, json_at(source->json, "metadata.ownerReferences")) {
        const char *kind = json_text_at(owner, "kind"), *name = json_text_at(owner, "name");
        bool is_made = str_eq(kind, "JobSet") || str_eq(kind, "TpuSliceJob") ||
                       (str_eq(kind, "Job") && source_find(source, ROLE_JOB, name));
        if (is_made && cJSON_IsTrue(json_get(owner, "controller"))) {
            note(source, "is dropped: it is a part of the %s %s", kind, str_or(name, "that owns it"));
            return true;
        }
    }
    return false;
}

static void convert_all(struct input *input)
{
    find_tpu_flavors(input);
    for (size_t i = 0; i < ARRAY_LEN(steps); i++)
        VEC_EACH(struct source, source, &input->by_role[steps[i].role])
            if (!source->reader.error && !drop_if_owned(source))
                steps[i].convert(source);
    note_overlapping_flavors(input);
}

static void note_repeats(struct input *input)
{
    struct map seen = {0};
    VEC_EACH(struct source, source, &input->sources) {
        const char *name = json_text_at(source->result, "metadata.name");
        if (!name)
            continue;
        const char *kind = json_text_at(source->result, "kind");
        const char *key = arena_printf(input->arena, "%s/%s/%s", kind, str_or(source->namespace, ""), name);
        if (map_get(&seen, key))
            note(source, "an earlier %s has the same name, and applying this one replaces it", kind);
        map_put(&seen, key, source);
    }
    map_fini(&seen);
}

static const char *find_error(const struct input *input)
{
    struct buf refusals = {0};
    bool is_of_use = false;
    VEC_EACH(struct source, source, &input->sources) {
        if (source->reader.error)
            buf_printf(&refusals, "%s%s", refusals.len ? "\n" : "",
                       source_line(source, source->reader.error));
        is_of_use =
            is_of_use || source->became_job || source->role == ROLE_OURS || source->role > ROLE_JOBSET;
    }
    if (!refusals.len && !is_of_use) {
        buf_puts(&refusals, "nothing to convert");
        for (size_t i = 0; i < MIN(input->sources.len, MOST_NAMED); i++)
            buf_printf(&refusals, "\n%s",
                       source_line(input->sources.at[i], why_not_converted(input->sources.at[i])));
        if (input->sources.len > MOST_NAMED)
            buf_printf(&refusals, "\nand %zu more objects", input->sources.len - MOST_NAMED);
    }
    return refusals.len ? buf_move_to(&refusals, input->arena) : NULL;
}

static cJSON *collect(struct input *input, struct vec *notes)
{
    cJSON *results = json_array();
    struct map said = {0};
    VEC_EACH(struct source, source, &input->sources) {
        VEC_EACH(const char, text, &source->notes) {
            char *line = source_line(source, text);
            if (!map_get(&said, line))
                vec_push_in(input->arena, notes, line);
            map_put(&said, line, line);
        }
        json_push(results, source->result);
        source->result = NULL;
    }
    map_fini(&said);
    return results;
}

cJSON *convert_documents(const cJSON *documents, struct arena *arena, struct vec *notes, const char **error)
{
    struct input input;
    *error = input_init(&input, documents, arena);
    if (!*error) {
        convert_all(&input);
        note_repeats(&input);
        *error = find_error(&input);
    }
    cJSON *results = *error ? NULL : collect(&input, notes);
    input_fini(&input);
    return results;
}
