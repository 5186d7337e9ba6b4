#include "api/template_text.h"

#include <stdlib.h>
#include <string.h>

#include "util/buf.h"
#include "util/hash.h"
#include "util/mem_shared.h"
#include "util/str.h"

static bool is_varying(const cJSON *json)
{
    static const char *const keys[] = {"args", "command", "value", "cpu", "memory", "labels", "annotations"};
    return json->string && str_index(json->string, keys, ARRAY_LEN(keys)) >= 0;
}

/* Text that the jobs of a sweep differ in is left out, though not its keys or any value of another type. */
static uint64_t likeness_of(const cJSON *json, bool may_vary)
{
    may_vary = may_vary || is_varying(json);
    uint64_t digest = str_hash((uint64_t)json->type, json->string);
    if (!may_vary)
        digest = str_hash(hash_fold(digest, (uint64_t)json->valueint), json->valuestring);
    for (const cJSON *child = json->child; child; child = child->next)
        if (!may_vary || child->string || !cJSON_IsString(child))
            digest = hash_fold(digest, likeness_of(child, may_vary));
    return digest;
}

static void take_out_strings(cJSON *json, bool may_vary, struct buf *strings)
{
    may_vary = may_vary || is_varying(json);
    if (may_vary && cJSON_IsString(json)) {
        buf_add(strings, json->valuestring, strlen(json->valuestring) + 1);
        *json->valuestring = '\0';
    }
    for (cJSON *child = json->child; child; child = child->next)
        take_out_strings(child, may_vary, strings);
}

/* Returns the first of the strings that it has not used. */
static const char *put_back_strings(cJSON *json, bool may_vary, const char *strings)
{
    may_vary = may_vary || is_varying(json);
    if (may_vary && cJSON_IsString(json))
        strings += strlen(must(cJSON_SetValuestring(json, strings))) + 1;
    for (cJSON *child = json->child; child; child = child->next)
        strings = put_back_strings(child, may_vary, strings);
    return strings;
}

void template_store(struct arena *arena, const cJSON *json, struct template *template)
{
    cJSON *common = cJSON_IsObject(json) ? json_copy(json) : json_object();
    struct buf strings = {0};
    for (cJSON *child = common->child; child; child = child->next)
        take_out_strings(child, false, &strings);
    char *text = json_finish(common);
    template->text = shared_text(arena, text);
    template->own_strings = arena_copy(arena, strings.data, strings.len, 1);
    template->likeness = json ? likeness_of(json, false) : 0;
    free(text);
    buf_fini(&strings);
}

cJSON *template_parse(const struct template *template)
{
    cJSON *parsed = template->text ? json_parse(template->text, strlen(template->text)) : NULL;
    if (!parsed)
        return json_object();
    put_back_strings(parsed, false, template->own_strings);
    return parsed;
}
