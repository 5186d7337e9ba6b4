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

void csv_add_object(struct arena *arena, struct buf *text, const cJSON *object, bool is_heading)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, object) {
        if (member != object->child)
            buf_puts(text, ",");
        if (is_heading || cJSON_IsString(member))
            csv_add_text(arena, text, is_heading ? member->string : member->valuestring);
        else if (cJSON_IsNumber(member))
            buf_printf(text, "%.15g", member->valuedouble);
    }
    buf_puts(text, "\n");
}
