#include "util/json_cut.h"

#include <stdint.h>
#include <string.h>

#include "util/json_scan.h"

struct cutter {
    struct buf *out;
    struct json_scan scan;
    const char *copied; /* the text before this has been dealt with */
    const char *at, *end;
};

static const char *skip_space(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')
        at++;
    return at;
}

/* Returns what json_scan_next() finds, or NULL. */
static const char *next(struct cutter *cutter, size_t depth)
{
    const char *found = json_scan_next(&cutter->scan, cutter->at, cutter->end, depth);
    cutter->at = found + (found != cutter->end);
    return found != cutter->end ? found : NULL;
}

/* `key` is in its quotes. */
static const struct json_cut *find(const struct json_cut *cuts, const char *key)
{
    for (; *key == '"' && cuts->key; cuts++) {
        size_t length = *cuts->key == key[1] ? strlen(cuts->key) : 0;
        if (length && strncmp(cuts->key, key + 1, length) == 0 && key[1 + length] == '"')
            return cuts;
    }
    return NULL;
}

/* Goes through the map or list that comes next. It recurses no deeper than the cuts do. */
static void cut_within(struct cutter *cutter, const struct json_cut *cuts)
{
    size_t outside = cutter->scan.depth;
    for (;;) {
        const char *key = cutter->at, *found = next(cutter, SIZE_MAX);
        if (!found || cutter->scan.depth <= outside)
            return;
        if (*found != ':')
            continue;
        const struct json_cut *cut = find(cuts, skip_space(key));
        const char *value = skip_space(cutter->at);
        bool nests = *value == '{' || *value == '[';
        if (cut && cut->inside && nests) {
            cut_within(cutter, cut->inside);
            continue;
        }
        size_t depth = cutter->scan.depth;
        if (nests) {
            next(cutter, depth);
            if (!next(cutter, depth)) /* the bracket that closes it */
                return;
        }
        if (!cut || cut->inside || (!nests && *value != '"'))
            continue;
        struct json_scan ahead = cutter->scan;
        const char *after = nests ? cutter->at : json_scan_next(&ahead, value, cutter->end, depth);
        if (ahead.in_string)
            return;
        buf_add(cutter->out, cutter->copied, (size_t)(value - cutter->copied));
        buf_puts(cutter->out, "null");
        cutter->copied = cutter->at = after;
    }
}

void json_cut(struct buf *out, const char *text, size_t length, const struct json_cut *cuts)
{
    struct cutter cutter = {.out = out, .copied = text, .at = text, .end = text + length};
    cut_within(&cutter, cuts);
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
