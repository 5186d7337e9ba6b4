/* The slices that a JobSet's or Job's selectors, requests and counts add up to. */
#include <inttypes.h>
#include <string.h>

#include "api/decode.h"
#include "api/read.h"
#include "core/types/keys.h"
#include "core/types/match.h"
#include "result.h"
#include "util/str.h"
#include "workload.h"

#define SLICE_TOPOLOGY GKE_PREFIX "gke-tpu-slice-topology"
#define PARTITION_PREFIX GKE_PREFIX "gke-tpu-partition-"
#define SLICE_PREFIX GKE_PREFIX "gke-tpu-slice"
#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

/* The values that required node affinity allows, for one label or for all if `key` is NULL. */
static struct vec affinity_values(struct workload *workload, const char *key)
{
    struct vec values = {0};
    LIST_EACH(struct node_term, term, workload->workers->facts.node_terms)
        LIST_EACH(struct requirement, requirement, term->labels)
            if (requirement->op == OP_IN && (!key || str_eq(requirement->key, key)))
                LIST_EACH(const char *, value, requirement->values)
                    vec_push_in(workload->source->arena, &values, (void *)*value);
    return values;
}

/* The one value that the workers' template allows for a node label, or NULL. */
static const char *selected(struct workload *workload, const char *key)
{
    const char *found = label_value(workload->workers->facts.node_selector, key);
    if (found)
        return found;
    struct vec values = affinity_values(workload, key);
    VEC_EACH(const char, value, &values) {
        if (found && !str_eq(found, value))
            REFUSE(workload->source,
                   "its node affinity allows both %s and %s for %s, and a TpuSliceJob has one shape", found,
                   value, key);
        found = value;
    }
    return found;
}

/* Kueue adds a flavor's labels to the pods. The value that all flavors of the job's queue have, or NULL. */
static const char *given_by_queue(struct workload *workload, const char *key)
{
    const char *found = NULL;
    const cJSON *quotas = workload->queue ? json_at(workload->queue->result, "spec.quotas") : NULL, *quota;
    cJSON_ArrayForEach(quota, quotas) {
        const struct source *flavor =
            source_find(workload->source, ROLE_FLAVOR, json_text_at(quota, "flavor"));
        const char *value =
            flavor ? cJSON_GetStringValue(json_get(json_at(flavor->json, "spec.nodeLabels"), key)) : NULL;
        if (!value || (found && !str_eq(found, value)))
            return NULL;
        found = value;
    }
    if (found)
        note(workload->source, "it does not select %s, so %s is taken from the flavors of its queue", key,
             found);
    return found;
}

/* The generation that is a word of a pool's name or a machine type, or NULL. */
static const char *generation_in(struct arena *arena, const char *name)
{
    static const char *const spellings[][2] = {
        {"7x", "tpu7x"}, {"ct6e", "v6e"}, {"ct5lp", "v5e"}, {"ct5p", "v5p"}, {"ct4p", "v4"}};
    for (size_t length; *name; name += length + (name[length] != '\0')) {
        length = strcspn(name, "-_.");
        struct shape shape = {.generation =
                                  shape_generation(arena, arena_printf(arena, "%.*s", (int)length, name))};
        for (size_t i = 0; i < ARRAY_LEN(spellings); i++)
            if (str_eq(shape.generation, spellings[i][0]))
                return spellings[i][1];
        if (shape_label(&shape))
            return shape.generation;
    }
    return NULL;
}

static const char *guess_accelerator(struct workload *workload)
{
    struct source *source = workload->source;
    struct vec values = affinity_values(workload, NULL);
    LIST_EACH(struct label, label, workload->workers->facts.node_selector)
        vec_push_in(source->arena, &values, (void *)label->value);
    const char *guess = NULL, *clue = NULL;
    VEC_EACH(const char, value, &values) {
        const char *generation = generation_in(source->arena, value);
        if (generation && guess && !str_eq(generation, guess))
            return NULL;
        guess = generation ? generation : guess;
        clue = generation ? value : clue;
    }
    if (guess)
        note(source,
             "it does not select an accelerator; %s is a guess from the name %s, so check spec.accelerator",
             guess, clue);
    return guess;
}

static const char *find_accelerator(struct workload *workload)
{
    const char *name = selected(workload, LABEL_ACCELERATOR);
    name = name ? name : given_by_queue(workload, LABEL_ACCELERATOR);
    return name ? name : guess_accelerator(workload);
}

/* "2x4" for the label that identifies sub-slices of that shape, else NULL. */
static const char *shape_in_label(struct arena *arena, const char *key, int64_t *chips)
{
    if ((!str_starts(key, PARTITION_PREFIX) && !str_starts(key, SLICE_PREFIX "-")) || !str_ends(key, "-id"))
        return NULL;
    char *stem = arena_printf(arena, "%.*s", (int)(strlen(key) - strlen("-id")), key);
    return shape_topology(arena, strrchr(stem, '-') + 1, chips);
}

static const char *exclusive_key(const struct workload *workload)
{
    return str_or(find_annotation(json_get(workload->workers->replicated, "template"), ANNOTATION_EXCLUSIVE),
                  find_annotation(workload->source->json, ANNOTATION_EXCLUSIVE));
}

/* The shape of one slice, where it is given apart from that of the node pool. */
static const char *annotated_topology(struct workload *workload)
{
    struct arena *arena = workload->source->arena;
    const cJSON *template = json_get(workload->workers->job, "template");
    const char *found = find_annotation(template, SLICE_TOPOLOGY);
    /* A part that the pods are only kept within says nothing of their shape, unless they fill it. */
    const char *keys[] = {find_annotation(template, KUEUE_GROUP "podset-required-topology"),
                          exclusive_key(workload)};
    for (size_t i = 0; !found && i < ARRAY_LEN(keys); i++) {
        int64_t chips = 0;
        const char *part = shape_in_label(arena, keys[i], &chips);
        found = chips == workload->workers->pods * workload->workers->facts.chips ? part : NULL;
    }
    return found;
}

static void resolve_shape(struct workload *workload, const char *accelerator, const char *topology)
{
    struct source *source = workload->source;
    struct shape *shape = &workload->shape;
    const char *problem =
        shape_resolve(source->arena, accelerator, topology, workload->workers->facts.chips, shape);
    bool is_new = !problem && !shape_label(shape) && str_starts(accelerator, "tpu") &&
                  shape->chips % shape->host_chips == 0;
    if (is_new)
        note(source, "the accelerator %s is not known, so the job is accepted only while nodes show it",
             accelerator);
    else if (!problem)
        problem = shape_check(source->arena, shape);
    if (problem)
        REFUSE(source, "it would be a TpuSliceJob with a mistake in %s", problem);
    json_set(workload->spec, "accelerator", json_string(is_new ? accelerator : shape->generation));
    json_set(workload->spec, "topology", json_string(shape->topology));
    if (!workload->workers->facts.chips)
        note(source, "its pods request no " RESOURCE_TPU ", and will now get the chips of their hosts");
}

static void count_slices(struct workload *workload)
{
    struct source *source = workload->source;
    const struct shape *shape = &workload->shape;
    int64_t replicas = workload->workers->replicas, each = workload->workers->pods;
    int64_t hosts = MAX(shape_hosts(shape), 1), pods = replicas * each;
    workload->slices = pods / hosts;
    if (pods % hosts)
        REFUSE(source,
               "it runs %" PRId64 " TPU pods, but a %s %s slice has %" PRId64
               " hosts; set parallelism and completions to %" PRId64 ", and replicas to the number of slices",
               pods, shape->generation, shape->topology, hosts, hosts);
    else if (hosts == 1 && pods > 1)
        REFUSE(source,
               "it runs %" PRId64 " pods that are each a whole %s %s slice, and a TpuSliceJob of several "
               "slices needs a multi-host shape; make one job for each, or use a larger topology",
               pods, shape->generation, shape->topology);
    else if (workload->slices > MOST_SLICES)
        REFUSE(source, "it has %" PRId64 " slices, and the limit is %d", workload->slices, MOST_SLICES);
    else if (each != hosts)
        note(source,
             "ambiguous: %s, with replicas %" PRId64 " and parallelism %" PRId64
             "; that is read as slices: %" PRId64 " of %" PRId64
             " hosts, which changes the pods' host names and indexes",
             each < hosts ? "replicas are used as hosts" : "one Job spans several slices", replicas, each,
             workload->slices, hosts);
    if (workload->slices > 1)
        json_set(workload->spec, "slices", json_int(workload->slices));
}

static bool drops_label(struct source *source, const char *key)
{
    if (!str_eq(key, LABEL_GKE_SLICE))
        return false;
    note(source, "selecting nodes by %s is dropped: Slicegate forms and names its own Slices", key);
    return true;
}

static void remove_dynamic_affinity(struct source *source, cJSON *spec)
{
    cJSON *affinity = json_at(spec, "affinity.nodeAffinity"), *term;
    bool allows_all = false;
    cJSON_ArrayForEach(term, json_at(affinity, REQUIRED ".nodeSelectorTerms")) {
        cJSON *expressions = json_get(term, "matchExpressions");
        for (cJSON *item = expressions ? expressions->child : NULL, *next; item; item = next) {
            next = item->next;
            if (drops_label(source, json_text_at(item, "key"))) {
                cJSON_Delete(cJSON_DetachItemViaPointer(expressions, item));
                allows_all = allows_all || (!expressions->child && !json_get(term, "matchFields"));
            }
        }
    }
    if (allows_all) /* but to Kubernetes an empty term allows nothing */
        remove_member(affinity, REQUIRED);
    remove_if_empty(json_get(spec, "affinity"), "nodeAffinity");
    remove_if_empty(spec, "affinity");
}

/* The workers gave a shape of their own. `parent` is the one that they select, or NULL. */
static void convert_part(struct workload *workload, const char *parent)
{
    struct source *source = workload->source;
    const struct shape *shape = &workload->shape;
    int64_t parent_chips = 0;
    shape_topology(source->arena, parent, &parent_chips);
    bool is_part = parent ? shape->chips < parent_chips : !str_eq(shape->generation, CUBE_GENERATION);
    if (shape->chips == parent_chips)
        return;
    if (!is_part) {
        note(source, "it runs on a node pool of the shape %s %s, or on a slice that is formed from cubes",
             shape->generation, shape->topology);
    } else if (workload->slices > 1) {
        note(
            source,
            "sub-slices are not supported in a job of several slices: each needs a node pool of the shape %s",
            shape->topology);
    } else {
        json_set(workload->spec, "allowSubslice", json_bool(true));
        note(source,
             "its sub-slice becomes allowSubslice: it takes a whole %s slice, or a labelled part of any "
             "larger one",
             shape->topology);
    }
}

static void finish_placement(struct workload *workload)
{
    cJSON *template = workload->workers->template, *spec = json_get(template, "spec");
    cJSON *selector = json_get(spec, "nodeSelector");
    LIST_EACH(struct label, label, workload->workers->facts.node_selector)
        if (drops_label(workload->source, label->key))
            remove_member(selector, label->key);
    remove_dynamic_affinity(workload->source, spec);
    remove_member(selector, LABEL_ACCELERATOR);
    remove_member(selector, LABEL_TOPOLOGY);
    remove_member(json_at(template, "metadata.annotations"), SLICE_TOPOLOGY);
    if (json_get(selector, LABEL_QUEUED) || json_get(selector, LABEL_FLEX) ||
        json_get(selector, GKE_PREFIX "compute-class"))
        note(workload->source,
             "it selects nodes that are made on demand, and a waiting job has no pods to ask for "
             "them: its queue needs a TpuFlavor with provisioning");
    remove_if_empty(spec, "nodeSelector");
    remove_if_empty(json_get(template, "metadata"), "annotations");
    remove_if_empty(template, "metadata");

    const char *key = str_or(exclusive_key(workload), LABEL_POOL);
    if (!str_eq(key, LABEL_POOL) && !str_eq(key, LABEL_HOSTNAME) && !str_eq(key, LABEL_GKE_SLICE))
        note(workload->source, "exclusive-topology %s is dropped: each replica gets one slice to itself",
             key);
}

void convert_hardware(struct workload *workload)
{
    const char *accelerator = find_accelerator(workload);
    const char *own = annotated_topology(workload), *pool = selected(workload, LABEL_TOPOLOGY);
    if (!own && !pool)
        pool = given_by_queue(workload, LABEL_TOPOLOGY);
    if (!accelerator || (!own && !pool)) {
        REFUSE(workload->source, "it does not say which TPUs it needs; add %s to its nodeSelector",
               accelerator ? LABEL_TOPOLOGY : LABEL_ACCELERATOR);
        return;
    }
    resolve_shape(workload, accelerator, own ? own : pool);
    if (workload->source->reader.error)
        return;
    count_slices(workload);
    if (own)
        convert_part(workload, pool);
    finish_placement(workload);
}
