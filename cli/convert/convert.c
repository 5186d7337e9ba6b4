#include "convert.h"

cJSON *convert_documents(const cJSON *documents, struct arena *arena, struct vec *notes, const char **error)
{
    *error = NULL;
    vec_push_in(arena, notes, arena_strdup(arena, "every object is passed through unchanged"));
    return json_copy(documents);
}
