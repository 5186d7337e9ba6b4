/* Text for people. It reaches a terminal only through a page, which turns every control character into a
 * space, so nothing that a user or a cluster wrote can act on the terminal. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "util/buf.h"

/* A style lasts until the next one or the end of the line. UTF-8 never uses these bytes. */
#define PLAIN "\365"
#define BOLD "\366"
#define DIM "\367"
#define RED "\370"
#define GREEN "\371"
#define YELLOW "\372"
#define BLUE "\373"
#define MAGENTA "\374"
#define CYAN "\375"

struct terminal {
    bool interactive; /* the cursor can be moved */
    bool colour, unicode;
    size_t columns, rows; /* 0 for a file or a pipe, where nothing is wrapped or left out */
};

struct terminal terminal_of(FILE *stream);

struct page {
    struct arena *arena;
    struct terminal terminal;
    struct buf text;
    bool wants_gap;
};

struct page page_for(struct arena *arena, FILE *stream);

/* The width for drawings, which need one even in a pipe. */
size_t page_width(const struct page *page);

void page_line(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);

/* One empty line, if there is text both before and after it. */
void page_gap(struct page *page);

/* `text` after `lead`, and after as many spaces on further lines. */
void page_wrap(struct page *page, const char *lead, const char *text);

/* Both empty the page. page_render() gives the bytes for its terminal, and with `clip` only what fits. */
const char *page_render(struct page *page, bool clip) NEVER_NULL;
void page_print(struct page *page, FILE *stream);

/* Without styles and control characters. NULL for NULL. */
const char *text_plain(struct arena *arena, const char *text);

/* In columns, styles not counted. */
size_t text_width(const char *text);
const char *text_repeat(struct arena *arena, const char *text, size_t count) NEVER_NULL;
