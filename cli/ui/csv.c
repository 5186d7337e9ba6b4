#include "ui/csv.h"

#include <string.h>

#include "util/str.h"

enum { MOST_FIELD_BYTES = 4096 };

void csv_add_text(struct arena *arena, struct buf *line, const char *text)
{
    text = str_tidy(arena, text, MOST_FIELD_BYTES);
    bool quoted = strpbrk(text, ",;\" ") != NULL;
    if (quoted)
        buf_puts(line, "\"");
    if (strspn(text + strspn(text, " "), "=+-@"))
        buf_puts(line, "'");
    for (; *text; text++)
        buf_add(line, *text == '"' ? "\"\"" : text, 1U + (*text == '"'));
    if (quoted)
        buf_puts(line, "\"");
}
