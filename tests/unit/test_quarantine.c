#include "core/fleet/health.h"

#include "unit.h"

START_TEST(a_job_on_another_part_hears_of_it_at_once)
{
    static struct core core;
    static struct job neighbour;
    static struct slice whole = {.whole = &whole}, part = {.whole = &whole, .holder = &neighbour};
    vec_push_in(unit_arena, &whole.kin, &whole);
    vec_push_in(unit_arena, &whole.kin, &part);

    health_quarantine(&core, &whole, "a reason");
    ck_assert(neighbour.sleep.awake);

    str_set(&whole.quarantine_reason, NULL);
    vec_fini(&core.active_slices);
    vec_fini(&core.rota.awake);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_job_on_another_part_hears_of_it_at_once);
}
