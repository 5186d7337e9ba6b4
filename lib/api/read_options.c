/* The annotation slicegate.dev/options. The API server checks the values, as part of the TpuSliceJob. */
#include <stdlib.h>
#include <string.h>

#include "api/read_source.h"
#include "core/types/keys.h"
#include "util/str.h"
#include "util/yaml.h"

#define PREFIX "annotation " ANNOTATION_OPTIONS
enum { MOST_BYTES = 16 * 1024 };

static const char *unknown_key(const cJSON *map, const char *const *known, size_t count)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, map)
        if (str_index(item->string, known, count) < 0)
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
    static const char *const top[] = {"flavors", "priorityClassName", "queueTimeoutSeconds", "maxRunSeconds",
                                      "restart"};
    static const char *const restart[] = {"maxRestarts", "fatalExitCodes", "startTimeoutSeconds"};
    const cJSON *options = documents->child, *inner = json_get(options, "restart");
    if (options->next || !cJSON_IsObject(options) || (inner && !cJSON_IsObject(inner)))
        return PREFIX " must be one YAML map, such as {maxRunSeconds: 3600, restart: {maxRestarts: 2}}";
    const char *key = unknown_key(options, top, ARRAY_LEN(top));
    const char *inner_key = unknown_key(inner, restart, ARRAY_LEN(restart));
    if (!key && !inner_key)
        return never_fails ? find_limit(arena, options) : NULL;
    return arena_printf(arena,
                        PREFIX
                        ": \"%s%s\" is no option; there are flavors, priorityClassName, queueTimeoutSeconds, "
                        "maxRunSeconds, and under restart: maxRestarts, fatalExitCodes and "
                        "startTimeoutSeconds",
                        key ? "" : "restart.", str_tidy(arena, key ? key : inner_key, 63));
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
