/* What a pod template asks of a host, and what in it we cannot accept. The schema does not look inside a
 * template, so any value here may have any type. */
#include <string.h>

#include "api/decode.h"
#include "api/read.h"
#include "api/template_text.h"
#include "core/types/keys.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { DEFAULT_GRACE_MS = 30 * SECOND_MS, MOST_CHIPS = 1000000 };
#define NODE_TERMS                                                                                           \
    "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"

static int64_t add_capped(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* A limit stands in for a missing request. */
static int64_t container_request(struct json_reader *reader, const cJSON *container, const char *list,
                                 size_t index, const char *resource)
{
    const char *before = reader->error;
    int64_t request = read_quantity(reader, container, "resources.requests", resource);
    int64_t limit = read_quantity(reader, container, "resources.limits", resource);
    read_locate(reader, before, "%s[%zu]", list, index);
    return request != UNSET ? request : MAX(limit, 0);
}

static int64_t containers_request(struct json_reader *reader, const cJSON *json, const char *resource)
{
    const cJSON *containers = json_read_array(reader, json, "spec.containers"), *container;
    int64_t sum = 0;
    size_t index = 0;
    cJSON_ArrayForEach(container, containers)
        sum = add_capped(sum, container_request(reader, container, "spec.containers", index++, resource));
    return sum;
}

/* As the scheduler counts: an init container runs beside the sidecars before it, and the others beside all.
 */
static int64_t pod_request(struct json_reader *reader, const cJSON *json, const char *resource)
{
    const cJSON *containers = json_read_array(reader, json, "spec.initContainers"), *container;
    int64_t sidecars = 0, peak = 0;
    size_t index = 0;
    cJSON_ArrayForEach(container, containers) {
        int64_t together = add_capped(
            sidecars, container_request(reader, container, "spec.initContainers", index++, resource));
        peak = MAX(peak, together);
        if (container_is_sidecar(container))
            sidecars = together;
    }
    int64_t running = add_capped(sidecars, containers_request(reader, json, resource));
    int64_t total = MAX(peak, running);

    int64_t request = read_quantity(reader, json, "spec.resources.requests", resource);
    int64_t limit = read_quantity(reader, json, "spec.resources.limits", resource);
    int64_t overhead = read_quantity(reader, json, "spec.overhead", resource);
    if (request != UNSET)
        total = request;
    else if (!total && limit != UNSET)
        total = limit;
    return add_capped(total, MAX(overhead, 0));
}

static int64_t read_chips(struct json_reader *reader, const cJSON *json)
{
    int64_t milli = containers_request(reader, json, RESOURCE_TPU);
    if (milli % 1000 || milli / 1000 > MOST_CHIPS)
        json_complain(reader,
                      "spec.containers: " RESOURCE_TPU " must be the whole number of chips on one host");
    else if (!milli && container_mentions_chips(cJSON_GetArrayItem(json_at(json, "spec.containers"), 0)))
        json_complain(reader, "spec.containers[0].resources: " RESOURCE_TPU
                              " is 0; request a host's chips or leave it out");
    return MIN(milli / 1000, MOST_CHIPS);
}

static void refuse_our_key(struct json_reader *reader, const char *path, const char *key)
{
    if (str_starts(key, OUR_PREFIX) || str_eq(key, LABEL_PIN))
        json_complain(reader, "%s: %s is Slicegate's to set; leave it out", path, key);
}

static void refuse_our_keys(struct json_reader *reader, const char *path, label_list labels)
{
    LIST_EACH(struct label, label, labels)
        refuse_our_key(reader, path, label->key);
}

static void read_node_terms(struct json_reader *reader, const cJSON *json, struct template *template)
{
    const cJSON *terms = json_read_array(reader, json, NODE_TERMS), *item;
    LIST_RESERVE(reader, template->node_terms, terms);
    cJSON_ArrayForEach(item, terms) {
        const char *before = reader->error;
        struct node_term *term = LIST_ADD(struct node_term, template->node_terms);
        term->labels = read_requirements(reader, item, "matchExpressions");
        term->fields = read_requirements(reader, item, "matchFields");
        LIST_EACH(struct requirement, requirement, term->labels)
            refuse_our_key(reader, "matchExpressions", requirement->key);
        read_locate(reader, before, NODE_TERMS "[%zu]", template->node_terms.len - 1);
    }
}

/* The renderer adds to these, and must not hide a mistake by replacing it. */
static void check_containers(struct json_reader *reader, const cJSON *json, const char *path)
{
    const cJSON *containers = json_read_array(reader, json, path), *container;
    size_t index = 0;
    cJSON_ArrayForEach(container, containers) {
        if (!cJSON_IsObject(container))
            json_complain(reader, "%s[%zu] must be a map", path, index);
        const char *before = reader->error;
        json_read_array(reader, container, "env");
        json_read_object(reader, container, "resources");
        read_locate(reader, before, "%s[%zu]", path, index++);
    }
}

static void check_fields(struct json_reader *reader, const cJSON *json)
{
    static const struct {
        const char *path, *why;
    } forbidden[] = {
        {"spec.nodeName", "Slicegate chooses the hosts"},
        {"spec.hostname", "each worker is named after its slice and index"},
        {"spec.subdomain", "workers find each other through the JobSet's own"},
    };
    json_read_object(reader, json, "metadata");
    if (!cJSON_GetArraySize(json_read_array(reader, json, "spec.containers")))
        json_complain(reader, "spec.containers must list at least one container");
    check_containers(reader, json, "spec.containers");
    check_containers(reader, json, "spec.initContainers");
    for (size_t i = 0; i < ARRAY_LEN(forbidden); i++)
        if (read_name(reader, json, forbidden[i].path))
            json_complain(reader, "%s must be left out: %s", forbidden[i].path, forbidden[i].why);
    if (!str_eq(str_or(read_name(reader, json, "spec.restartPolicy"), "Never"), "Never"))
        json_complain(reader, "spec.restartPolicy must be Never or left out: the whole set restarts "
                              "together, as the job's spec.restart says");
    refuse_our_keys(reader, "metadata.labels", read_labels(reader, json, "metadata.labels", NULL));
}

void read_template(struct arena *arena, const cJSON *json, const char *path, struct template *template)
{
    struct json_reader scratch = {.arena = arena_new()}, reader = {.arena = arena};
    size_t bytes = strlen(str_or(read_as_text(&scratch, json), ""));
    template->grace_ms = DEFAULT_GRACE_MS;
    if (bytes > MOST_TEMPLATE_BYTES) {
        template->problem = arena_printf(arena,
                                         "%s has %zu bytes, and the limit is %d; move scripts and "
                                         "data into a ConfigMap or the image",
                                         path, bytes, MOST_TEMPLATE_BYTES);
        arena_free(scratch.arena);
        return;
    }
    check_fields(&scratch, json);
    reader.error = arena_strdup(arena, scratch.error);
    arena_free(scratch.arena);

    template_store(arena, json, template);
    template->priority_class = read_name(&reader, json, "spec.priorityClassName");
    template->node_selector = read_shared_labels(&reader, json, "spec.nodeSelector", NULL);
    refuse_our_keys(&reader, "spec.nodeSelector", template->node_selector);
    read_node_terms(&reader, json, template);
    template->tolerations = read_tolerations(&reader, json, "spec.tolerations");
    template->chips = read_chips(&reader, json);
    template->cpu_milli = pod_request(&reader, json, "cpu");
    template->memory_milli = pod_request(&reader, json, "memory");
    template->grace_ms =
        read_seconds_as_ms(&reader, json, "spec.terminationGracePeriodSeconds", DEFAULT_GRACE_MS);
    read_locate(&reader, NULL, "%s", path);
    if (reader.error)
        template->problem = str_tidy(arena, reader.error, MOST_PROBLEM_BYTES);
}
