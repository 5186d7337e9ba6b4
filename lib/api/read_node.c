#include <string.h>
#include <strings.h>

#include "api/node_patch.h"
#include "api/read.h"
#include "core/types/keys.h"
#include "core/types/shape.h"
#include "util/mem_shared.h"
#include "util/str.h"
#include "util/timefmt.h"

static bool is_kept_apart(const char *key)
{
    return str_eq(key, LABEL_HOSTNAME) || str_eq(key, LABEL_STATE) || str_eq(key, LABEL_CLAIM) ||
           str_eq(key, LABEL_PIN);
}

static bool is_kept_apart_or_formed(const char *key)
{
    return is_kept_apart(key) || str_eq(key, LABEL_TOPOLOGY) || str_eq(key, LABEL_GKE_SLICE);
}

/* Anyone may annotate a node, and a time that cannot be read is no reason to stop using it. */
static int64_t annotated_time(const cJSON *json, const char *key)
{
    const char *text = find_annotation(json, key);
    int64_t time_ms;
    return text && time_parse(text, &time_ms) == 0 ? time_ms : 0;
}

static const char *share_label(const cJSON *json, const char *key)
{
    const char *value = find_label(json, key);
    return value ? shared_take(value, strlen(value) + 1) : NULL;
}

static void release_managed_labels(void *data)
{
    const struct managed_labels *managed = data;
    shared_release(managed->state);
    shared_release(managed->claim);
    shared_release(managed->pin);
}

/* The hosts of a slice have the same, and a node then keeps its size when they change. */
static struct managed_labels read_managed_labels(const cJSON *json)
{
    int guard =
        str_index(find_annotation(json, ANNOTATION_SCALE_DOWN_OWNER), guard_names, ARRAY_LEN(guard_names));
    return (struct managed_labels){
        .state = share_label(json, LABEL_STATE),
        .claim = share_label(json, LABEL_CLAIM),
        .pin = share_label(json, LABEL_PIN),
        .guard = (enum guard)MAX(guard, 0),
        .quarantined_until_ms = annotated_time(json, ANNOTATION_QUARANTINE),
    };
}

static void read_taints(struct json_reader *reader, const cJSON *json, struct node *node)
{
    const cJSON *taints = json_read_array(reader, json, "spec.taints"), *item;
    LIST_RESERVE(reader, node->taints, taints);
    cJSON_ArrayForEach(item, taints) {
        const char *before = reader->error;
        struct taint taint = {.key = str_or(json_read_string(reader, item, "key"), "")};
        taint.value = json_read_string(reader, item, "value");
        taint.effect = (enum effect)READ_CHOICE(reader, item, "effect", effect_names);
        taint.added = json_read_string(reader, item, "timeAdded");
        read_locate(reader, before, "spec.taints[]");
        if (str_eq(taint.key, TAINT_PIN) && taint.effect == EFFECT_NO_SCHEDULE)
            node->managed.tainted = true;
        else
            *LIST_ADD(struct taint, node->taints) = taint;
    }
}

static int64_t amount_milli(struct json_reader *reader, const cJSON *json, const char *path,
                            const char *resource)
{
    int64_t milli = read_quantity(reader, json, path, resource);
    return milli == UNSET ? 0 : milli;
}

void read_node(struct json_reader *reader, const cJSON *json, struct object *object)
{
    struct node *node = (struct node *)object;
    node->is_in_cube = str_eq(find_label(json, LABEL_ACCELERATOR), CUBE_GENERATION) &&
                       strcasecmp(str_or(find_label(json, LABEL_TOPOLOGY_MODE), ""), "PROVISION_ONLY") == 0;
    node->gke_slice =
        node->is_in_cube ? arena_strdup(reader->arena, find_label(json, LABEL_GKE_SLICE)) : NULL;
    node->labels = read_shared_labels(reader, json, "metadata.labels",
                                      node->is_in_cube ? is_kept_apart_or_formed : is_kept_apart);
    const char *hostname = find_label(json, LABEL_HOSTNAME);
    node->hostname = str_eq(hostname, object->name) ? object->name : arena_strdup(reader->arena, hostname);
    node->managed = read_managed_labels(json);
    arena_on_free(reader->arena, release_managed_labels, &node->managed);
    read_taints(reader, json, node);
    node->no_scale_down = str_eq(find_annotation(json, ANNOTATION_NO_SCALE_DOWN), "true");
    node->expires_ms = annotated_time(json, ANNOTATION_EXPIRY);
    node->cordoned = json_read_bool(reader, json, "spec.unschedulable");
    node->boot_id = read_name(reader, json, "status.nodeInfo.bootID");

    const cJSON *ready = find_condition(json, "Ready");
    node->ready = condition_says(ready, "True");
    node->shutting_down =
        !node->ready && str_contains(json_text_at(ready, "message"), "node is shutting down");
    node->ready_changed_ms = json_read_time(reader, ready, "lastTransitionTime");

    node->chip_capacity = amount_milli(reader, json, "status.capacity", RESOURCE_TPU) / 1000;
    node->chips = amount_milli(reader, json, "status.allocatable", RESOURCE_TPU) / 1000;
    node->cpu_milli = amount_milli(reader, json, "status.allocatable", "cpu");
    node->memory_milli = amount_milli(reader, json, "status.allocatable", "memory");
}
