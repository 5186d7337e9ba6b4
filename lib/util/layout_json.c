#include "util/layout_json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "util/mem_shared.h"
#include "util/str.h"

static cJSON *list_to_json(const struct layout *items, const void *slot)
{
    struct any_list list;
    memcpy(&list, slot, sizeof list);
    cJSON *array = list.len ? json_array() : NULL;
    for (size_t i = 0; i < list.len; i++)
        json_push(array, layout_to_json(items, list.at + i * items->size));
    return array;
}

static cJSON *number_to_json(const struct field *field, int64_t number)
{
    if (number == field->absent && !field->always)
        return NULL;
    return field->scale ? json_number((double)number / (double)field->scale) : json_int(number);
}

static cJSON *field_to_json(const struct field *field, const void *slot)
{
    int index;
    switch (field->type) {
    case FIELD_TEXT:
        return json_string(*(const char *const *)slot);
    case FIELD_FLAG:
        return *(const bool *)slot ? json_bool(true) : NULL;
    case FIELD_NUMBER:
        return number_to_json(field, *(const int64_t *)slot);
    case FIELD_TIME:
        return json_time(*(const int64_t *)slot);
    case FIELD_ENUM:
        memcpy(&index, slot, sizeof index);
        return json_string(field->names[index]);
    case FIELD_LIST:
        break;
    }
    return list_to_json(field->items, slot);
}

static void set_at(cJSON *object, const char *path, cJSON *value)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)(dot - path), path);
        if (!json_get(object, key))
            json_set(object, key, json_object());
        object = json_get(object, key);
    }
    json_set(object, path, value);
}

cJSON *layout_to_json(const struct layout *layout, const void *value)
{
    if (!*layout->fields->path) {
        cJSON *bare = field_to_json(layout->fields, value);
        return bare ? bare : json_null();
    }
    cJSON *object = json_object();
    for (const struct field *field = layout->fields; field < layout->fields + layout->count; field++) {
        cJSON *member = field_to_json(field, (const char *)value + field->offset);
        if (member)
            set_at(object, field->path, member);
    }
    return object;
}

void layout_read_list(const struct layout *items, void *list, struct json_reader *reader, const cJSON *json,
                      const char *path)
{
    const cJSON *array = json_read_array(reader, json, path), *item;
    struct any_list read = {.len = (size_t)cJSON_GetArraySize(array)};
    char *next = read.len ? arena_alloc(reader->arena, read.len, items->size) : NULL;
    read.at = next;
    for (item = next ? array->child : NULL; item; item = item->next, next += items->size)
        layout_from_json(items, next, reader, item);
    memcpy(list, &read, sizeof read);
}

static const char *read_text(const struct field *field, struct json_reader *reader, const cJSON *json)
{
    const char *text = field->is_shared ? json_text_at(json, field->path) : NULL;
    return text ? shared_text(reader->arena, text) : json_read_string(reader, json, field->path);
}

static int64_t read_number(const struct field *field, struct json_reader *reader, const cJSON *json)
{
    if (!field->scale)
        return json_read_int(reader, json, field->path, field->absent);
    double scaled = json_read_number(reader, json, field->path, NAN) * (double)field->scale;
    return isnan(scaled) ? field->absent : llround(fmax(fmin(scaled, 1e18), -1e18));
}

static int read_enum(const struct field *field, struct json_reader *reader, const cJSON *json)
{
    const char *name = json_text_at(json, field->path);
    if (!name) /* only to complain of another type; a name is not worth copying */
        json_read_string(reader, json, field->path);
    int index = name ? str_index(name, field->names, field->name_count) : 0;
    if (index < 0)
        json_complain(reader, "%s has the unknown value \"%s\"", field->path,
                      str_tidy(reader->arena, name, 64));
    return MAX(index, 0);
}

void layout_from_json(const struct layout *layout, void *value, struct json_reader *reader, const cJSON *json)
{
    for (const struct field *field = layout->fields; field < layout->fields + layout->count; field++) {
        void *slot = (char *)value + field->offset;
        switch (field->type) {
        case FIELD_TEXT:
            *(const char **)slot = read_text(field, reader, json);
            break;
        case FIELD_FLAG:
            *(bool *)slot = json_read_bool(reader, json, field->path);
            break;
        case FIELD_NUMBER:
            *(int64_t *)slot = read_number(field, reader, json);
            break;
        case FIELD_TIME:
            *(int64_t *)slot = json_read_time(reader, json, field->path);
            break;
        case FIELD_ENUM:
            memcpy(slot, &(int){read_enum(field, reader, json)}, sizeof(int));
            break;
        case FIELD_LIST:
            layout_read_list(field->items, slot, reader, json, field->path);
            break;
        }
    }
}
