#include "api/capacity.h"

#include <inttypes.h>

#include "api/kinds.h"
#include "api/template_text.h"
#include "api/worker.h"
#include "core/types/keys.h"
#include "util/str.h"
#include "util/timefmt.h"

#define LABEL_WARDEN GKE_PREFIX "apply-warden-policies"
#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define DURATION_PARAMETER "maxRunDurationSeconds"
enum { NOBODY = 65534 };

static cJSON *labels_of(struct arena *arena, const struct capacity_request *capacity)
{
    return JSON_OBJECT({LABEL_JOB_UID, json_string(capacity->launch->job->object.uid)},
                       {LABEL_REQUEST, json_string(arena_printf(arena, "%" PRId64, capacity->serial))});
}

static cJSON *requirement(const char *key, const char *operator, text_list values)
{
    cJSON *list = values.len ? json_array() : NULL;
    LIST_EACH(const char *, value, values)
        json_push(list, json_string(*value));
    return JSON_OBJECT({"key", json_string(key)}, {"operator", json_string(operator)}, {"values", list});
}

/* Terms are alternatives, so each of them gets it. Takes over `wanted`. */
static void require_of_node(cJSON *spec, cJSON *wanted)
{
    cJSON *terms = json_edit_list(
              json_edit_map(json_edit_map(json_edit_map(spec, "affinity"), "nodeAffinity"), REQUIRED),
              "nodeSelectorTerms"),
          *term;
    if (!terms->child)
        json_push(terms, json_object());
    cJSON_ArrayForEach(term, terms)
        json_push(json_edit_list(term, "matchExpressions"), json_copy(wanted));
    cJSON_Delete(wanted);
}

static cJSON *resources_of(struct arena *arena, const struct launch *launch)
{
    const struct template *template = &launch->job->template;
    cJSON *amounts = JSON_OBJECT(
        {RESOURCE_TPU, json_string(arena_printf(arena, "%" PRId64, launch->chips))},
        {"cpu",
         template->cpu_milli ? json_string(arena_printf(arena, "%" PRId64 "m", template->cpu_milli)) : NULL},
        {"memory", template->memory_milli
                       ? json_string(arena_printf(arena, "%" PRId64, template->memory_milli / 1000))
                       : NULL});
    return JSON_OBJECT({"requests", json_copy(amounts)}, {"limits", amounts});
}

/* It does nothing, so it can meet the strictest Pod Security level. */
static cJSON *idle_container(struct arena *arena, const struct api_settings *settings,
                             const struct launch *launch)
{
    cJSON *security = JSON_OBJECT({"runAsNonRoot", json_bool(true)}, {"runAsUser", json_int(NOBODY)},
                                  {"allowPrivilegeEscalation", json_bool(false)},
                                  {"capabilities", JSON_OBJECT({"drop", JSON_ARRAY(json_string("ALL"))})},
                                  {"seccompProfile", JSON_OBJECT({"type", json_string("RuntimeDefault")})});
    return JSON_OBJECT({"name", json_string("placeholder")},
                       {"image", json_string(settings->placeholder_image)},
                       {"resources", resources_of(arena, launch)}, {"securityContext", security});
}

/* Asks of a host what the workers will, and runs none of their code. */
static cJSON *pod_spec(struct arena *arena, const struct api_settings *settings,
                       const struct capacity_request *capacity)
{
    const struct launch *launch = capacity->launch;
    cJSON *template = template_parse(&launch->job->template);
    cJSON *node_affinity = json_copy(json_at(template, "spec.affinity.nodeAffinity"));
    cJSON *spec =
        JSON_OBJECT({"containers", JSON_ARRAY(idle_container(arena, settings, launch))},
                    {"restartPolicy", json_string("Never")}, {"terminationGracePeriodSeconds", json_int(0)},
                    {"automountServiceAccountToken", json_bool(false)},
                    {"nodeSelector", json_copy(json_at(template, "spec.nodeSelector"))},
                    {"tolerations", json_copy(json_at(template, "spec.tolerations"))},
                    {"affinity", node_affinity ? JSON_OBJECT({"nodeAffinity", node_affinity}) : NULL});
    cJSON_Delete(template);

    worker_select_hardware(launch, spec);
    /* The autoscaler may remember a pool by a node that carried this taint. */
    worker_tolerate(spec, TAINT_PIN);
    cJSON *selector = json_edit_map(spec, "nodeSelector");
    LIST_EACH(struct label, label, launch->flavor->node_labels)
        json_set(selector, label->key, json_string(label->value));
    json_set(selector, LABEL_ZONE, json_string(capacity->zone));
    return spec;
}

/* A request's class says which capacity it is for. Plain autoscaling goes by the pods' selectors. */
static void select_capacity(cJSON *spec, enum capacity capacity)
{
    if (capacity != CAPACITY_STANDARD) {
        json_set(json_edit_map(spec, "nodeSelector"), capacity == CAPACITY_SPOT ? LABEL_SPOT : LABEL_FLEX,
                 json_string("true"));
        return;
    }
    require_of_node(spec, requirement(LABEL_SPOT, "DoesNotExist", (text_list){0}));
    require_of_node(spec, requirement(LABEL_FLEX, "DoesNotExist", (text_list){0}));
}

/* A slice with the placeholders of two jobs would be of use to neither. */
static void shun_other_jobs(cJSON *spec, const struct object *job, const char *slice_label)
{
    cJSON *others = JSON_ARRAY(requirement(LABEL_REQUEST, "Exists", (text_list){0}),
                               requirement(LABEL_JOB_UID, "NotIn", (text_list){&job->uid, 1}));
    cJSON *term = JSON_OBJECT({"topologyKey", json_string(slice_label)}, {"namespaceSelector", json_object()},
                              {"labelSelector", JSON_OBJECT({"matchExpressions", others})});
    json_set(json_edit_map(spec, "affinity"), "podAntiAffinity", JSON_OBJECT({REQUIRED, JSON_ARRAY(term)}));
}

static cJSON *placeholder(struct arena *arena, const struct api_settings *settings,
                          const struct capacity_request *capacity, cJSON *metadata)
{
    const struct launch *launch = capacity->launch;
    const char *slice_label = launch->hosts > 1 ? LABEL_POOL : LABEL_HOSTNAME;
    cJSON *spec = pod_spec(arena, settings, capacity);
    if (capacity->request)
        worker_consume(metadata, capacity->request, launch->flavor);
    else
        select_capacity(spec, launch->capacity);
    if (capacity->avoided.len)
        require_of_node(spec, requirement(slice_label, "NotIn", capacity->avoided));
    json_set(json_edit_map(metadata, "labels"), LABEL_AVOIDS, json_string(capacity->avoids));
    shun_other_jobs(spec, &launch->job->object, slice_label);
    json_set(json_edit_map(metadata, "annotations"), "cluster-autoscaler.kubernetes.io/safe-to-evict",
             json_string("false"));
    return api_object(KIND_POD, metadata, spec);
}

static cJSON *request_spec(struct arena *arena, const struct capacity_request *capacity)
{
    const struct tpu_flavor *flavor = capacity->launch->flavor;
    cJSON *parameters = map_of_labels(flavor->provisioning.parameters);
    if (capacity->duration_ms)
        json_set(parameters, DURATION_PARAMETER,
                 json_string(
                     arena_printf(arena, "%" PRId64, (capacity->duration_ms + SECOND_MS - 1) / SECOND_MS)));
    cJSON *pod_set = JSON_OBJECT({"podTemplateRef", JSON_OBJECT({"name", json_string(capacity->request)})},
                                 {"count", json_int(capacity->launch->hosts)});
    return JSON_OBJECT({"provisioningClassName", json_string(flavor->provisioning.class_name)},
                       {"podSets", JSON_ARRAY(pod_set)}, {"parameters", parameters});
}

cJSON *capacity_render(struct arena *arena, const struct api_settings *settings, const struct write *write)
{
    const struct capacity_request *capacity = write->capacity_request;
    cJSON *metadata = JSON_OBJECT({"name", json_string(write->name)}, {"labels", labels_of(arena, capacity)},
                                  {"ownerReferences", api_owned_by(&capacity->launch->job->object)});
    if (write->kind == KIND_POD)
        return placeholder(arena, settings, capacity, metadata);
    if (write->kind == KIND_REQUEST)
        return api_object(KIND_REQUEST, metadata, request_spec(arena, capacity));
    json_set(json_edit_map(metadata, "labels"), LABEL_WARDEN, json_string("true"));
    cJSON *object = api_object(KIND_POD_TEMPLATE, metadata, NULL);
    json_set(object, "template", JSON_OBJECT({"spec", pod_spec(arena, settings, capacity)}));
    return object;
}
