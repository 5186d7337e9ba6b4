/* For the views that the dashboard gets as JSON. Each gives NULL, which leaves a member out, for nothing. */
#pragma once

#include "ui/page.h"
#include "util/json.h"
#include "util/list.h"
#include "util/str.h"

static inline cJSON *data_text(struct arena *arena, const char *styled)
{
    return json_string(text_plain(arena, str_or(styled, NULL)));
}

/* A count, or a time in Unix milliseconds. */
static inline cJSON *data_number(int64_t number)
{
    return number > 0 ? json_int(number) : NULL;
}

static inline cJSON *data_texts(text_list texts)
{
    cJSON *array = texts.len ? json_array() : NULL;
    LIST_EACH(const char *, text, texts)
        json_push(array, json_string(*text));
    return array;
}
