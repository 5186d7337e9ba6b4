/* Any YAML gives an error, or printable notes and objects of which a second conversion drops none. */
#include "../../cli/convert/convert.h"
#include "fuzz.h"
#include "util/str.h"
#include "util/yaml.h"

static void check_results(const cJSON *results, struct arena *arena)
{
    const cJSON *result;
    cJSON_ArrayForEach(result, results)
        assert(json_text_at(result, "apiVersion") && json_text_at(result, "kind") &&
               !json_get(result, "status"));
    struct vec notes = {0};
    const char *error;
    cJSON *again = convert_documents(results, arena, &notes, &error);
    assert(again ? cJSON_GetArraySize(again) == cJSON_GetArraySize(results) : error != NULL);
    cJSON_Delete(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *syntax_error = NULL;
    cJSON *documents = yaml_to_json((const char *)data, size, &syntax_error);
    free(syntax_error);
    if (!documents)
        return 0;
    struct arena *arena = arena_new();
    struct vec notes = {0};
    const char *error;
    cJSON *results = convert_documents(documents, arena, &notes, &error);
    assert(!results != !error);
    VEC_EACH(const char, line, &notes)
        assert(*line && str_is_printable(line));
    if (results)
        check_results(results, arena);
    cJSON_Delete(results);
    cJSON_Delete(documents);
    arena_free(arena);
    return 0;
}
