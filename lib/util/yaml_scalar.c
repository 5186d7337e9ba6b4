#include "util/yaml_scalar.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/base64.h"
#include "util/str.h"

#define DIGITS "0123456789"
#define IS_ONE_OF(text, words) (str_index(text, words, ARRAY_LEN(words)) >= 0)

static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
static const char *const trues[] = {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"};
static const char *const falses[] = {"n",   "N",   "no",    "No",    "NO",   "off",
                                     "Off", "OFF", "false", "False", "FALSE"};
static const char *const infinities[] = {".inf", ".Inf", ".INF"};
static const char *const not_numbers[] = {".nan", ".NaN", ".NAN"};

static const char *after_sign(const char *text)
{
    return text + (*text == '+' || *text == '-');
}

static cJSON *read_integer(const char *text)
{
    static const struct {
        const char *prefix, *digits;
        int base;
    } forms[] = {
        {"0x", DIGITS "abcdefABCDEF", 16},
        {"0o", "01234567", 8},
        {"0b", "01", 2},
        {"0", "01234567", 8},
        {"", DIGITS, 10},
    };
    const char *digits = after_sign(text);
    size_t form = 0;
    while (strncasecmp(digits, forms[form].prefix, strlen(forms[form].prefix)) != 0)
        form++;
    digits += strlen(forms[form].prefix);
    if (!*digits || digits[strspn(digits, forms[form].digits)])
        return NULL;
    errno = 0;
    int64_t value = strtoll(digits, NULL, forms[form].base);
    return errno ? NULL : json_int(*text == '-' ? -value : value);
}

static cJSON *read_float(const char *text)
{
    char *end = NULL;
    if (text[strspn(text, DIGITS "+-.eE")])
        return NULL;
    double value = strtod(text, &end);
    return end > text && !*end && isfinite(value) ? json_number(value) : NULL;
}

static cJSON *read_number(const char *text)
{
    if (!strchr(DIGITS "+-.", *text))
        return NULL;
    char *bare = xcalloc(strlen(text) + 1, 1);
    for (char *out = bare; *text; text++)
        if (*text != '_')
            *out++ = *text;
    cJSON *number = read_integer(bare);
    if (!number)
        number = read_float(bare);
    free(bare);
    return number;
}

static cJSON *infer(const char *text, const char **problem)
{
    if (IS_ONE_OF(text, nulls))
        return json_null();
    if (IS_ONE_OF(text, trues) || IS_ONE_OF(text, falses))
        return json_bool(IS_ONE_OF(text, trues));
    if (IS_ONE_OF(after_sign(text), infinities) || IS_ONE_OF(text, not_numbers)) {
        *problem = "JSON has no such number; quote it to make it a string";
        return NULL;
    }
    cJSON *number = read_number(text);
    return number ? number : json_string(text);
}

static cJSON *read_binary(const char *text, const char **problem)
{
    struct arena *arena = arena_new();
    cJSON *value = json_string(base64_decode(arena, text));
    arena_free(arena);
    if (!value)
        *problem = "a !!binary value must be text in base64";
    return value;
}

static bool fits_tag(const cJSON *value, const char *type)
{
    if (str_eq(type, "null"))
        return cJSON_IsNull(value);
    if (str_eq(type, "bool"))
        return cJSON_IsBool(value);
    if (cJSON_IsNumber(value))
        return str_eq(type, "float") || value->valuedouble == floor(value->valuedouble);
    return cJSON_IsRaw(value);
}

cJSON *yaml_scalar_to_json(const char *text, const char *tag, bool plain, const char **problem)
{
    static const char standard[] = "tag:yaml.org,2002:";
    static const char *const checked[] = {"null", "bool", "int", "float"};
    if (!tag)
        return plain ? infer(text, problem) : json_string(text);

    const char *type = str_starts(tag, standard) ? tag + strlen(standard) : "str";
    if (str_eq(type, "binary"))
        return read_binary(text, problem);
    if (!IS_ONE_OF(type, checked))
        return json_string(text);
    cJSON *value = infer(text, problem);
    if (fits_tag(value, type))
        return value;
    cJSON_Delete(value);
    *problem = "the value is not of the type that its tag names";
    return NULL;
}
