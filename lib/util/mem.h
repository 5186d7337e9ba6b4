/* Allocation that aborts instead of failing, and arenas for things that die together. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Text of up to this size is formatted once, not measured first. */
enum { USUAL_TEXT_BYTES = 512 };

/* Passes an allocation through, and aborts if it failed. */
void *must(void *allocation) NEVER_NULL;

/* The caller frees these results with free(). */
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *old, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text); /* NULL stays NULL */
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;

/* Everything taken from an arena is zeroed and lives until arena_free(), which accepts NULL. */
struct arena;
struct arena *arena_new(void) NEVER_NULL;
void arena_free(struct arena *arena);
void *arena_alloc(struct arena *arena, size_t count, size_t size) NEVER_NULL;
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size) NEVER_NULL;
char *arena_strdup(struct arena *arena, const char *text); /* NULL stays NULL */
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3) NEVER_NULL;
char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0) NEVER_NULL;

/* Saves many small allocations, when about this much is about to be taken. */
void arena_expect(struct arena *arena, size_t bytes);

/* An arena whose first bytes come in the same allocation. */
struct arena *arena_with_room(size_t bytes) NEVER_NULL;

/* The room in which all that has been taken from it would fit exactly. */
size_t arena_room_needed(const struct arena *arena);

/* arena_free() calls these first, latest first. */
void arena_on_free(struct arena *arena, void (*run)(void *data), void *data);

/* Has the processor begin to load those bytes into its cache, so that many loads overlap. */
static inline void mem_prefetch(const void *bytes, size_t count)
{
    enum { CACHE_LINE_BYTES = 64 };
    for (size_t at = 0; at < count; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)bytes + at);
}
