/* Which cubes a slice is formed from. */
#include "core/scheduler/choose.h"
#include "core/types/keys.h"
#include "mock_core.h"
#include "unit.h"

enum { CUBE_HOSTS = 16 };

static struct vec offered;

static void stop(void)
{
    vec_fini(&offered);
    mock_core_stop();
}

/* Its block is the first letter of its name. */
static struct unit *offer(const char *cube, const char *state)
{
    for (int i = 0; i < CUBE_HOSTS; i++) {
        struct node *node = mock_object(KIND_NODE, NULL, arena_printf(unit_arena, "%s-%d", cube, i));
        const struct label labels[] = {
            {LABEL_ACCELERATOR, "tpu7x"}, {LABEL_CHIP_COUNT, "4"},
            {LABEL_POOL, cube},           {LABEL_BLOCK, arena_printf(unit_arena, "%c", *cube)},
            {LABEL_CUBE_ID, cube},        {LABEL_CUBE_STATE, state}};
        node->labels.at = arena_copy(node->object.arena, labels, 1, sizeof labels);
        node->labels.len = ARRAY_LEN(labels);
        node->is_in_cube = node->ready = true;
        node->chips = node->chip_capacity = 4;
        mock_observe(node);
    }
    fleet_refresh(&core->fleet);
    vec_push(&offered, fleet_unit(&core->fleet, cube));
    return offered.at[offered.len - 1];
}

static void offer_healthy(char block, int cubes)
{
    for (int i = 0; i < cubes; i++)
        offer(arena_printf(unit_arena, "%c%d", block, i), "HEALTHY");
}

/* For slices of two cubes. */
static const char *chosen(size_t slices)
{
    struct tpu_job *spec = mock_job("q", "j");
    spec->accelerator = "tpu7x";
    spec->topology = "4x4x8";
    mock_observe(spec);
    mock_core_run(SECOND_MS, WRITE_STATUS);
    choose_slices(&core->step, mock_find_job("q/j"), &offered, slices);
    const char *names = "";
    VEC_EACH(struct unit, unit, &offered)
        names = arena_printf(unit_arena, "%s%s%s", names, unit_index ? " " : "", unit->name);
    return names;
}

START_TEST(the_tightest_block_is_taken)
{
    offer_healthy('a', 4);
    offer_healthy('b', 3);
    offer_healthy('c', 1);
    ck_assert_str_eq(chosen(1), "b0 b1");
}
END_TEST

START_TEST(a_slice_lies_in_one_block_but_a_job_need_not)
{
    offer_healthy('a', 3);
    offer_healthy('b', 3);
    ck_assert_str_eq(chosen(3), "a0 a1 b0 b1");
}
END_TEST

START_TEST(a_degraded_cube_is_worse_than_a_loose_fit)
{
    offer("a0", "DEGRADED");
    offer("a1", "HEALTHY");
    offer("b0", "DEGRADED");
    offer("b1", "HEALTHY");
    offer("b2", "HEALTHY");
    ck_assert_str_eq(chosen(1), "b1 b2");
}
END_TEST

START_TEST(an_unhealthy_cube_has_a_flaw_and_a_degraded_one_has_none)
{
    ck_assert_ptr_nonnull(offer("a0", "UNHEALTHY")->summary.flaw);
    ck_assert_pstr_eq(offer("a1", "DEGRADED")->summary.flaw, NULL);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, mock_core_start, stop);
    tcase_add_test(tests, the_tightest_block_is_taken);
    tcase_add_test(tests, a_slice_lies_in_one_block_but_a_job_need_not);
    tcase_add_test(tests, a_degraded_cube_is_worse_than_a_loose_fit);
    tcase_add_test(tests, an_unhealthy_cube_has_a_flaw_and_a_degraded_one_has_none);
}
