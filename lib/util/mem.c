#include "util/mem.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Further blocks start small, since every cached object has an arena of its own, and grow with the arena. */
enum { FIRST_BLOCK_BYTES = 256, LARGEST_BLOCK_BYTES = 32 * 1024, GROWTH_DIVISOR = 8 };

/* Up to this size glibc's malloc() has a fast cache, which its calloc() passes by. */
enum { CACHED_BYTES = 1024 };

struct block {
    struct block *next;
    int64_t data[];
};

struct chore {
    struct chore *next;
    void (*run)(void *data);
    void *data;
};

struct arena {
    struct block *blocks;
    struct chore *chores;
    char *spare;
    size_t spare_bytes, taken_bytes;
    int64_t first_block[];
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
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > CACHED_BYTES)
        return must(calloc(count, size));
    void *allocation = must(malloc(MAX(bytes, 1)));
    explicit_bzero(allocation, bytes); /* the compiler would turn memset() back into calloc() */
    return allocation;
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
    return arena_with_room(0);
}

struct arena *arena_with_room(size_t bytes)
{
    struct arena *arena = xcalloc(1, sizeof *arena + bytes);
    arena->spare = (char *)arena->first_block;
    arena->spare_bytes = bytes;
    return arena;
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    for (const struct chore *chore = arena->chores; chore; chore = chore->next)
        chore->run(chore->data);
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

void arena_expect(struct arena *arena, size_t bytes)
{
    arena->spare_bytes = MIN(bytes, LARGEST_BLOCK_BYTES);
    arena->spare = add_block(arena, arena->spare_bytes);
}

static size_t round_up(size_t bytes, size_t alignment)
{
    return (bytes + alignment - 1) & ~(alignment - 1);
}

size_t arena_room_needed(const struct arena *arena)
{
    return round_up(arena->taken_bytes, alignof(int64_t));
}

/* Cuts from the end of the spare room, so that alignment is a matter of rounding down. */
static void *take(struct arena *arena, size_t bytes, size_t alignment)
{
    size_t taken_before = arena->taken_bytes;
    arena->taken_bytes = round_up(taken_before + bytes, alignment);
    if (bytes > arena->spare_bytes) {
        size_t block_bytes = MIN(MAX(taken_before / GROWTH_DIVISOR, FIRST_BLOCK_BYTES), LARGEST_BLOCK_BYTES);
        if (bytes > block_bytes / 4)
            return add_block(arena, bytes);
        arena_expect(arena, block_bytes);
    }
    arena->spare_bytes = (arena->spare_bytes - bytes) & ~(alignment - 1);
    return arena->spare + arena->spare_bytes;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return must(NULL);
    return take(arena, bytes, alignof(int64_t));
}

void arena_on_free(struct arena *arena, void (*run)(void *data), void *data)
{
    arena->chores = arena_copy(arena, &(struct chore){arena->chores, run, data}, 1, sizeof(struct chore));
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
    char usual[USUAL_TEXT_BYTES];
    size_t bytes = (size_t)vsnprintf(usual, sizeof usual, format, args) + 1;
    char *text = take(arena, bytes, 1);
    if (bytes <= sizeof usual)
        memcpy(text, usual, bytes);
    else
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
