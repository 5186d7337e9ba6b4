#include "api/node_patch.h"

#include "api/read.h"
#include "core/types/keys.h"

const char *const guard_names[] = {NULL, "slicegate", "another"};

static cJSON *or_remove(cJSON *value)
{
    return value ? value : json_null();
}

static cJSON *taint_json(const struct taint *taint)
{
    return JSON_OBJECT({"key", json_string(taint->key)}, {"value", json_string(taint->value)},
                       {"effect", json_string(effect_names[taint->effect])},
                       {"timeAdded", json_string(taint->added)});
}

/* Taints have no merge key, so a patch replaces them whole. */
static cJSON *other_taints(const struct node *node)
{
    cJSON *taints = json_array();
    LIST_EACH(struct taint, taint, node->taints)
        json_push(taints, taint_json(taint));
    return taints;
}

static cJSON *scale_down_change(enum guard old, enum guard new)
{
    if (new == GUARD_OURS)
        return json_string("true");
    return old == GUARD_OURS && new == GUARD_NONE ? json_null() : NULL;
}

cJSON *node_patch(const struct node *node, const struct managed_labels *managed)
{
    cJSON *labels = JSON_OBJECT({LABEL_STATE, or_remove(json_string(managed->state))},
                                {LABEL_CLAIM, or_remove(json_string(managed->claim))},
                                {LABEL_PIN, or_remove(json_string(managed->pin))});
    cJSON *annotations =
        JSON_OBJECT({ANNOTATION_NO_SCALE_DOWN, scale_down_change(node->managed.guard, managed->guard)},
                    {ANNOTATION_SCALE_DOWN_OWNER, or_remove(json_string(guard_names[managed->guard]))},
                    {ANNOTATION_QUARANTINE, or_remove(json_time(managed->quarantined_until_ms))});
    cJSON *patch = JSON_OBJECT({"metadata", JSON_OBJECT({"labels", labels}, {"annotations", annotations})});
    if (node->managed.tainted && !managed->tainted)
        json_set(patch, "spec", JSON_OBJECT({"taints", other_taints(node)}));
    return patch;
}
