/* A growing text buffer. A zeroed one is empty. Whoever fills it from outside caps its length. */
#pragma once

#include "util/mem.h"

struct buf {
    char *data; /* NUL-terminated, or NULL before the first addition */
    size_t len, cap;
};

void buf_add(struct buf *buf, const void *bytes, size_t count);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_drop_front(struct buf *buf, size_t count);
void buf_fini(struct buf *buf); /* leaves it empty and usable */

/* Borrowed until the buffer next changes. */
const char *buf_text(const struct buf *buf) NEVER_NULL;

/* Both leave the buffer empty. The caller frees the result of buf_take(). */
char *buf_take(struct buf *buf) NEVER_NULL;
char *buf_move_to(struct buf *buf, struct arena *arena);
