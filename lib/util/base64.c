#include "util/base64.h"

#include <openssl/evp.h>
#include <stdbool.h>
#include <string.h>

char *base64_encode(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    unsigned char *encoded = arena_alloc(arena, length / 3 * 4 + 5, 1);
    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)length);
    return (char *)encoded;
}

char *base64_decode(struct arena *arena, const char *encoded)
{
    size_t size = strlen(encoded);
    unsigned char *text = arena_alloc(arena, size + 1, 1);
    int length = 0, rest = 0;
    EVP_ENCODE_CTX *context = must(EVP_ENCODE_CTX_new());
    EVP_DecodeInit(context);
    /* OpenSSL would take a dash for the end of a PEM block, and ignore what follows. */
    bool is_valid =
        !strchr(encoded, '-') &&
        EVP_DecodeUpdate(context, text, &length, (const unsigned char *)encoded, (int)size) >= 0 &&
        EVP_DecodeFinal(context, text + length, &rest) >= 0;
    EVP_ENCODE_CTX_free(context);
    text[length + rest] = 0;
    return is_valid && strlen((char *)text) == (size_t)length + (size_t)rest ? (char *)text : NULL;
}
