#include "kube/split.h"

#include <string.h>

enum {
    ITEMS_DEPTH = 2,    /* inside {"items":[ */
    OUTLINE_DEPTH = 64, /* beyond any field of a real schema, and far short of cJSON's limit */
    KEPT_BYTES = 64U << 10U,
};

static void add_capped(struct buf *buf, const char *bytes, size_t count)
{
    buf_add(buf, bytes, MIN(count, KUBE_MAX_PIECE_BYTES - buf->len));
}

static void drop_finished_piece(struct kube_splitter *splitter)
{
    if (!splitter->complete)
        return;
    splitter->complete = false;
    buf_drop_front(&splitter->piece, splitter->piece.len);
    if (splitter->piece.cap > KEPT_BYTES)
        buf_fini(&splitter->piece);
}

/* False for a blank piece, which is dropped. */
static bool finish_piece(struct kube_splitter *splitter)
{
    splitter->complete = true;
    if (strspn(buf_text(&splitter->piece), " \t\r\n") < splitter->piece.len)
        return true;
    drop_finished_piece(splitter);
    return false;
}

bool kube_split_line(struct kube_splitter *splitter, const char **bytes, const char *end)
{
    drop_finished_piece(splitter);
    while (*bytes < end) {
        const char *newline = memchr(*bytes, '\n', (size_t)(end - *bytes));
        add_capped(&splitter->piece, *bytes, (size_t)((newline ? newline : end) - *bytes));
        *bytes = newline ? newline + 1 : end;
        if (newline && finish_piece(splitter))
            return true;
    }
    return false;
}

static bool ends_with(const struct buf *buf, const char *suffix)
{
    size_t length = strlen(suffix);
    return buf->len >= length && memcmp(buf->data + buf->len - length, suffix, length) == 0;
}

static void scan_envelope(struct kube_splitter *splitter, char byte)
{
    json_scan_next(&splitter->scan, &byte, &byte + 1, 0);
    bool outside_strings = !splitter->scan.in_string;
    if (outside_strings && byte && strchr(" \t\r\n", byte))
        return;
    add_capped(&splitter->envelope, &byte, 1);
    if (outside_strings && splitter->scan.depth == ITEMS_DEPTH)
        splitter->in_items =
            ends_with(&splitter->envelope, "{\"items\":[") || ends_with(&splitter->envelope, ",\"items\":[");
}

/* Returns the comma or bracket after the present item, or `end`. */
static const char *scan_item(struct json_scan *scan, const char *at, const char *end)
{
    at = json_scan_next(scan, at, end, ITEMS_DEPTH);
    while (at != end && *at != ',' && scan->depth >= ITEMS_DEPTH)
        at = json_scan_next(scan, at + 1, end, ITEMS_DEPTH);
    return at;
}

bool kube_split_item(struct kube_splitter *splitter, const char **bytes, const char *end)
{
    drop_finished_piece(splitter);
    while (*bytes < end) {
        if (!splitter->in_items) {
            scan_envelope(splitter, *(*bytes)++);
            continue;
        }
        const char *stop = scan_item(&splitter->scan, *bytes, end);
        add_capped(&splitter->piece, *bytes, (size_t)(stop - *bytes));
        *bytes = stop;
        if (stop == end)
            break;
        ++*bytes;
        if (*stop != ',') {
            splitter->in_items = false;
            add_capped(&splitter->envelope, stop, 1);
        }
        if (finish_piece(splitter))
            return true;
    }
    return false;
}

const cJSON *kube_split_outline(struct arena *arena, const struct buf *piece)
{
    struct buf text = {0};
    struct json_scan scan = {0};
    for (const char *at = buf_text(piece), *end = at + piece->len; at < end;) {
        bool is_too_deep = scan.depth > OUTLINE_DEPTH;
        const char *found = json_scan_next(&scan, at, end, OUTLINE_DEPTH), *after = found + (found < end);
        if (is_too_deep)
            buf_puts(&text, "null");
        else
            buf_add(&text, at, (size_t)((scan.depth > OUTLINE_DEPTH ? found : after) - at));
        at = after;
    }
    const cJSON *outline = json_parse_in(arena, buf_text(&text), text.len);
    buf_fini(&text);
    return outline;
}

void kube_splitter_fini(struct kube_splitter *splitter)
{
    buf_fini(&splitter->piece);
    buf_fini(&splitter->envelope);
    *splitter = (struct kube_splitter){0};
}
