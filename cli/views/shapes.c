#include "views/shapes.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

text_list shapes_names(struct arena *arena)
{
    text_list names = {0};
    struct shape_family family;
    for (size_t i = 0; shape_family_at(arena, i, &family); i++) {
        words_add(arena, &names, family.name);
        LIST_EACH(const char *, alias, family.aliases)
            words_add(arena, &names, *alias);
    }
    return names;
}

static const char *without_size(struct arena *arena, const char *accelerator)
{
    const char *dash = strrchr(accelerator, '-');
    if (!dash || !isdigit((unsigned char)dash[1]))
        return accelerator;
    return arena_printf(arena, "%.*s", (int)(dash - accelerator), accelerator);
}

bool shapes_find_family(struct arena *arena, const char *accelerator, struct shape_family *out)
{
    const char *name = shape_generation(arena, without_size(arena, accelerator));
    for (size_t i = 0; shape_family_at(arena, i, out); i++)
        if (str_eq(out->name, name))
            return true;
    return false;
}

const char *shapes_sized_name(struct arena *arena, const struct shape_family *family,
                              const struct shape *shape)
{
    return arena_printf(arena, "%s-%" PRId64, family->name, shape->chips * family->cores);
}

const char *shapes_unknown(struct arena *arena, const char *accelerator)
{
    const char *guess = words_suggest(arena, without_size(arena, accelerator), shapes_names(arena));
    return arena_printf(arena, "there is no accelerator \"%s\"%s", accelerator,
                        str_or(guess, "; 'kubectl tpu shapes' lists them"));
}

static const char *in_terms_of_flags(struct arena *arena, const char *message)
{
    static const char *const terms[][2] = {
        {"spec.template: its containers request", "--chips-per-host asks for"}, {"spec.", "--"}};
    for (size_t i = 0; message && i < ARRAY_LEN(terms); i++) {
        const char *found = strstr(message, terms[i][0]);
        if (found)
            return arena_printf(arena, "%.*s%s%s", (int)(found - message), message, terms[i][1],
                                in_terms_of_flags(arena, found + strlen(terms[i][0])));
    }
    return message;
}

const char *shapes_read(struct arena *arena, const char *accelerator, const char *topology,
                        int64_t host_chips, struct shape *out)
{
    struct shape_family family;
    const char *problem = shape_resolve(arena, accelerator, topology, host_chips, out);
    if (problem)
        out->topology = NULL;
    if (!shapes_find_family(arena, accelerator, &family))
        return shapes_unknown(arena, accelerator);
    return in_terms_of_flags(arena, problem ? problem : shape_check(arena, out));
}

cJSON *shapes_to_json(struct arena *arena, const struct shape_family *family, const struct shape *shape)
{
    return JSON_OBJECT(
        {"accelerator", json_string(family->name)}, {"topology", json_string(shape->topology)},
        {"name", json_string(shapes_sized_name(arena, family, shape))},
        {"label", json_string(shape_label(shape))}, {"chips", json_int(shape->chips)},
        {"hosts", json_int(shape_hosts(shape))},
        {"memoryBytes", family->memory_bytes ? json_int(family->memory_bytes * shape->chips) : NULL});
}
