#include "util/str.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

int str_order(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

bool str_eq(const char *a, const char *b)
{
    return a == b || str_order(a, b) == 0;
}

bool str_starts(const char *text, const char *prefix)
{
    return strncmp(str_or(text, ""), prefix, strlen(prefix)) == 0;
}

bool str_ends(const char *text, const char *suffix)
{
    text = str_or(text, "");
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool str_contains(const char *text, const char *part)
{
    return strstr(str_or(text, ""), part) != NULL;
}

int str_index(const char *text, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (str_eq(text, names[i]))
            return (int)i;
    return -1;
}

void str_set(char **slot, const char *text)
{
    char *copy = xstrdup(text);
    free(*slot);
    *slot = copy;
}

int str_to_int(const char *text, int64_t *value)
{
    if (!text || !isdigit((unsigned char)text[text[0] == '-']))
        return -EINVAL;
    char *end;
    errno = 0;
    long long parsed = strtoll(text, &end, 10);
    if (*end)
        return -EINVAL;
    if (errno)
        return -ERANGE;
    *value = parsed;
    return 0;
}

/* FNV-1a. The terminator is hashed too, so that "a","bc" differs from "ab","c". */
uint64_t str_hash(uint64_t hash, const char *text)
{
    const uint64_t prime = 0x100000001b3U;
    hash ^= 0xcbf29ce484222325U;
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * prime;
    return hash * prime;
}

size_t str_character(const char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *)text;
    *code = byte[0];
    if (byte[0] < 0xc0 || byte[0] >= 0xf8)
        return byte[0] < 0x80;
    size_t length = 2U + (byte[0] >= 0xe0) + (byte[0] >= 0xf0);
    *code = byte[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((byte[i] & 0xc0U) != 0x80)
            return 0;
        *code = *code << 6U | (byte[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code >= smallest[length] && *code <= 0x10ffff && !surrogate ? length : 0;
}

bool str_is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* The length of the printable UTF-8 character at `text`, or 0 if there is none. */
static size_t printable_length(const char *text)
{
    uint32_t code;
    size_t length = str_character(text, &code);
    return str_is_control(code) ? 0 : length;
}

bool str_is_printable(const char *text)
{
    for (size_t length; *text; text += length) {
        length = printable_length(text);
        if (!length)
            return false;
    }
    return true;
}

char *str_tidy(struct arena *arena, const char *text, size_t max_bytes)
{
    static const char ellipsis[] = "...";
    text = str_or(text, "");
    size_t whole = strlen(text), used = 0;
    size_t room = whole <= max_bytes ? whole : max_bytes - strlen(ellipsis);
    char *tidy = arena_alloc(arena, room + sizeof ellipsis, 1);
    while (*text) {
        size_t length = printable_length(text), step = MAX(length, 1);
        if (used + step > room)
            break;
        memcpy(tidy + used, length ? text : " ", step);
        used += step;
        uint32_t code;
        text += length ? length : MAX(str_character(text, &code), 1);
    }
    while (used && tidy[used - 1] == ' ')
        tidy[--used] = '\0';
    if (*text)
        memcpy(tidy + used, ellipsis, sizeof ellipsis);
    return tidy;
}
