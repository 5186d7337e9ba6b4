#include "sweep.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "ui/words.h"
#include "util/str.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct variable {
    const char *name;
    text_list values;
};

static char *trimmed(char *text)
{
    text += strspn(text, " ");
    for (size_t end = strlen(text); end && text[end - 1] == ' '; end--)
        text[end - 1] = '\0';
    return text;
}

/* Anything else with two dots, such as a path, is one value. */
static const char *add_values(struct arena *arena, const char *text, text_list *values)
{
    const char *dots = strstr(text, "..");
    if (!dots || !isdigit((unsigned char)text[*text == '-']) || text[strspn(text, "0123456789.-+e")]) {
        words_add(arena, values, text);
        return NULL;
    }
    int64_t first = 0, last = 0;
    if (str_to_int(arena_printf(arena, "%.*s", (int)(dots - text), text), &first) ||
        str_to_int(dots + 2, &last) || first > last || first < INT32_MIN || last > UINT32_MAX)
        return arena_printf(
            arena, "--sweep takes a range of whole numbers that rises, such as seed=1..100, not \"%s\"",
            text);
    for (int64_t value = first; value <= last && values->len <= MOST_VARIANTS; value++)
        words_add(arena, values, arena_printf(arena, "%" PRId64, value));
    return NULL;
}

static const char *read_variable(struct arena *arena, const char *flag, struct variable *variable)
{
    const char *wrong = arena_printf(
        arena, "--sweep takes a variable and its values, such as lr=1e-3,3e-4 or seed=1..100, not \"%s\"",
        flag);
    char *rest = arena_strdup(arena, flag);
    const char *name = variable->name = trimmed(strsep(&rest, "="));
    if (!rest || !strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789.-")])
        return wrong;
    const char *problem = NULL;
    while (rest && !problem) {
        const char *value = trimmed(strsep(&rest, ","));
        problem = *value ? add_values(arena, value, &variable->values) : wrong;
    }
    return problem;
}

const char *sweep_read(struct arena *arena, text_list flags, struct sweep *sweep)
{
    *sweep = (struct sweep){.count = flags.len > 0};
    LIST_EACH(const char *, flag, flags) {
        struct variable *variable = arena_alloc(arena, 1, sizeof *variable);
        const char *problem = read_variable(arena, *flag, variable);
        if (problem)
            return problem;
        VEC_EACH(struct variable, other, &sweep->variables)
            if (str_eq(other->name, variable->name))
                return arena_printf(arena, "--sweep names %s twice; list its values together, as in %s=1,2",
                                    other->name, other->name);
        vec_push_in(arena, &sweep->variables, variable);
        sweep->count *= variable->values.len;
        if (sweep->count > MOST_VARIANTS)
            return arena_printf(arena,
                                "--sweep makes more than %d jobs; submit it in parts, as with seed=1..100",
                                MOST_VARIANTS);
    }
    return NULL;
}

label_list sweep_variant(struct arena *arena, const struct sweep *sweep, size_t index)
{
    struct label *values = arena_alloc(arena, sweep->variables.len + 1, sizeof *values);
    for (size_t i = sweep->variables.len; i > 0; i--) {
        const struct variable *variable = sweep->variables.at[i - 1];
        values[i - 1] = (struct label){variable->name, variable->values.at[index % variable->values.len]};
        index /= variable->values.len;
    }
    return (label_list){values, sweep->variables.len};
}
