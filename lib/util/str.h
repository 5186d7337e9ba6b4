/* Strings. Wherever one is compared or hashed here, NULL counts as empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/mem.h"

static inline const char *str_or(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

bool str_eq(const char *a, const char *b);
int str_order(const char *a, const char *b);
bool str_starts(const char *text, const char *prefix);
bool str_ends(const char *text, const char *suffix);
bool str_contains(const char *text, const char *part);

/* The position of `text` among `names`, or -1. */
int str_index(const char *text, const char *const *names, size_t count);

/* Frees `*slot` and puts a copy of `text` there. */
void str_set(char **slot, const char *text);

/* A whole decimal number and nothing else. Returns 0, -EINVAL or -ERANGE. */
int str_to_int(const char *text, int64_t *value);

/* Folds `text` into a running hash that starts at 0. Digests and names that are stored in the cluster
 * depend on it, so it must never change. */
uint64_t str_hash(uint64_t hash, const char *text);

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
size_t str_character(const char *text, uint32_t *code);

/* Also those that break a line, or change the direction of the text after them. */
bool str_is_control(uint32_t code);

/* Someone else's text as one line of valid UTF-8 without control characters, cut to `max_bytes` (at
 * least 4). */
char *str_tidy(struct arena *arena, const char *text, size_t max_bytes) NEVER_NULL;

/* True if str_tidy() would find nothing to replace. */
bool str_is_printable(const char *text);
