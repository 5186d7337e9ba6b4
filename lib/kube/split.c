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
    bool outside_strings = json_scan_step(&splitter->scan, byte);
    if (outside_strings && byte && strchr(" \t\r\n", byte))
        return;
    add_capped(&splitter->envelope, &byte, 1);
    if (outside_strings && splitter->scan.depth == ITEMS_DEPTH)
        splitter->in_items =
            ends_with(&splitter->envelope, "{\"items\":[") || ends_with(&splitter->envelope, ",\"items\":[");
}

/* Returns the comma or bracket after the present item, or `end`. */
static const char *scan_item(struct json_scan *state, const char *at, const char *end)
{
    struct json_scan scan = *state; /* a local stays in registers, and this loop sees every byte of a list */
    for (; at < end; at++)
        if (json_scan_step(&scan, *at) &&
            (scan.depth < ITEMS_DEPTH || (scan.depth == ITEMS_DEPTH && *at == ',')))
            break;
    *state = scan;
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
    for (size_t i = 0; i < piece->len; i++) {
        size_t depth_before = scan.depth;
        json_scan_step(&scan, piece->data[i]);
        if (depth_before <= OUTLINE_DEPTH && scan.depth <= OUTLINE_DEPTH)
            buf_add(&text, &piece->data[i], 1);
        else if (depth_before <= OUTLINE_DEPTH)
            buf_puts(&text, "null");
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
