#include "util/json_cut.h"

#include <string.h>

struct cutter {
    struct buf *out;
    const char *copied; /* the text before this has been dealt with */
    const char *end;
};

static const char *skip_space(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')
        at++;
    return at;
}

/* Each of the next three starts at the first byte of a value, and returns the byte after its last, or NULL
 * if the text ends first. */
static const char *skip_string(const char *at, const char *end)
{
    while ((at = memchr(at + 1, '"', (size_t)(end - at - 1)))) {
        const char *escapes = at;
        while (escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at + 1;
    }
    return NULL;
}

static const char *skip_value(const char *at, const char *end)
{
    static const signed char nesting[256] = {['{'] = 1, ['['] = 1, ['}'] = -1, [']'] = -1};
    ptrdiff_t depth = 0;
    do {
        if (at == end)
            return NULL;
        if (*at == '"')
            at = skip_string(at, end);
        else
            depth += nesting[(unsigned char)*at++];
    } while (at && depth);
    return at;
}

static const char *cut_within(struct cutter *cutter, const char *at, const struct json_cut *cuts);

static const struct json_cut *find(const struct json_cut *cuts, const char *key, size_t length)
{
    for (; cuts->key; cuts++)
        if (*cuts->key == *key && strlen(cuts->key) == length && memcmp(cuts->key, key, length) == 0)
            return cuts;
    return NULL;
}

static const char *pass_member(struct cutter *cutter, const char *value, const struct json_cut *cut)
{
    bool nests = *value == '{' || *value == '[';
    if (!nests && *value != '"')
        return value;
    if (cut && cut->inside && nests)
        return cut_within(cutter, value, cut->inside);
    const char *after = skip_value(value, cutter->end);
    if (after && cut && !cut->inside) {
        buf_add(cutter->out, cutter->copied, (size_t)(value - cutter->copied));
        buf_puts(cutter->out, "null");
        cutter->copied = after;
    }
    return after;
}

/* It recurses no deeper than the cuts do. */
static const char *cut_within(struct cutter *cutter, const char *at, const struct json_cut *cuts)
{
    ptrdiff_t depth = 0;
    do {
        if (at == cutter->end)
            return NULL;
        if (*at != '"') {
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
            at++;
            continue;
        }
        const char *key = at + 1;
        at = skip_string(at, cutter->end);
        const char *colon = at ? skip_space(at) : "";
        if (*colon == ':')
            at = pass_member(cutter, skip_space(colon + 1), find(cuts, key, (size_t)(at - 1 - key)));
    } while (at && depth > 0);
    return at;
}

void json_cut(struct buf *out, const char *text, size_t length, const struct json_cut *cuts)
{
    struct cutter cutter = {out, text, text + length};
    cut_within(&cutter, skip_space(text), cuts);
    buf_add(out, cutter.copied, (size_t)(cutter.end - cutter.copied));
}

const cJSON *json_parse_cut(struct arena *arena, const char *text, size_t length, const struct json_cut *cuts)
{
    if (!cuts)
        return json_parse_in(arena, text, length);
    struct buf rest = {0};
    json_cut(&rest, text, length, cuts);
    const cJSON *json = json_parse_in(arena, rest.data, rest.len);
    buf_fini(&rest);
    return json;
}
