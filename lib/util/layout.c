#include "util/layout.h"

#include <string.h>

#include "util/str.h"

static const struct field bare_text[] = {{.path = "", .type = FIELD_TEXT}};
static const struct field bare_time[] = {{.path = "", .type = FIELD_TIME}};
const struct layout text_layout = LAYOUT(const char *, bare_text);
const struct layout time_layout = LAYOUT(int64_t, bare_time);

void layout_clear(const struct layout *layout, void *value)
{
    memset(value, 0, layout->size);
    for (const struct field *field = layout->fields; field < layout->fields + layout->count; field++)
        if (field->type == FIELD_NUMBER)
            memcpy((char *)value + field->offset, &field->absent, sizeof field->absent);
}

static void deepen(const struct layout *layout, char *value, struct arena *arena)
{
    for (const struct field *field = layout->fields; field < layout->fields + layout->count; field++) {
        void *slot = value + field->offset;
        if (field->type == FIELD_TEXT) {
            *(const char **)slot = arena_strdup(arena, *(const char **)slot);
        } else if (field->type == FIELD_LIST) {
            struct any_list list;
            memcpy(&list, slot, sizeof list);
            char *items = list.len ? arena_copy(arena, list.at, list.len, field->items->size) : NULL;
            for (size_t i = 0; i < list.len; i++)
                deepen(field->items, items + i * field->items->size, arena);
            list.at = items;
            memcpy(slot, &list, sizeof list);
        }
    }
}

void *layout_clone(const struct layout *layout, const void *value, struct arena *arena)
{
    void *copy = arena_copy(arena, value, 1, layout->size);
    deepen(layout, copy, arena);
    return copy;
}

static bool lists_equal(const struct layout *items, const void *slot_a, const void *slot_b)
{
    struct any_list a, b;
    memcpy(&a, slot_a, sizeof a);
    memcpy(&b, slot_b, sizeof b);
    if (a.len != b.len)
        return false;
    for (size_t i = 0; i < a.len && a.at != b.at; i++)
        if (!layout_equal(items, a.at + i * items->size, b.at + i * items->size))
            return false;
    return true;
}

static bool fields_equal(const struct field *field, const void *a, const void *b)
{
    switch (field->type) {
    case FIELD_TEXT:
        return str_eq(*(const char *const *)a, *(const char *const *)b);
    case FIELD_FLAG:
        return *(const bool *)a == *(const bool *)b;
    case FIELD_ENUM:
        return memcmp(a, b, sizeof(int)) == 0;
    case FIELD_LIST:
        return lists_equal(field->items, a, b);
    case FIELD_NUMBER:
    case FIELD_TIME:
        break;
    }
    return *(const int64_t *)a == *(const int64_t *)b;
}

bool layout_equal(const struct layout *layout, const void *a, const void *b)
{
    if (memcmp(a, b, layout->size) == 0)
        return true;
    for (const struct field *field = layout->fields; field < layout->fields + layout->count; field++)
        if (!fields_equal(field, (const char *)a + field->offset, (const char *)b + field->offset))
            return false;
    return true;
}
