#include <errno.h>
#include <stdlib.h>

#include "unit.h"

struct arena *unit_arena;

static void set_up(void)
{
    unit_arena = arena_new();
}

static void tear_down(void)
{
    arena_free(unit_arena);
}

int main(void)
{
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 120); /* only a guard against hangs: sanitizers on a busy machine are slow */
    tcase_add_checked_fixture(tests, set_up, tear_down);
    unit_add_tests(tests);

    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
