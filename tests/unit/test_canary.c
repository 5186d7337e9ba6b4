/* Each fault here must be caught, or the other tests' silence about memory means nothing. */
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mock_home.h"
#include "mock_text.h"
#include "util/buf.h"

/* The first two go through the library, to show that it is instrumented as well as the tests. */
static void overflow_a_buffer(void)
{
    struct buf short_of_room = {.data = xcalloc(8, 1), .len = 8, .cap = 64};
    buf_add(&short_of_room, "", 0);
    buf_fini(&short_of_room);
}

static void use_after_free(void)
{
    struct arena *arena = arena_new();
    arena_free(arena);
    arena_strdup(arena, "late");
}

static void leak(void)
{
    for (int i = 0; i < 100; i++) /* a stale register may keep the last one in sight */
        arena_new();
}

static void overflow_an_integer(void)
{
    volatile int largest = INT_MAX;
    largest += 1;
}

static const struct {
    void (*commit)(void);
    const char *report;
} faults[] = {
    {overflow_a_buffer, "AddressSanitizer: heap-buffer-overflow"},
    {use_after_free, "AddressSanitizer: heap-use-after-free"},
    {leak, "LeakSanitizer: detected memory leaks"},
    {overflow_an_integer, "runtime error: signed integer overflow"},
};

START_TEST(a_fault_ends_the_process_with_a_report)
{
    int status = 0;
    mock_capture_stderr();
    pid_t child = fork();
    if (child == 0) {
        faults[_i].commit();
        exit(EXIT_SUCCESS);
    }
    waitpid(child, &status, 0);
    ASSERT_CONTAINS(mock_stderr(), faults[_i].report);
    ck_assert_int_ne(status, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, mock_home_set_up, mock_home_tear_down);
    ADD_TABLE_TEST(tests, a_fault_ends_the_process_with_a_report, faults);
}
