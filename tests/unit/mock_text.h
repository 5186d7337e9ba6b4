/* Shorthands for the texts that tests send and compare. Results live in unit_arena. */
#pragma once

#include "unit.h"
#include "util/json.h"
#include "util/str.h"

#define TEXT(...) arena_printf(unit_arena, __VA_ARGS__)

#define ASSERT_CONTAINS(text, part) mock_assert_contains(text, part, __LINE__)
void mock_assert_contains(const char *text, const char *part, int line);

#define ASSERT_BETWEEN(value, low, high) mock_assert_between(value, low, high, __LINE__)
void mock_assert_between(int64_t value, int64_t low, int64_t high, int line);

/* Turns ' into ", so that JSON in C needs no backslashes. */
const char *mock_json(const char *text);

const char *mock_print(const cJSON *item); /* compact JSON, or "" for NULL */
const char *mock_repeat(const char *text, size_t times);

/* Frees `text` and returns a copy. */
const char *mock_keep(char *text);
