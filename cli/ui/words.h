/* Numbers, times and lists as people read them. Results live in the arena. */
#pragma once

#include <stdint.h>

#include "util/list.h"
#include "util/mem.h"

const char *words_number(struct arena *arena, int64_t number) NEVER_NULL;

/* "1 slice", "2 slices". */
const char *words_count(struct arena *arena, int64_t count, const char *noun) NEVER_NULL;

/* The two largest units: "45s", "3m20s", "2d4h". */
const char *words_duration(struct arena *arena, int64_t duration_ms) NEVER_NULL;

/* Local time, with the date unless it is that of `now_ms`. */
const char *words_clock(struct arena *arena, int64_t time_ms, int64_t now_ms) NEVER_NULL;

/* "168 GB", "1.5 TB". */
const char *words_bytes(struct arena *arena, double bytes) NEVER_NULL;

/* "a, b and 3 more". */
const char *words_list(struct arena *arena, text_list items, size_t most) NEVER_NULL;

/* Slices by name, where a part of one is "POOL/TOPOLOGY" without its long id. */
const char *words_slice(struct arena *arena, const char *name) NEVER_NULL;
const char *words_slices(struct arena *arena, text_list names, size_t most) NEVER_NULL;

/* The parts that are not NULL, between dots. */
#define WORDS_JOIN(arena, ...)                                                                               \
    words_join(arena, (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))
const char *words_join(struct arena *arena, const char *const *parts, size_t count) NEVER_NULL;

/* For a list that started empty and has grown in no other way. */
void words_add(struct arena *arena, text_list *list, const char *text);

/* `; did you mean "status"?` if one of the candidates is close to `word`, else "". */
const char *words_suggest(struct arena *arena, const char *word, text_list candidates) NEVER_NULL;
