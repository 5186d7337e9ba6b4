/* Objects for the tests of lib/api, from JSON in which ' stands for ". */
#pragma once

#include <string.h>

#include "api/decode.h"
#include "api/unread.h"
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
    /* As in the controller, so that every test shows that nothing it needs is passed over. */
    const char *quoted = mock_json(text);
    const cJSON *json =
        json_parse_cut(unit_arena, quoted, strlen(text), api_unread_in(kind, quoted, strlen(text)));
    ck_assert_msg(json, "not JSON: %.500s", text);
    struct object *object = api_decode_compact(kind, json);
    if (kind == KIND_POD && object && json_get(json, "spec"))
        ck_assert(api_pod_may_matter(quoted, strlen(text)));
    if (object)
        vec_push(&decoded, object);
    return object;
}

/* An object with a name and these top-level fields. */
static inline const void *decode_fields(enum kind kind, const char *fields)
{
    return decode_text(kind, TEXT("{'metadata':{'name':'a'},%s}", fields));
}
