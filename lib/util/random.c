#include "util/random.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/buf.h"

const char *random_hex(struct arena *arena, size_t bytes)
{
    unsigned char *random = arena_alloc(arena, bytes, 1);
    if (getentropy(random, bytes) < 0)
        abort(); /* a guessable key is worse than none */
    struct buf hex = {0};
    for (size_t i = 0; i < bytes; i++)
        buf_printf(&hex, "%02x", random[i]);
    return buf_move_to(&hex, arena);
}
