#include "util/base64.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    char *encoded = arena_alloc(arena, length / 3 * 4 + 5, 1), *out = encoded;
    for (size_t start = 0; start < length; start += 3) {
        size_t count = MIN(length - start, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)(unsigned char)text[start + i] << (16 - 8 * i);
        memset(out, '=', 4);
        for (size_t i = 0; i <= count; i++)
            out[i] = alphabet[group >> (18 - 6 * i) & 63U];
        out += 4;
    }
    return encoded;
}

char *base64_decode(struct arena *arena, const char *encoded)
{
    char *text = arena_alloc(arena, strlen(encoded) + 1, 1);
    size_t length = 0, digits = 0, padding = 0;
    uint32_t bits = 0;
    for (; *encoded; encoded++) {
        const char *digit = strchr(alphabet, *encoded);
        if (*encoded == '=') {
            padding++;
        } else if (digit && !padding) {
            bits = bits << 6U | (uint32_t)(digit - alphabet);
            if (digits++ % 4)
                text[length++] = (char)(bits >> (digits * 6 % 8));
        } else if (!isspace((unsigned char)*encoded)) {
            return NULL;
        }
    }
    return padding <= 2 && (digits + padding) % 4 == 0 && strlen(text) == length ? text : NULL;
}
