/* Objects for the tests of lib/api, from JSON in which ' stands for ". */
#pragma once

#include <string.h>

#include "api/decode.h"
#include "mock_text.h"
#include "util/vec.h"

static struct vec decoded;

/* A test's teardown. */
static inline void decoded_free(void)
{
    VEC_EACH(struct object, object, &decoded)
        object_free(object);
    vec_fini(&decoded);
}

static inline const void *decode_text(enum kind kind, const char *text)
{
    cJSON *json = json_parse(mock_json(text), strlen(text));
    ck_assert_msg(json, "not JSON: %.500s", text);
    struct object *object = api_decode(kind, json);
    cJSON_Delete(json);
    if (object)
        vec_push(&decoded, object);
    return object;
}

/* An object with a name and these top-level fields. */
static inline const void *decode_fields(enum kind kind, const char *fields)
{
    return decode_text(kind, TEXT("{'metadata':{'name':'a'},%s}", fields));
}
