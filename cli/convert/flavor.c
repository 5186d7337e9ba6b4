/* ResourceFlavors, and the admission checks that provision their nodes. */
#include <string.h>

#include "api/read.h"
#include "core/types/keys.h"
#include "kueue.h"
#include "result.h"
#include "util/str.h"

#define PROVISIONING_CONTROLLER KUEUE_GROUP "provisioning-request"
#define SLICE_CONTROLLER "accelerator.gke.io/slice"
#define QUEUED_CLASS "queued-provisioning.gke.io"

enum { MOST_LABELS = 64, MOST_FLAVORS = 1000 };

static const char *node_label(const struct source *flavor, const char *key)
{
    return cJSON_GetStringValue(json_get(json_at(flavor->json, "spec.nodeLabels"), key));
}

bool flavor_names_tpus(const struct source *flavor)
{
    return node_label(flavor, LABEL_ACCELERATOR) || node_label(flavor, LABEL_TOPOLOGY);
}

static bool provisions(const struct source *check)
{
    return str_eq(json_text_at(check->json, "spec.controllerName"), PROVISIONING_CONTROLLER);
}

static bool manages_tpus(const struct source *config)
{
    const cJSON *resources = json_at(config->json, "spec.managedResources");
    return !resources || !resources->child || lists(resources, RESOURCE_TPU);
}

/* NULL, with a note, unless the check provisions TPUs. */
static struct source *config_of_check(struct source *queue, const char *name)
{
    const struct source *check = source_find(queue, ROLE_CHECK, name);
    const char *config_name = check ? json_text_at(check->json, "spec.parameters.name") : NULL;
    struct source *config = source_find(queue, ROLE_PROVISIONING_CONFIG, config_name);
    const char *why = NULL;
    if (!check)
        why = "it is not in the input";
    else if (!provisions(check))
        why = "jobs are admitted without it";
    else if (!config)
        why = "its ProvisioningRequestConfig is not in the input";
    else if (!manages_tpus(config))
        why = "it does not provision TPUs";
    if (why)
        note(queue, "the admission check %s is dropped: %s", str_or(name, "without a name"), why);
    return why ? NULL : config;
}

/* No list of flavors means all. */
static void attach_check(struct source *queue, const cJSON *quotas, const char *name, const cJSON *flavors)
{
    struct source *config = config_of_check(queue, name);
    const cJSON *quota;
    cJSON_ArrayForEach(quota, quotas) {
        const char *flavor_name = json_text_at(quota, "flavor");
        if (!config || (flavors && flavors->child && !lists(flavors, flavor_name)))
            continue;
        struct source *flavor = source_find(queue, ROLE_FLAVOR, flavor_name);
        if (!flavor) {
            note(queue, "the admission check %s is dropped for %s: that flavor is not in the input", name,
                 flavor_name);
        } else if (flavor->provisioned_by && flavor->provisioned_by != config) {
            note(queue,
                 "the admission check %s is dropped for %s: a flavor is provisioned in one way, here as %s "
                 "says",
                 name, flavor_name, flavor->provisioned_by->name);
        } else {
            flavor->provisioned_by = config;
            config->is_used = true;
        }
    }
}

void attach_checks(struct source *queue, const cJSON *quotas)
{
    struct json_reader *reader = &queue->reader;
    const cJSON *names = json_read_array(reader, queue->json, "spec.admissionChecks"), *item;
    cJSON_ArrayForEach(item, names)
        attach_check(queue, quotas, cJSON_GetStringValue(item), NULL);
    const cJSON *rules = json_read_array(reader, queue->json, "spec.admissionChecksStrategy.admissionChecks");
    cJSON_ArrayForEach(item, rules)
        attach_check(queue, quotas, json_text_at(item, "name"), json_read_array(reader, item, "onFlavors"));
}

void convert_check(struct source *check)
{
    const char *controller = json_text_at(check->json, "spec.controllerName");
    if (provisions(check))
        note(check, "is dropped: the flavors that it applies to have provisioning instead");
    else if (str_eq(controller, SLICE_CONTROLLER))
        note(check,
             "is dropped: Slicegate forms slices from cubes by itself, so remove the controller behind it");
    else
        note(check, "is dropped: Slicegate does not wait for %s", str_or(controller, "other controllers"));
}

void convert_provisioning_config(struct source *config)
{
    if (!config->is_used) {
        note(config, "is dropped: no quota of chips in the input uses it through an admission check");
        return;
    }
    if (!read_name(&config->reader, config->json, "spec.provisioningClassName"))
        REFUSE(config, "spec.provisioningClassName is missing");
    read_labels(&config->reader, config->json, "spec.parameters", NULL);
    note_other_fields(config, json_get(config->json, "spec"), "spec",
                      "provisioningClassName parameters managedResources");
}

/* Kueue has no capacity types, but a flavor's labels, taints or provisioning give them away. */
static const char *capacity_of(const struct source *flavor)
{
    static const struct {
        const char *label, *value, *capacity;
    } signs[] = {
        {LABEL_SPOT, "true", "Spot"},
        {LABEL_PREEMPTIBLE, "true", "Spot"},
        {LABEL_PROVISIONING, "spot", "Spot"},
        {LABEL_PROVISIONING, "preemptible", "Spot"},
        {LABEL_FLEX, "true", "Flex"},
        {LABEL_QUEUED, "true", "Flex"},
        {LABEL_PROVISIONING, "flex-start", "Flex"},
    };
    for (size_t i = 0; i < ARRAY_LEN(signs); i++)
        if (str_eq(node_label(flavor, signs[i].label), signs[i].value))
            return signs[i].capacity;
    const struct source *config = flavor->provisioned_by;
    if (config && str_eq(json_text_at(config->json, "spec.provisioningClassName"), QUEUED_CLASS))
        return "Flex";
    for (size_t i = 0; i < ARRAY_LEN(signs); i++)
        if (find_mention(flavor->arena, json_at(flavor->json, "spec.nodeTaints"), "", signs[i].label) &&
            str_eq(signs[i].value, "true"))
            return signs[i].capacity;
    return NULL;
}

/* Kueue lets pods wait on an empty pool, which is what makes it grow. Slicegate makes none before it admits.
 */
static cJSON *convert_provisioning(struct source *flavor, const char *capacity)
{
    const struct source *config = flavor->provisioned_by;
    const char *topology = node_label(flavor, LABEL_TOPOLOGY);
    if (config) {
        note(flavor, "it is provisioned as %s says for every queue that lists it", config->name);
    } else if (str_eq(capacity, "Flex") && !node_label(flavor, LABEL_QUEUED)) {
        note(flavor, "it gets the provisioning method PlaceholderPods, without which an empty flex-start "
                     "pool would never grow");
    } else {
        if (capacity)
            note(flavor, "its pools grow from zero only if it is given spec.provisioning with the method %s",
                 str_eq(capacity, "Flex") ? "ProvisioningRequest" : "PlaceholderPods");
        return NULL;
    }
    if (!topology || !node_label(flavor, LABEL_ACCELERATOR))
        note(flavor, "nodes are requested for jobs of any shape, unless its nodeLabels name an accelerator "
                     "and provisioning.topologies lists its pools' shapes");
    const cJSON *spec = config ? json_get(config->json, "spec") : NULL;
    return JSON_OBJECT({"method", json_string(config ? "ProvisioningRequest" : "PlaceholderPods")},
                       {"className", json_copy(json_get(spec, "provisioningClassName"))},
                       {"parameters", json_copy(json_get(spec, "parameters"))},
                       {"topologies", topology ? JSON_ARRAY(json_string(topology)) : NULL});
}

void convert_flavor(struct source *flavor)
{
    if (!map_get(&flavor->input->tpu_flavors, flavor->name)) {
        note(flavor, "is dropped: it has no TPU label, and no queue in the input has chips in it");
        return;
    }
    if (read_labels(&flavor->reader, flavor->json, "spec.nodeLabels", NULL).len > MOST_LABELS)
        REFUSE(flavor, "spec.nodeLabels has more than %d labels", MOST_LABELS);
    read_tolerations(&flavor->reader, flavor->json, "spec.tolerations");
    const cJSON *theirs = json_get(flavor->json, "spec");
    const char *capacity = capacity_of(flavor);
    if (!capacity && !node_label(flavor, GKE_PREFIX "reservation-name"))
        note(flavor,
             "covers only reserved and on-demand slices; set spec.capacity if its pools are Spot or Flex");
    cJSON *spec = JSON_OBJECT({"capacity", json_string(capacity)},
                              {"nodeLabels", json_copy(json_get(theirs, "nodeLabels"))},
                              {"tolerations", json_copy(json_get(theirs, "tolerations"))},
                              {"provisioning", convert_provisioning(flavor, capacity)});
    if (cJSON_GetArraySize(json_get(theirs, "nodeTaints")))
        note(flavor, "spec.nodeTaints is dropped: jobs must tolerate the taints that the nodes really have");
    if (json_get(theirs, "topologyName"))
        note(flavor, "spec.topologyName is dropped: jobs are always placed by slice");
    note_other_fields(flavor, theirs, "spec", "nodeLabels tolerations nodeTaints topologyName");
    become(flavor, KIND_FLAVOR, spec);
}

/* Whether slices that match both go to `other`, and some must match both. */
static bool is_shadowed(const struct source *flavor, const struct source *other)
{
    const cJSON *ours = json_at(flavor->result, "spec.nodeLabels"), *label;
    const cJSON *theirs = json_at(other->result, "spec.nodeLabels");
    if (!str_eq(json_text_at(flavor->result, "spec.capacity"), json_text_at(other->result, "spec.capacity")))
        return false;
    cJSON_ArrayForEach(label, ours)
        if (!cJSON_Compare(label, json_get(theirs, label->string), true))
            return false;
    return cJSON_GetArraySize(theirs) > cJSON_GetArraySize(ours) || strcmp(other->name, flavor->name) < 0;
}

void note_overlapping_flavors(struct input *input)
{
    struct vec flavors = {0};
    VEC_EACH(struct source, flavor, &input->by_role[ROLE_FLAVOR])
        if (flavor->result && !flavor->reader.error)
            vec_push_in(input->arena, &flavors, flavor);
    struct source *extra = vec_get(&flavors, MOST_FLAVORS);
    if (extra) {
        REFUSE(extra, "the input has more than %d flavors of TPUs; convert it in parts", MOST_FLAVORS);
        return;
    }
    VEC_EACH(struct source, flavor, &flavors) {
        VEC_EACH(struct source, other, &flavors) {
            if (is_shadowed(flavor, other)) {
                note(flavor, "a slice has one flavor, so those that also match %s are no longer of this one",
                     other->name);
                break;
            }
        }
    }
}
