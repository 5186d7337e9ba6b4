/* YAML gives either JSON within the depth limit, or an error that names a line. */
#include "fuzz.h"
#include "util/str.h"
#include "util/yaml.h"

static size_t depth_of(const cJSON *value)
{
    size_t deepest = 0;
    const cJSON *child;
    cJSON_ArrayForEach(child, value) {
        size_t depth = depth_of(child);
        deepest = MAX(deepest, depth);
    }
    return deepest + (cJSON_IsArray(value) || cJSON_IsObject(value));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *error = NULL;
    cJSON *documents = yaml_to_json((const char *)data, size, &error);
    if (documents) {
        assert(!error && depth_of(documents) <= YAML_MAX_DEPTH + 1);
        char *text = json_finish(documents);
        cJSON *again = json_parse(text, strlen(text));
        assert(again);
        cJSON_Delete(again);
        free(text);
    } else {
        assert(str_starts(error, "line "));
    }
    free(error);
    return 0;
}
