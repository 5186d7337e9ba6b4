#include "api/worker.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/read.h"
#include "api/template_text.h"
#include "core/types/keys.h"
#include "core/types/match.h"
#include "util/str.h"

static void add_if_absent(cJSON *map, const char *key, const char *value)
{
    if (!json_get(map, key))
        json_set(map, key, json_string(value));
}

void worker_add_lineage(const struct rendering *rendering, cJSON *labels)
{
    const struct launch *launch = rendering->launch;
    json_set(labels, LABEL_JOB, json_string(launch->job->object.name));
    json_set(labels, LABEL_JOB_UID, json_string(launch->job->object.uid));
    json_set(labels, LABEL_ATTEMPT, json_string(arena_printf(rendering->arena, "%" PRId64, launch->attempt)));
}

/* Takes over `toleration`. */
static void add_toleration(cJSON *pod_spec, cJSON *toleration)
{
    cJSON *tolerations = json_edit_list(pod_spec, "tolerations"), *present;
    cJSON_ArrayForEach(present, tolerations) {
        if (cJSON_Compare(present, toleration, true)) {
            cJSON_Delete(toleration);
            return;
        }
    }
    json_push(tolerations, toleration);
}

void worker_tolerate(cJSON *pod_spec, const char *taint_key)
{
    add_toleration(pod_spec, JSON_OBJECT({"key", json_string(taint_key)}, {"operator", json_string("Exists")},
                                         {"effect", json_string("NoSchedule")}));
}

static cJSON *parse(const char *text)
{
    return text ? json_parse(text, strlen(text)) : NULL;
}

void worker_select_hardware(const struct launch *launch, cJSON *spec)
{
    cJSON *selector = json_edit_map(spec, "nodeSelector");
    add_if_absent(selector, LABEL_ACCELERATOR, launch->accelerator_label);
    add_if_absent(selector, LABEL_TOPOLOGY, str_or(launch->parent_topology, launch->topology));

    for (const char *const *key = capacity_taints(launch->capacity); *key; key++)
        worker_tolerate(spec, *key);

    /* GKE adds this toleration to pods, but the autoscaler also reads PodTemplates. */
    const char *class =
        candidate_compute_class(&(struct candidate_pod){&launch->job->template, .flavor = launch->flavor});
    if (class)
        add_toleration(spec,
                       JSON_OBJECT({"key", json_string(LABEL_COMPUTE_CLASS)}, {"value", json_string(class)},
                                   {"effect", json_string("NoSchedule")}));
    if (launch->flavor && label_value(launch->flavor->node_labels, LABEL_COMPUTE_CLASS))
        add_if_absent(selector, LABEL_COMPUTE_CLASS, class);

    cJSON *flavor_tolerations = parse(launch->flavor ? launch->flavor->tolerations_text : NULL), *toleration;
    cJSON_ArrayForEach(toleration, flavor_tolerations)
        add_toleration(spec, json_copy(toleration));
    cJSON_Delete(flavor_tolerations);
}

void worker_consume(cJSON *metadata, const char *request, const struct tpu_flavor *flavor)
{
    cJSON *annotations = json_edit_map(metadata, "annotations");
    add_if_absent(annotations, "autoscaling.x-k8s.io/consume-provisioning-request", request);
    add_if_absent(annotations, "autoscaling.x-k8s.io/provisioning-class-name",
                  flavor->provisioning.class_name);
}

void worker_add_placement(const struct launch *launch, cJSON *metadata, cJSON *spec)
{
    worker_select_hardware(launch, spec);
    json_set(json_edit_map(spec, "nodeSelector"), LABEL_CLAIM, json_string(launch->claim));
    if (launch->parent_topology || launch->is_on_cubes)
        add_if_absent(json_edit_map(metadata, "annotations"), ANNOTATION_SUBSLICE, launch->topology);
    if (launch->consumes && launch->flavor && launch->flavor->provisioning.class_name)
        worker_consume(metadata, launch->consumes, launch->flavor);
}

static void add_chips(const struct rendering *rendering, cJSON *containers)
{
    cJSON *first = cJSON_GetArrayItem(containers, 0);
    if (!cJSON_IsObject(first) || any_container_wants_chips(containers))
        return;
    const char *chips = arena_printf(rendering->arena, "%" PRId64, rendering->launch->chips);
    cJSON *resources = json_edit_map(first, "resources");
    json_set(json_edit_map(resources, "limits"), RESOURCE_TPU, json_string(chips));
    json_set(json_edit_map(resources, "requests"), RESOURCE_TPU, json_string(chips));
}

/* A pod may say `cpu: 0.5`, but JobSet's schema takes only whole numbers and strings. */
static void quote_fractions(cJSON *owner)
{
    cJSON *resources = json_get(owner, "resources"), *amounts;
    cJSON_ArrayForEach(amounts, resources) {
        for (cJSON *amount = cJSON_IsObject(amounts) ? amounts->child : NULL, *next; amount; amount = next) {
            next = amount->next;
            if (!cJSON_IsNumber(amount) || amount->valuedouble == floor(amount->valuedouble))
                continue;
            char *key = xstrdup(amount->string), *text = json_print(amount);
            cJSON_Delete(cJSON_DetachItemViaPointer(amounts, amount));
            cJSON_AddStringToObject(amounts, key, text);
            free(key);
            free(text);
        }
    }
}

static void finish_containers(const struct rendering *rendering, cJSON *containers, bool is_companion)
{
    cJSON *container;
    cJSON_ArrayForEach(container, containers) {
        if (cJSON_IsObject(container)) {
            worker_add_variables(rendering, container, is_companion);
            quote_fractions(container);
            if (!json_get(container, "terminationMessagePolicy"))
                json_set(container, "terminationMessagePolicy", json_string("FallbackToLogsOnError"));
        }
    }
}

cJSON *map_of_labels(label_list labels)
{
    cJSON *map = json_object();
    LIST_EACH(struct label, label, labels)
        json_set(map, label->key, json_string(label->value));
    return map;
}

cJSON *worker_template(const struct rendering *rendering, const struct companion *companion)
{
    cJSON *template = template_parse(companion ? &companion->template : &rendering->launch->job->template);
    cJSON *metadata = json_edit_map(template, "metadata"), *spec = json_edit_map(template, "spec");
    /* Tools that print Go structs write it as null, and JobSet's schema does not know it. */
    cJSON_DeleteItemFromObjectCaseSensitive(metadata, "creationTimestamp");
    worker_add_lineage(rendering, json_edit_map(metadata, "labels"));

    json_set(spec, "restartPolicy", json_string("Never"));
    if (!companion) {
        worker_add_placement(rendering->launch, metadata, spec);
        add_chips(rendering, json_get(spec, "containers"));
    } else if (companion->leader) {
        json_set(json_edit_map(metadata, "labels"), LABEL_LEADER, json_string("true"));
    }
    finish_containers(rendering, json_get(spec, "initContainers"), companion);
    finish_containers(rendering, json_get(spec, "containers"), companion);
    quote_fractions(spec);
    return template;
}
