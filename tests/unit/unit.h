/* Each file here is a program of its own. It defines unit_add_tests(), and main.c runs it. */
#pragma once

#include <check.h>

#include "util/mem.h"

void unit_add_tests(TCase *tests);

#define ADD_TABLE_TEST(tests, test, table) tcase_add_loop_test(tests, test, 0, (int)ARRAY_LEN(table))

/* Fresh for each test, and freed after it. */
extern struct arena *unit_arena;
