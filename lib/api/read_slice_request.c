/* What a pod template of a user's own workload asks for, which it says only through GKE's selectors. */
#include "api/read_source.h"
#include "core/types/keys.h"
#include "core/types/shape.h"
#include "util/str.h"

bool template_wants_chips(const cJSON *template)
{
    const cJSON *spec = json_get(template, "spec");
    return any_container_wants_chips(json_get(spec, "containers")) ||
           any_container_wants_chips(json_get(spec, "initContainers"));
}

static cJSON *reduce_containers(const cJSON *containers)
{
    cJSON *list = cJSON_GetArraySize(containers) ? json_array() : NULL;
    const cJSON *container;
    cJSON_ArrayForEach(container, containers)
        json_push(list, JSON_OBJECT({"name", json_copy(json_get(container, "name"))},
                                    {"resources", json_copy(json_get(container, "resources"))},
                                    {"restartPolicy", json_copy(json_get(container, "restartPolicy"))}));
    return list;
}

cJSON *reduce_template(const cJSON *template)
{
    static const char *const kept[] = {"nodeSelector", "tolerations", "priorityClassName",
                                       "overhead",     "resources",   "terminationGracePeriodSeconds"};
    const cJSON *whole = json_get(template, "spec"), *node_affinity = json_at(whole, "affinity.nodeAffinity");
    cJSON *spec = JSON_OBJECT(
        {"containers", reduce_containers(json_get(whole, "containers"))},
        {"initContainers", reduce_containers(json_get(whole, "initContainers"))},
        {"affinity", node_affinity ? JSON_OBJECT({"nodeAffinity", json_copy(node_affinity)}) : NULL});
    for (size_t i = 0; i < ARRAY_LEN(kept); i++)
        json_set(spec, kept[i], json_copy(json_get(whole, kept[i])));
    return JSON_OBJECT({"spec", spec});
}

static const char *selected(struct arena *arena, const cJSON *template, const char *key)
{
    const char *value = cJSON_GetStringValue(json_get(json_at(template, "spec.nodeSelector"), key));
    return str_or(value, NULL) ? str_tidy(arena, value, str_eq(key, LABEL_TOPOLOGY) ? 32 : 63) : NULL;
}

struct slice_request read_slice_request(struct arena *arena, const cJSON *template)
{
    struct slice_request request = {selected(arena, template, LABEL_ACCELERATOR),
                                    .topology = selected(arena, template, LABEL_TOPOLOGY)};
    const char *part = str_or(find_annotation(template, ANNOTATION_SUBSLICE), NULL);
    int64_t whole_chips = 0, part_chips = 0;
    if (request.topology)
        shape_topology(arena, request.topology, &whole_chips);
    part = part ? shape_topology(arena, part, &part_chips) : NULL;

    if (part && !request.topology) { /* as is usual for a slice that is formed from cubes */
        request.topology = part;
        whole_chips = part_chips;
    }
    if (part_chips > whole_chips) {
        request.problem =
            arena_printf(arena,
                         "its annotation " ANNOTATION_SUBSLICE " asks for %s, but its nodeSelector for %s; "
                         "make them the same",
                         part, request.topology);
        return request;
    }
    if (!request.accelerator || !request.topology) {
        request.problem = "its pods request " RESOURCE_TPU
                          ", so their nodeSelector must name both " LABEL_ACCELERATOR " and " LABEL_TOPOLOGY;
        return request;
    }
    request.is_subslice = part && part_chips < whole_chips;
    request.topology = request.is_subslice ? part : request.topology;

    struct template read = {0};
    struct shape shape = {0};
    cJSON *reduced = reduce_template(template);
    read_template(arena, reduced, "the pod template", &read);
    cJSON_Delete(reduced);
    request.problem = read.problem
                          ? read.problem
                          : shape_resolve(arena, request.accelerator, request.topology, read.chips, &shape);
    if (!request.problem && shape.host_chips < MIN(shape.chips, 4))
        request.problem =
            arena_printf(arena,
                         "its pods request %lld " RESOURCE_TPU ", which is part of a host of %s; request "
                         "all the chips of a host, or select a smaller topology",
                         (long long)shape.host_chips, shape_text(arena, &shape));
    request.hosts = request.problem ? 0 : shape_hosts(&shape);
    return request;
}
