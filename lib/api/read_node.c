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

static const char *take_shared(const char *text)
{
    return text ? shared_take(text, strlen(text) + 1) : NULL;
}

/* One clean-up for all that a node shares, since each costs memory for every host. */
static void release_shared(void *data)
{
    const struct node *node = data;
    shared_release(node->managed.state);
    shared_release(node->managed.claim);
    shared_release(node->managed.pin);
    LIST_EACH(struct taint, taint, node->taints) {
        shared_release(taint->key);
        shared_release(taint->value);
        shared_release(taint->added);
    }
    shared_release((const char *)node->taints.at);
}

/* The hosts of a slice have the same, and a node then keeps its size when they change. */
static struct managed_labels read_managed_labels(const cJSON *json)
{
    int guard =
        str_index(find_annotation(json, ANNOTATION_SCALE_DOWN_OWNER), guard_names, ARRAY_LEN(guard_names));
    return (struct managed_labels){
        .state = take_shared(find_label(json, LABEL_STATE)),
        .claim = take_shared(find_label(json, LABEL_CLAIM)),
        .pin = take_shared(find_label(json, LABEL_PIN)),
        .guard = (enum guard)MAX(guard, 0),
        .quarantined_until_ms = annotated_time(json, ANNOTATION_QUARANTINE),
    };
}

/* The hosts of a pool have the same. */
static void read_taints(struct json_reader *reader, const cJSON *json, struct node *node)
{
    struct json_reader scratch = {.arena = arena_new()};
    const cJSON *taints = json_read_array(&scratch, json, "spec.taints"), *item;
    LIST_RESERVE(&scratch, node->taints, taints);
    cJSON_ArrayForEach(item, taints) {
        const char *before = scratch.error;
        const char *key = str_or(json_read_string(&scratch, item, "key"), "");
        const char *value = json_read_string(&scratch, item, "value");
        enum effect effect = (enum effect)READ_CHOICE(&scratch, item, "effect", effect_names);
        const char *added = json_read_string(&scratch, item, "timeAdded");
        read_locate(&scratch, before, "spec.taints[]");
        if (str_eq(key, TAINT_PIN) && effect == EFFECT_NO_SCHEDULE) {
            node->managed.tainted = true;
            continue;
        }
        struct taint *taint = LIST_ADD(struct taint, node->taints); /* its padding stays zero */
        taint->key = take_shared(key);
        taint->value = take_shared(value);
        taint->effect = effect;
        taint->added = take_shared(added);
    }
    size_t bytes = node->taints.len * sizeof *node->taints.at;
    node->taints.at = bytes ? (const void *)shared_take((const char *)node->taints.at, bytes) : NULL;
    reader->error = reader->error ? reader->error : arena_strdup(reader->arena, scratch.error);
    arena_free(scratch.arena);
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
    arena_on_free(reader->arena, release_shared, node);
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
