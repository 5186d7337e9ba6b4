#include "api/selector.h"

#include <ctype.h>
#include <string.h>

#include "util/str.h"

#define VALUE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

enum { LONGEST_VALUE = 63, LONGEST_PREFIX = 253 };

static bool take(const char **text, const char *token)
{
    *text += strspn(*text, " \t");
    bool found = str_starts(*text, token);
    *text += found ? strlen(token) : 0;
    return found;
}

static const char *take_word(struct arena *arena, const char **text, const char *characters)
{
    take(text, "");
    int length = (int)strspn(*text, characters);
    *text += length;
    return arena_printf(arena, "%.*s", length, *text - length);
}

static bool take_requirement(struct arena *arena, const char **text, struct requirement *requirement)
{
    static const struct {
        const char *token;
        enum match_op op;
        bool takes_set;
    } operators[] = {{"==", OP_IN, false},      {"=", OP_IN, false}, {"!=", OP_NOT_IN, false},
                     {">", OP_GT, false},       {"<", OP_LT, false}, {"in", OP_IN, true},
                     {"notin", OP_NOT_IN, true}};
    bool is_negated = take(text, "!");
    *requirement = (struct requirement){take_word(arena, text, VALUE_CHARACTERS "/"),
                                        .op = is_negated ? OP_DOES_NOT_EXIST : OP_EXISTS};
    for (size_t i = 0; i < ARRAY_LEN(operators) && *requirement->key && !is_negated; i++) {
        if (!take(text, operators[i].token))
            continue;
        requirement->op = operators[i].op;
        if (operators[i].takes_set && !take(text, "("))
            return false;
        do {
            const char *value = take_word(arena, text, VALUE_CHARACTERS);
            *(const char **)LIST_GROW(arena, requirement->values) = value;
        } while (operators[i].takes_set && take(text, ","));
        int64_t bound;
        if (requirement->op == OP_GT || requirement->op == OP_LT)
            return str_to_int(requirement->values.at[0], &bound) == 0;
        return !operators[i].takes_set || take(text, ")");
    }
    return *requirement->key;
}

bool selector_parse(struct arena *arena, const char *text, requirement_list *selector)
{
    *selector = (requirement_list){0};
    take(&text, "");
    if (!*text)
        return true;
    do {
        struct requirement *requirement = LIST_GROW(arena, *selector);
        if (!take_requirement(arena, &text, requirement))
            return false;
    } while (take(&text, ","));
    return !*text;
}

bool label_value_is_valid(const char *value)
{
    size_t length = strlen(value);
    return !length || (length <= LONGEST_VALUE && strspn(value, VALUE_CHARACTERS) == length &&
                       isalnum((unsigned char)*value) && isalnum((unsigned char)value[length - 1]));
}

bool label_key_is_valid(const char *key)
{
    const char *slash = strchr(key, '/'), *name = slash ? slash + 1 : key;
    size_t prefix = strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789-.");
    return *name && label_value_is_valid(name) &&
           (!slash || (prefix && prefix <= LONGEST_PREFIX && key + prefix == slash));
}
