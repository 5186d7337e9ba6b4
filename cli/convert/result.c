#include "result.h"

#include "api/kinds.h"
#include "api/read.h"
#include "core/types/keys.h"
#include "core/types/names.h"
#include "util/str.h"

void remove_member(cJSON *map, const char *key)
{
    if (cJSON_IsObject(map))
        cJSON_DeleteItemFromObjectCaseSensitive(map, key);
}

void remove_if_empty(cJSON *map, const char *key)
{
    const cJSON *member = json_get(map, key);
    if (cJSON_IsObject(member) ? !member->child : cJSON_IsArray(member) && !member->child)
        remove_member(map, key);
}

/* What a controller wrote, and what the converter has read. */
static bool goes_without_saying(const char *key)
{
    static const char *const keys[] = {
        "controller-uid",
        "job-name",
        "kubectl.kubernetes.io/last-applied-configuration",
        KUEUE_QUEUE_LABEL,
        KUEUE_PRIORITY_LABEL,
        KUEUE_TIME_LABEL,
        KUEUE_DURATION_ANNOTATION,
        KUEUE_GROUP "podset",
        KUEUE_GROUP "workload",
        KUEUE_GROUP "cluster-queue-name",
        KUEUE_GROUP "local-queue-name",
    };
    return str_index(key, keys, ARRAY_LEN(keys)) >= 0 || str_starts(key, "batch.kubernetes.io/") ||
           str_starts(key, "jobset.sigs.k8s.io/") || str_starts(key, JOBSET_PREFIX) ||
           str_starts(key, OUR_PREFIX);
}

static void strip_map(struct source *source, cJSON *metadata, const char *name)
{
    cJSON *map = (cJSON *)json_read_object(&source->reader, metadata, name);
    for (cJSON *item = map ? map->child : NULL, *next; item; item = next) {
        next = item->next;
        const char *key = item->string;
        if (!goes_without_saying(key)) {
            if (str_contains(key, KUEUE_GROUP))
                note(source, "%s is dropped: only Kueue reads it", key);
            else if (str_ends(key, "/consume-provisioning-request") ||
                     str_ends(key, "/provisioning-class-name"))
                note(source,
                     "%s is dropped: Slicegate makes its own requests, as a flavor's provisioning says", key);
            else
                continue;
        }
        cJSON_Delete(cJSON_DetachItemViaPointer(map, item));
    }
    read_labels(&source->reader, metadata, name, NULL);
    remove_if_empty(metadata, name);
}

void strip_metadata(struct source *source, cJSON *metadata)
{
    strip_map(source, metadata, "labels");
    strip_map(source, metadata, "annotations");
}

cJSON *result_metadata(struct source *source, const char *name)
{
    if (!str_eq(names_object(source->arena, name), name))
        REFUSE(source, "metadata.name may have only lower-case letters, digits, '-' and '.'");
    if (!json_at(source->json, "metadata.name"))
        note(source, "metadata.generateName becomes the name %s, because kubectl apply needs one", name);
    cJSON *metadata = JSON_OBJECT({"name", json_string(name)}, {"namespace", json_string(source->namespace)},
                                  {"labels", json_copy(json_at(source->json, "metadata.labels"))},
                                  {"annotations", json_copy(json_at(source->json, "metadata.annotations"))});
    strip_metadata(source, metadata);
    return metadata;
}

void become(struct source *source, enum kind kind, cJSON *spec)
{
    source->result = api_object(kind, result_metadata(source, source->name), spec);
}

void pass_through(struct source *source)
{
    static const char *const written[] = {"uid",           "resourceVersion", "generation",
                                          "managedFields", "selfLink",        "creationTimestamp"};
    source->result = json_copy(source->json);
    remove_member(source->result, "status");
    for (size_t i = 0; i < ARRAY_LEN(written); i++)
        remove_member(json_get(source->result, "metadata"), written[i]);
}
