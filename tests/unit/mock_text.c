#include "mock_text.h"

#include <stdlib.h>
#include <string.h>

void mock_assert_contains(const char *text, const char *part, int line)
{
    ck_assert_msg(str_contains(text, part), "line %d: \"%s\" is not in \"%.1000s\"", line, part,
                  str_or(text, ""));
}

void mock_assert_between(int64_t value, int64_t low, int64_t high, int line)
{
    ck_assert_msg(value >= low && value <= high, "line %d: %jd is not in %jd..%jd", line, (intmax_t)value,
                  (intmax_t)low, (intmax_t)high);
}

const char *mock_json(const char *text)
{
    char *json = arena_strdup(unit_arena, text);
    for (char *byte = json; *byte; byte++)
        if (*byte == '\'')
            *byte = '"';
    return json;
}

const char *mock_keep(char *text)
{
    const char *copy = arena_strdup(unit_arena, text);
    free(text);
    return copy;
}

const char *mock_print(const cJSON *item)
{
    return item ? mock_keep(json_print(item)) : "";
}

const char *mock_repeat(const char *text, size_t times)
{
    size_t length = strlen(text), total = length * times;
    char *repeated = arena_alloc(unit_arena, total + 1, 1);
    for (size_t i = 0; i < total; i++)
        repeated[i] = text[i % length];
    return repeated;
}
