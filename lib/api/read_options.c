/* The annotation slicegate.dev/options. The API server checks the values, as part of the TpuSliceJob. */
#include <stdlib.h>
#include <string.h>

#include "api/read_source.h"
#include "core/types/keys.h"
#include "util/str.h"
#include "util/yaml.h"

#define PREFIX "annotation " ANNOTATION_OPTIONS
enum { MOST_BYTES = 16 * 1024 };

#define NOT_A_MAP PREFIX " must be one YAML map, such as {maxRunSeconds: 3600, restart: {maxRestarts: 2}}"

static const struct {
    const char *path, *keys;
} sections[] = {
    {"", "flavors, priorityClassName, queueTimeoutSeconds, maxRunSeconds, restart, checkpoint, progress"},
    {"restart",
     "maxRestarts, fatalExitCodes, startTimeoutSeconds, firstProgressTimeoutSeconds, progressTimeoutSeconds"},
    {"checkpoint", "dir"},
    {"progress", "fromLogs, patterns"},
    {"progress.patterns", "step, checkpoint"},
};

static bool is_among(const char *key, const char *keys)
{
    for (size_t length; (length = strcspn(keys += strspn(keys, ", "), ",")); keys += length)
        if (strlen(key) == length && strncmp(key, keys, length) == 0)
            return true;
    return false;
}

static const char *unknown_key(const cJSON *map, const char *keys)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, map)
        if (!is_among(item->string, keys))
            return item->string;
    return NULL;
}

static const char *find_limit(struct arena *arena, const cJSON *options)
{
    static const char *const limits[] = {"queueTimeoutSeconds", "maxRunSeconds", "restart.maxRestarts",
                                         "restart.fatalExitCodes"};
    for (size_t i = 0; i < ARRAY_LEN(limits); i++)
        if (json_at(options, limits[i]))
            return arena_printf(
                arena, PREFIX ": %s would make it fail, which only its own controller can; leave it out",
                limits[i]);
    return NULL;
}

static const char *check(struct arena *arena, const cJSON *documents, bool never_fails)
{
    const cJSON *options = documents->child;
    if (options->next || !cJSON_IsObject(options))
        return NOT_A_MAP;
    for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
        const char *path = sections[i].path;
        const cJSON *section = json_at(options, path);
        if (section && !cJSON_IsObject(section))
            return NOT_A_MAP;
        const char *key = unknown_key(section, sections[i].keys);
        if (key)
            return arena_printf(arena, PREFIX ": \"%s%s%s\" is no option; %s%s%sthere are %s", path,
                                *path ? "." : "", str_tidy(arena, key, 63), *path ? "under " : "", path,
                                *path ? " " : "", sections[i].keys);
    }
    return never_fails ? find_limit(arena, options) : NULL;
}

bool read_options(struct arena *arena, const char *annotation, bool never_fails, struct source *source)
{
    if (!annotation)
        return false;
    if (strlen(annotation) > MOST_BYTES) {
        source->problem = arena_printf(arena, PREFIX " is longer than %d bytes", MOST_BYTES);
        return false;
    }
    char *error = NULL;
    cJSON *documents = yaml_to_json(annotation, strlen(annotation), &error);
    if (!documents)
        source->problem = arena_printf(arena, PREFIX " is not YAML: %s", str_tidy(arena, error, 300));
    else if (documents->child)
        source->problem = check(arena, documents, never_fails);

    const cJSON *options = documents && !source->problem ? documents->child : NULL;
    source->options = read_as_text(&(struct json_reader){.arena = arena}, options);
    bool sets_budget = json_at(options, "restart.maxRestarts") != NULL;
    cJSON_Delete(documents);
    free(error);
    return sets_budget;
}
