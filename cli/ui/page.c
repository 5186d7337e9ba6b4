#include "ui/page.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "util/str.h"

enum { USUAL_COLUMNS = 80, USUAL_ROWS = 24, WIDEST_DRAWING = 120, NARROWEST_PARAGRAPH = 20 };

static const char styles[] = PLAIN BOLD DIM RED GREEN YELLOW BLUE MAGENTA CYAN;
static const char *const style_codes[] = {"0", "0;1", "0;2", "0;31", "0;32", "0;33", "0;34", "0;35", "0;36"};

/* Our glyphs, and what stands for each where the locale is not UTF-8. */
static const char *const plain_glyphs[][2] = {
    {"■", "#"}, {"□", "."}, {"▣", "o"}, {"█", "#"},  {"▒", "+"}, {"░", "."}, {"✓", "+"},
    {"✗", "x"}, {"▶", ">"}, {"·", "-"}, {"×", "x"},  {"…", "~"}, {"├", "|"}, {"└", "`"},
    {"│", "|"}, {"─", "-"}, {"◐", "-"}, {"◓", "\\"}, {"◑", "|"}, {"◒", "/"},
};

struct terminal terminal_of(FILE *stream)
{
    const char *locale = str_or(getenv("LC_ALL"), str_or(getenv("LC_CTYPE"), str_or(getenv("LANG"), "")));
    struct terminal terminal = {.unicode = strcasestr(locale, "utf-8") || strcasestr(locale, "utf8")};
    if (!isatty(fileno(stream)))
        return terminal;
    struct winsize size = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    terminal.columns = size.ws_col ? size.ws_col : USUAL_COLUMNS;
    terminal.rows = size.ws_row ? size.ws_row : USUAL_ROWS;
    terminal.interactive = !str_eq(getenv("TERM"), "dumb");
    terminal.colour = terminal.interactive && !str_or(getenv("NO_COLOR"), NULL);
    return terminal;
}

struct page page_for(struct arena *arena, FILE *stream)
{
    return (struct page){.arena = arena, .terminal = terminal_of(stream)};
}

size_t page_width(const struct page *page)
{
    return page->terminal.columns ? MIN(page->terminal.columns, WIDEST_DRAWING) : USUAL_COLUMNS;
}

/* One character or style. */
struct glyph {
    char text[5];  /* what to show for it */
    size_t length; /* in the source */
    size_t width;
    bool is_style;
};

static struct glyph glyph_at(const char *text)
{
    if (strchr(styles, *text))
        return (struct glyph){.text = {*text}, .length = 1, .is_style = true};
    unsigned char lead = (unsigned char)*text;
    struct glyph glyph = {.length = strnlen(text, 1U + (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0))};
    memcpy(glyph.text, text, glyph.length);
    wchar_t code = 0;
    mbrtowc(&code, glyph.text, glyph.length, &(mbstate_t){0});
    if (!str_is_printable(glyph.text))
        return (struct glyph){.text = " ", .length = 1, .width = 1};
    int width = code ? wcwidth(code) : 1;
    glyph.width = width < 0 ? 1 : (size_t)width;
    return glyph;
}

/* How many bytes of the first line fit into that many columns. */
static size_t fitting_length(const char *text, size_t columns, char end)
{
    size_t length = 0;
    for (size_t width = 0; text[length] && text[length] != end;) {
        struct glyph glyph = glyph_at(text + length);
        width += glyph.width;
        if (width > columns)
            break;
        length += glyph.length;
    }
    return length;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (struct glyph glyph; *text; text += glyph.length) {
        glyph = glyph_at(text);
        width += glyph.width;
    }
    return width;
}

const char *text_plain(struct arena *arena, const char *text)
{
    if (!text || str_is_printable(text))
        return text;
    struct buf plain = {0};
    for (struct glyph glyph; *text; text += glyph.length) {
        glyph = glyph_at(text);
        buf_puts(&plain, glyph.is_style ? "" : glyph.text);
    }
    return str_or(buf_move_to(&plain, arena), "");
}

const char *text_repeat(struct arena *arena, const char *text, size_t count)
{
    struct buf repeated = {0};
    while (count--)
        buf_puts(&repeated, text);
    return str_or(buf_move_to(&repeated, arena), "");
}

void page_line(struct page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(page->arena, format, args);
    va_end(args);
    struct buf *out = &page->text;
    if (page->wants_gap && out->len)
        buf_puts(out, "\n");
    page->wants_gap = false;
    size_t visible_end = out->len;
    for (struct glyph glyph; *text; text += glyph.length) {
        glyph = glyph_at(text);
        buf_puts(out, glyph.text);
        if (!glyph.is_style && *glyph.text != ' ')
            visible_end = out->len;
    }
    out->len = visible_end;
    buf_puts(out, "\n");
}

void page_gap(struct page *page)
{
    page->wants_gap = true;
}

/* A word that is longer than the line stays whole, since it may be a name to copy. */
static size_t first_line_length(const char *text, size_t columns)
{
    size_t length = fitting_length(text, columns, '\0');
    if (!text[length])
        return length;
    const char *space = memrchr(text + 1, ' ', length);
    return space ? (size_t)(space - text) : length + strcspn(text + length, " ");
}

void page_wrap(struct page *page, const char *lead, const char *text)
{
    size_t indent = text_width(lead), columns = page->terminal.columns;
    size_t room = columns >= indent + NARROWEST_PARAGRAPH ? columns - indent : SIZE_MAX;
    char style = *PLAIN;
    do {
        size_t length = first_line_length(text, room);
        page_line(page, "%s%c%.*s", lead, style, (int)length, text);
        for (; length; length--, text++)
            if (strchr(styles, *text))
                style = *text;
        text += strspn(text, " ");
        lead = text_repeat(page->arena, " ", indent);
    } while (*text);
}

static const char *plain_glyph(const char *text)
{
    for (size_t i = 0; i < ARRAY_LEN(plain_glyphs); i++)
        if (str_eq(text, plain_glyphs[i][0]))
            return plain_glyphs[i][1];
    return text;
}

static void render_line(const struct terminal *terminal, const char *text, size_t length, struct buf *out)
{
    char wanted = *PLAIN, shown = *PLAIN;
    for (size_t at = 0; at < length;) {
        struct glyph glyph = glyph_at(text + at);
        at += glyph.length;
        if (glyph.is_style) {
            wanted = *glyph.text;
            continue;
        }
        if (terminal->colour && wanted != shown) {
            buf_printf(out, "\033[%sm", style_codes[strchr(styles, wanted) - styles]);
            shown = wanted;
        }
        buf_puts(out, terminal->unicode ? glyph.text : plain_glyph(glyph.text));
    }
    if (shown != *PLAIN)
        buf_puts(out, "\033[0m");
}

const char *page_render(struct page *page, bool clip)
{
    const struct terminal *terminal = &page->terminal;
    struct buf out = {0};
    size_t row = 0;
    for (const char *line = buf_text(&page->text); *line; line += strcspn(line, "\n") + 1) {
        size_t length = strcspn(line, "\n");
        if (clip && ++row == terminal->rows && line[length + 1]) {
            render_line(terminal, DIM "…", strlen(DIM "…"), &out);
            break;
        }
        bool cut = clip && fitting_length(line, terminal->columns, '\n') < length;
        render_line(terminal, line, cut ? fitting_length(line, terminal->columns - 1, '\n') : length, &out);
        if (cut)
            render_line(terminal, "…", strlen("…"), &out);
        buf_puts(&out, "\n");
    }
    buf_fini(&page->text);
    return str_or(buf_move_to(&out, page->arena), "");
}

void page_print(struct page *page, FILE *stream)
{
    fputs(page_render(page, false), stream);
    fflush(stream);
}
