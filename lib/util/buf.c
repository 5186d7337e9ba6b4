#include "util/buf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *make_room(struct buf *buf, size_t count)
{
    if (!buf->data || buf->len + count >= buf->cap) {
        buf->cap = MAX(MAX(buf->cap * 2, 64), buf->len + count + 1);
        buf->data = xreallocarray(buf->data, buf->cap, 1);
    }
    return buf->data + buf->len;
}

void buf_add(struct buf *buf, const void *bytes, size_t count)
{
    char *end = make_room(buf, count);
    if (count)
        memcpy(end, bytes, count);
    end[count] = '\0';
    buf->len += count;
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char usual[USUAL_TEXT_BYTES];
    size_t count = (size_t)vsnprintf(usual, sizeof usual, format, args);
    va_end(args);
    if (count < sizeof usual) {
        buf_add(buf, usual, count);
        return;
    }
    va_start(args, format);
    vsnprintf(make_room(buf, count), count + 1, format, args);
    va_end(args);
    buf->len += count;
}

void buf_drop_front(struct buf *buf, size_t count)
{
    count = MIN(count, buf->len);
    if (!count)
        return;
    buf->len -= count;
    memmove(buf->data, buf->data + count, buf->len + 1);
}

void buf_fini(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    char *text = buf->data ? buf->data : xcalloc(1, 1);
    *buf = (struct buf){0};
    return text;
}

char *buf_move_to(struct buf *buf, struct arena *arena)
{
    char *text = arena_strdup(arena, buf_text(buf));
    buf_fini(buf);
    return text;
}
