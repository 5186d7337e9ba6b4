#include "util/json_scan.h"

#include <string.h>

enum token { PLAIN, QUOTE, OPENER, CLOSER, SEPARATOR };

static const unsigned char tokens[256] = {['"'] = QUOTE,  ['{'] = OPENER,    ['['] = OPENER,   ['}'] = CLOSER,
                                          [']'] = CLOSER, [','] = SEPARATOR, [':'] = SEPARATOR};

/* Most of the text is strings, so memchr() does most of the work. Returns the byte after the closing quote.
 */
static inline const char *pass_string(struct json_scan *scan, const char *at, const char *end)
{
    at += scan->escaped;
    for (;;) {
        const char *quote = memchr(at, '"', (size_t)(end - at)), *stop = quote ? quote : end, *escapes = stop;
        while (escapes > at && escapes[-1] == '\\')
            escapes--;
        bool is_escaped = (stop - escapes) % 2;
        if (!quote || !is_escaped) {
            scan->in_string = !quote;
            scan->escaped = is_escaped;
            return quote ? quote + 1 : end;
        }
        at = quote + 1;
    }
}

const char *json_scan_next(struct json_scan *scan, const char *at, const char *end, size_t depth)
{
    struct json_scan state = *scan; /* a local stays in registers, and this loop sees every byte of a list */
    if (state.in_string && at < end)
        at = pass_string(&state, at, end);
    while (at < end) {
        enum token token = tokens[(unsigned char)*at];
        if (token == QUOTE) {
            at = pass_string(&state, at + 1, end);
            continue;
        }
        state.depth -= token == CLOSER && state.depth;
        bool is_found = token != PLAIN && state.depth <= depth;
        state.depth += token == OPENER;
        if (is_found)
            break;
        at++;
    }
    *scan = state;
    return at;
}
