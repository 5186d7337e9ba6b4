#include "util/yaml_cause.h"

#include <inttypes.h>
#include <string.h>

#include "util/str.h"

static bool looks_like_a_space(uint32_t code)
{
    return code == 0xa0 || (code >= 0x2000 && code <= 0x200b) || code == 0x202f || code == 0x205f ||
           code == 0x3000;
}

/* One at either end of the text, or after a space, a colon or a leading dash: where YAML gives spaces a
 * meaning. */
static const char *false_space(struct arena *arena, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        uint32_t code;
        size_t size = str_character(text + i, &code);
        if (size && looks_like_a_space(code) &&
            (!i || i + size == length || strchr(" :", text[i - 1]) ||
             (text[i - 1] == '-' && strspn(text, " -") == i)))
            return arena_printf(
                arena, "%s (U+%04" PRIX32 ") stands where YAML needs a plain space or none; retype it",
                code == 0xa0 ? "a no-break space" : "a Unicode space", code);
    }
    return NULL;
}

const char *yaml_cause_in_scalar(struct arena *arena, const char *scalar)
{
    return false_space(arena, scalar, strlen(scalar));
}

static const char *cause_in_line(struct arena *arena, const char *line, bool has_failed)
{
    size_t indent = strspn(line, " \t");
    if (str_starts(line, "```") || (has_failed && str_starts(line + indent, "```")))
        return "``` is a Markdown fence, not YAML; remove the lines that start with it";
    if (has_failed && memchr(line, '\t', strspn(line, " \t-")))
        return "it is indented with a tab, and YAML takes only spaces";
    return line[indent] == '#' ? NULL : false_space(arena, line, strcspn(line, "\"'"));
}

const char *yaml_cause_of_failure(struct arena *arena, const char *text, size_t length, size_t line)
{
    char *rest = memcpy(arena_alloc(arena, length + 1, 1), text, length);
    const char *found = NULL;
    size_t found_at = 0;
    rest += str_starts(rest, "\xef\xbb\xbf") ? 3 : 0;
    /* The parser may go on for some lines past the cause, and the nearest is the likeliest. */
    for (size_t number = 1; rest && number <= line; number++) {
        const char *cause = cause_in_line(arena, strsep(&rest, "\n"), number == line);
        found_at = cause ? number : found_at;
        found = cause ? cause : found;
    }
    return found ? arena_printf(arena, "line %zu: %s", found_at, found) : NULL;
}
