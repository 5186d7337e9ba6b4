#include "api/read.h"

#include <stdlib.h>
#include <string.h>

#include "core/types/keys.h"
#include "util/buf.h"
#include "util/mem_shared.h"
#include "util/quantity.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { MOST_QUOTED_BYTES = 100 };

const char *const effect_names[] = {NULL, "NoSchedule", "PreferNoSchedule", "NoExecute"};

void read_locate(struct json_reader *reader, const char *before, const char *format, ...)
{
    if (reader->error == before)
        return;
    va_list args;
    va_start(args, format);
    const char *parent = arena_vprintf(reader->arena, format, args);
    va_end(args);
    reader->error = arena_printf(reader->arena, "%s.%s", parent, reader->error);
}

const char *read_name(struct json_reader *reader, const cJSON *json, const char *path)
{
    return str_or(json_read_string(reader, json, path), NULL);
}

int read_choice(struct json_reader *reader, const cJSON *json, const char *path, const char *const *names,
                size_t count)
{
    const cJSON *value = json_at(json, path);
    int index = cJSON_IsString(value) ? str_index(value->valuestring, names, count) : -1;
    if (value && index < 0)
        json_complain(reader, "%s has the unknown value %s", path,
                      str_tidy(reader->arena, read_as_text(reader, value), MOST_QUOTED_BYTES));
    return MAX(index, 0);
}

int64_t read_seconds_as_ms(struct json_reader *reader, const cJSON *json, const char *path,
                           int64_t fallback_ms)
{
    if (!json_at(json, path))
        return fallback_ms;
    int64_t seconds = json_read_int(reader, json, path, UNSET);
    if (seconds < 0)
        json_complain(reader, "%s must not be negative", path);
    return seconds < 0 ? fallback_ms : MIN(seconds, MOST_SECONDS) * SECOND_MS;
}

int64_t read_quantity(struct json_reader *reader, const cJSON *json, const char *path, const char *resource)
{
    const cJSON *value = json_get(json_read_object(reader, json, path), resource);
    if (!value)
        return UNSET;
    const char *text = cJSON_IsString(value) ? value->valuestring : read_as_text(reader, value);
    int64_t milli;
    if (quantity_parse_milli(text, &milli) == 0)
        return milli;
    json_complain(reader, "%s: \"%s\" is no quantity; write one like 4, 500m or 16Gi",
                  *path ? arena_printf(reader->arena, "%s[%s]", path, resource) : resource,
                  str_tidy(reader->arena, text, MOST_QUOTED_BYTES));
    return UNSET;
}

text_list read_texts(struct json_reader *reader, const cJSON *json, const char *path)
{
    text_list texts = {0};
    const cJSON *array = json_read_array(reader, json, path), *item;
    if (array)
        LIST_RESERVE(reader, texts, array);
    cJSON_ArrayForEach(item, array) {
        if (cJSON_IsString(item))
            *LIST_ADD(const char *, texts) = arena_strdup(reader->arena, item->valuestring);
        else
            json_complain(reader, "%s must be a list of strings; put numbers in quotes", path);
    }
    return texts;
}

static struct label copy_label(struct arena *arena, const cJSON *item)
{
    return (struct label){arena_strdup(arena, item->string), arena_strdup(arena, item->valuestring)};
}

static struct label share_label(struct arena *arena, const cJSON *item)
{
    size_t key_bytes = strlen(item->string) + 1;
    size_t bytes = key_bytes + strlen(item->valuestring) + 1;
    char usual[USUAL_TEXT_BYTES], *both = bytes <= sizeof usual ? usual : arena_alloc(arena, bytes, 1);
    memcpy(both, item->string, key_bytes);
    memcpy(both + key_bytes, item->valuestring, bytes - key_bytes);
    const char *key = shared_take(both, bytes);
    return (struct label){key, key + key_bytes};
}

static void release_labels(void *shared)
{
    label_list labels = {shared, shared_size(shared) / sizeof *labels.at};
    LIST_EACH(struct label, label, labels)
        shared_release(label->key);
    shared_release(shared);
}

/* The list is made in `arena`. */
static label_list read_map(struct json_reader *reader, struct arena *arena, const cJSON *json,
                           const char *path, bool (*skip)(const char *key),
                           struct label (*keep)(struct arena *, const cJSON *))
{
    const cJSON *map = json_read_object(reader, json, path), *item;
    label_list labels = {map ? arena_alloc(arena, (size_t)cJSON_GetArraySize(map), sizeof *labels.at) : NULL,
                         0};
    cJSON_ArrayForEach(item, map) {
        if (cJSON_IsNull(item) || (skip && skip(item->string)))
            continue;
        if (cJSON_IsString(item))
            *LIST_ADD(struct label, labels) = keep(arena, item);
        else
            json_complain(reader, "%s[%s] must be a string; put it in quotes", path,
                          str_tidy(reader->arena, item->string, MOST_QUOTED_BYTES));
    }
    return labels;
}

label_list read_labels(struct json_reader *reader, const cJSON *json, const char *path,
                       bool (*skip)(const char *key))
{
    return read_map(reader, reader->arena, json, path, skip, copy_label);
}

label_list read_shared_labels(struct json_reader *reader, const cJSON *json, const char *path,
                              bool (*skip)(const char *key))
{
    struct arena *scratch = arena_new();
    label_list labels = read_map(reader, scratch, json, path, skip, share_label);
    const void *shared =
        labels.len ? shared_take((const char *)labels.at, labels.len * sizeof *labels.at) : NULL;
    if (shared)
        arena_on_free(reader->arena, release_labels, (void *)shared);
    arena_free(scratch);
    return (label_list){shared, labels.len};
}

requirement_list read_requirements(struct json_reader *reader, const cJSON *json, const char *path)
{
    static const char *const operators[OP_COUNT] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
    requirement_list requirements = {0};
    const cJSON *array = json_read_array(reader, json, path), *item;
    if (array)
        LIST_RESERVE(reader, requirements, array);
    cJSON_ArrayForEach(item, array) {
        const char *before = reader->error;
        struct requirement *requirement = LIST_ADD(struct requirement, requirements);
        requirement->key = str_or(json_read_string(reader, item, "key"), "");
        requirement->op = (enum match_op)READ_CHOICE(reader, item, "operator", operators);
        requirement->values = read_texts(reader, item, "values");
        read_locate(reader, before, "%s[%zu]", path, requirements.len - 1);
    }
    return requirements;
}

requirement_list read_selector(struct json_reader *reader, const cJSON *json, const char *path)
{
    requirement_list selector =
        read_requirements(reader, json, arena_printf(reader->arena, "%s.matchExpressions", path));
    label_list labels = read_labels(reader, json, arena_printf(reader->arena, "%s.matchLabels", path), NULL);
    LIST_EACH(struct label, label, labels)
        *(struct requirement *)LIST_GROW(reader->arena, selector) =
            (struct requirement){label->key, OP_IN, {&label->value, 1}};
    return selector;
}

toleration_list read_tolerations(struct json_reader *reader, const cJSON *json, const char *path)
{
    toleration_list tolerations = {0};
    const cJSON *array = json_read_array(reader, json, path), *item;
    if (array)
        LIST_RESERVE(reader, tolerations, array);
    cJSON_ArrayForEach(item, array) {
        const char *before = reader->error;
        struct toleration *toleration = LIST_ADD(struct toleration, tolerations);
        toleration->key = json_read_string(reader, item, "key");
        toleration->value = json_read_string(reader, item, "value");
        toleration->any_value = str_eq(json_text_at(item, "operator"), "Exists");
        toleration->effect = (enum effect)READ_CHOICE(reader, item, "effect", effect_names);
        read_locate(reader, before, "%s[%zu]", path, tolerations.len - 1);
    }
    return tolerations;
}

const char *read_as_text(struct json_reader *reader, const cJSON *json)
{
    char *printed = json ? json_print(json) : NULL;
    const char *text = arena_strdup(reader->arena, printed);
    free(printed);
    return text;
}

struct ownership read_ownership(struct json_reader *reader, const cJSON *json)
{
    struct ownership ownership = {
        .job_name = arena_strdup(reader->arena, find_label(json, LABEL_JOB)),
        .job_uid = arena_strdup(reader->arena, str_or(find_label(json, LABEL_JOB_UID), NULL)),
        .leads = find_label(json, LABEL_LEADER) != NULL,
    };
    str_to_int(find_label(json, LABEL_ATTEMPT), &ownership.attempt);
    str_to_int(find_label(json, LABEL_REQUEST), &ownership.request);
    const cJSON *owners = json_read_array(reader, json, "metadata.ownerReferences"), *owner;
    cJSON_ArrayForEach(owner, owners) {
        if (json_read_bool(reader, owner, "controller")) {
            ownership.owner_kind = json_read_string(reader, owner, "kind");
            ownership.owner_name = json_read_string(reader, owner, "name");
            ownership.owner_uid = json_read_string(reader, owner, "uid");
        }
    }
    return ownership;
}

const char *find_label(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get(json_at(object, "metadata.labels"), key));
}

const char *find_annotation(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get(json_at(object, "metadata.annotations"), key));
}

static const cJSON *find_by(const cJSON *list, const char *key, const char *value)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, list)
        if (str_eq(json_text_at(item, key), value))
            return item;
    return NULL;
}

const cJSON *find_condition(const cJSON *object, const char *type)
{
    return find_by(json_at(object, "status.conditions"), "type", type);
}

const cJSON *find_named(const cJSON *list, const char *name)
{
    return find_by(list, "name", name);
}

bool condition_says(const cJSON *condition, const char *status)
{
    return str_eq(json_text_at(condition, "status"), status);
}

static const cJSON *chips_of(const cJSON *container)
{
    const cJSON *request = json_get(json_at(container, "resources.requests"), RESOURCE_TPU);
    return request ? request : json_get(json_at(container, "resources.limits"), RESOURCE_TPU);
}

bool container_mentions_chips(const cJSON *container)
{
    return chips_of(container) != NULL;
}

bool container_wants_chips(const cJSON *container)
{
    const cJSON *chips = chips_of(container);
    int64_t milli = 0;
    quantity_parse_milli(cJSON_GetStringValue(chips), &milli);
    return milli > 0 || cJSON_GetNumberValue(chips) > 0;
}

bool any_container_wants_chips(const cJSON *containers)
{
    const cJSON *container;
    cJSON_ArrayForEach(container, containers)
        if (container_wants_chips(container))
            return true;
    return false;
}

bool container_is_sidecar(const cJSON *init_container)
{
    return str_eq(json_text_at(init_container, "restartPolicy"), "Always");
}
