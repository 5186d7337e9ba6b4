#include "util/mem.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Small, because every cached object has an arena of its own. */
enum { BLOCK_BYTES = 480 };

struct block {
    struct block *next;
    max_align_t data[];
};

struct arena {
    struct block *blocks;
    char *spare;
    size_t spare_bytes;
};

void *must(void *allocation)
{
    if (!allocation) {
        fputs("slicegate: out of memory\n", stderr);
        abort();
    }
    return allocation;
}

void *xcalloc(size_t count, size_t size)
{
    return must(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return must(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
    return text ? must(strdup(text)) : NULL;
}

char *xasprintf(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return must(length < 0 ? NULL : text);
}

struct arena *arena_new(void)
{
    return xcalloc(1, sizeof(struct arena));
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    while (arena->blocks) {
        struct block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    free(arena);
}

static char *add_block(struct arena *arena, size_t bytes)
{
    struct block *block = xcalloc(1, sizeof *block + bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->data;
}

/* Cuts from the end of the spare room, so that alignment is a matter of rounding down. */
static void *take(struct arena *arena, size_t bytes, size_t alignment)
{
    if (!arena->spare || bytes > arena->spare_bytes) {
        if (bytes > BLOCK_BYTES / 4)
            return add_block(arena, bytes);
        arena->spare = add_block(arena, BLOCK_BYTES);
        arena->spare_bytes = BLOCK_BYTES;
    }
    arena->spare_bytes = (arena->spare_bytes - bytes) & ~(alignment - 1);
    return arena->spare + arena->spare_bytes;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return must(NULL);
    return take(arena, bytes, alignof(max_align_t));
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    size_t bytes = strlen(text) + 1;
    return memcpy(take(arena, bytes, 1), text, bytes);
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    char *text = take(arena, bytes, 1);
    vsnprintf(text, bytes, format, again);
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}
