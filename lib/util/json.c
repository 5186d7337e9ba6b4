#include "util/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/buf.h"
#include "util/str.h"
#include "util/timefmt.h"

#define LARGEST_EXACT 9007199254740992.0       /* 2^53 */
#define LARGEST_PLAIN INT64_C(999999999999999) /* cJSON prints larger numbers with an exponent */

enum { TREE_BYTES_PER_BYTE = 5 };

static struct arena *tree_arena; /* cJSON's hooks take no argument of ours */

static void *take_from_arena(size_t bytes)
{
    return arena_alloc(tree_arena, 1, bytes);
}

static void leave_to_arena(void *allocation)
{
    (void)allocation;
}

struct arena *json_allocate_in(struct arena *arena)
{
    struct arena *before = tree_arena;
    tree_arena = arena;
    cJSON_InitHooks(arena ? &(cJSON_Hooks){take_from_arena, leave_to_arena} : NULL);
    return before;
}

cJSON *json_object(void)
{
    return must(cJSON_CreateObject());
}

cJSON *json_array(void)
{
    return must(cJSON_CreateArray());
}

cJSON *json_null(void)
{
    return must(cJSON_CreateNull());
}

cJSON *json_bool(bool value)
{
    return must(cJSON_CreateBool(value));
}

cJSON *json_number(double value)
{
    return must(cJSON_CreateNumber(value));
}

cJSON *json_int(int64_t value)
{
    if (value >= -LARGEST_PLAIN && value <= LARGEST_PLAIN)
        return json_number((double)value);
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    return must(cJSON_CreateRaw(digits));
}

cJSON *json_string(const char *text)
{
    return text ? must(cJSON_CreateString(text)) : NULL;
}

cJSON *json_time(int64_t time_ms)
{
    return time_ms ? json_string(time_text(time_ms).text) : NULL;
}

cJSON *json_copy(const cJSON *item)
{
    return item ? must(cJSON_Duplicate(item, true)) : NULL;
}

static void add_member(cJSON *object, const char *key, cJSON *value)
{
    if (value && !cJSON_AddItemToObject(object, key, value))
        must(NULL);
}

void json_set(cJSON *object, const char *key, cJSON *value)
{
    if (value)
        cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    add_member(object, key, value);
}

void json_push(cJSON *array, cJSON *value)
{
    if (value)
        cJSON_AddItemToArray(array, value);
}

cJSON *json_object_of(const struct json_member *members)
{
    cJSON *object = json_object();
    for (; members->key; members++)
        add_member(object, members->key, members->value);
    return object;
}

cJSON *json_array_of(cJSON *const *items, size_t count)
{
    cJSON *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(array, items[i]);
    return array;
}

/* cJSON escapes only those below the space. Takes over `text`. */
static char *escape_controls(char *text)
{
    if (!strpbrk(text, "\x7f\xc2\xe2"))
        return text;
    struct buf escaped = {0};
    for (const char *at = text; *at;) {
        uint32_t code;
        size_t length = str_character(at, &code);
        if (length && str_is_control(code))
            buf_printf(&escaped, "\\u%04" PRIx32, code);
        else
            buf_add(&escaped, at, MAX(length, 1));
        at += MAX(length, 1);
    }
    free(text);
    return escaped.data;
}

char *json_print(const cJSON *item)
{
    struct arena *before = json_allocate_in(NULL);
    char *text = cJSON_PrintUnformatted(item);
    json_allocate_in(before);
    return escape_controls(must(text));
}

char *json_finish(cJSON *item)
{
    char *text = json_print(item);
    cJSON_Delete(item);
    return text;
}

cJSON *json_parse(const char *text, size_t length)
{
    const char *end = NULL;
    cJSON *item = cJSON_ParseWithLengthOpts(text, length, &end, false);
    if (item && end + strspn(end, " \t\r\n") < text + length) {
        cJSON_Delete(item);
        return NULL;
    }
    return item;
}

const cJSON *json_parse_in(struct arena *arena, const char *text, size_t length)
{
    arena_expect(arena, length * TREE_BYTES_PER_BYTE);
    struct arena *before = json_allocate_in(arena);
    const cJSON *item = json_parse(text, length);
    json_allocate_in(before);
    return item;
}

static cJSON *member(const cJSON *object, const char *key, size_t length)
{
    for (cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        if ((*item->string == *key || !length) && strncmp(item->string, key, length) == 0 &&
            !item->string[length])
            return cJSON_IsNull(item) ? NULL : item;
    return NULL;
}

cJSON *json_get(const cJSON *object, const char *key)
{
    return member(object, key, strlen(key));
}

cJSON *json_at(const cJSON *item, const char *path)
{
    while (item && *path) {
        size_t length = strcspn(path, ".");
        item = member(item, path, length);
        path += length + (path[length] == '.');
    }
    return cJSON_IsNull(item) ? NULL : (cJSON *)item;
}

const char *json_text_at(const cJSON *item, const char *path)
{
    return cJSON_GetStringValue(json_at(item, path));
}

void json_complain(struct json_reader *reader, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!reader->error)
        reader->error = arena_vprintf(reader->arena, format, args);
    va_end(args);
}

static const cJSON *expect(struct json_reader *reader, const cJSON *item, const char *path,
                           cJSON_bool (*is_right)(const cJSON *), const char *what)
{
    const cJSON *found = json_at(item, path);
    if (!found || is_right(found))
        return found;
    const char *name = *path ? path : found->string;
    json_complain(reader, "%s must be %s", name ? name : "each item", what);
    return NULL;
}

static cJSON_bool is_finite(const cJSON *item)
{
    return cJSON_IsNumber(item) && isfinite(item->valuedouble);
}

static cJSON_bool is_whole(const cJSON *item)
{
    return is_finite(item) && fabs(item->valuedouble) <= LARGEST_EXACT &&
           item->valuedouble == floor(item->valuedouble);
}

const char *json_read_string(struct json_reader *reader, const cJSON *item, const char *path)
{
    const cJSON *found = expect(reader, item, path, cJSON_IsString, "a string");
    return found ? arena_strdup(reader->arena, found->valuestring) : NULL;
}

bool json_read_bool(struct json_reader *reader, const cJSON *item, const char *path)
{
    return cJSON_IsTrue(expect(reader, item, path, cJSON_IsBool, "true or false"));
}

int64_t json_read_int(struct json_reader *reader, const cJSON *item, const char *path, int64_t fallback)
{
    const cJSON *found = expect(reader, item, path, is_whole, "a whole number");
    return found ? (int64_t)found->valuedouble : fallback;
}

double json_read_number(struct json_reader *reader, const cJSON *item, const char *path, double fallback)
{
    const cJSON *found = expect(reader, item, path, is_finite, "a number");
    return found ? found->valuedouble : fallback;
}

int64_t json_read_time(struct json_reader *reader, const cJSON *item, const char *path)
{
    int64_t time_ms = 0;
    const cJSON *found = expect(reader, item, path, cJSON_IsString, "an RFC 3339 time");
    if (found && time_parse(found->valuestring, &time_ms) < 0)
        json_complain(reader, "%s must be an RFC 3339 time", path);
    return time_ms;
}

const cJSON *json_read_array(struct json_reader *reader, const cJSON *item, const char *path)
{
    return expect(reader, item, path, cJSON_IsArray, "a list");
}

const cJSON *json_read_object(struct json_reader *reader, const cJSON *item, const char *path)
{
    return expect(reader, item, path, cJSON_IsObject, "a map");
}

static cJSON *edit(cJSON *parent, const char *key, cJSON_bool (*is_right)(const cJSON *),
                   cJSON *(*make)(void))
{
    cJSON *member = json_get(parent, key);
    if (!is_right(member)) {
        member = make();
        json_set(parent, key, member);
    }
    return member;
}

cJSON *json_edit_map(cJSON *parent, const char *key)
{
    return edit(parent, key, cJSON_IsObject, json_object);
}

cJSON *json_edit_list(cJSON *parent, const char *key)
{
    return edit(parent, key, cJSON_IsArray, json_array);
}

void json_merge(cJSON *target, const cJSON *patch)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, patch) {
        if (cJSON_IsNull(member)) {
            cJSON_DeleteItemFromObjectCaseSensitive(target, member->string);
        } else if (cJSON_IsObject(member)) {
            if (!cJSON_IsObject(json_get(target, member->string)))
                json_set(target, member->string, json_object());
            json_merge(json_get(target, member->string), member);
        } else {
            json_set(target, member->string, json_copy(member));
        }
    }
}
