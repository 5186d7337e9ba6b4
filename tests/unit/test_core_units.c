/* Hosts make units, and units make a job's slices. */
#include "core/fleet/health.h"
#include "core/fleet/slice.h"
#include "mock_core.h"
#include "unit.h"

static struct fleet *fleet;
static struct unit *p, *q;

static void start(void)
{
    mock_core_start();
    fleet = &core->fleet;
    fleet_enable_subslices(fleet);
    mock_pool("p");
    mock_pool("q");
    fleet_refresh(fleet);
    p = fleet_unit(fleet, "p");
    q = fleet_unit(fleet, "q");
}

START_TEST(a_pool_is_one_unit_and_each_subslice_another)
{
    ck_assert_uint_eq(p->hosts.len, 4);
    ck_assert_int_eq(p->summary.shape.chips, 16);
    ck_assert_pstr_eq(p->summary.flaw, NULL);
    ck_assert_uint_eq(p->subslices.len, 2);
    const struct unit *left = p->subslices.at[0];
    ck_assert_str_eq(left->summary.shape.topology, "2x4");
    ck_assert(vec_has(&left->overlapping, p) && !vec_has(&left->overlapping, p->subslices.at[1]));
}
END_TEST

START_TEST(a_held_subslice_takes_its_parent_but_not_its_neighbour)
{
    static struct job job;
    ledger_set_holder(&core->ledger, p->subslices.at[0], &job);
    ck_assert_ptr_eq(unit_holder(p, NULL), &job);
    ck_assert_ptr_null(unit_holder(p, &job));
    ck_assert_ptr_null(unit_holder(p->subslices.at[1], NULL));
}
END_TEST

static slice_list slices_with(int64_t index_of_q)
{
    struct holding holdings[] = {{.name = "p"}, {.name = "q", .index = index_of_q}};
    return slices_of(fleet, &(struct record){.slices = {holdings, 2}});
}

START_TEST(units_with_one_index_make_one_slice)
{
    const struct shape both = {.chips = 32};
    slice_list joined = slices_with(0), apart = slices_with(1);
    ck_assert_uint_eq(joined.len, 1);
    ck_assert(slice_is_ready(joined.at, &both));
    ck_assert_uint_eq(apart.len, 2);
    ck_assert_ptr_eq(apart.at[1].units.at[0], q);
    ck_assert(slice_is_ready(apart.at, &p->summary.shape) && !slice_is_ready(apart.at, &both));
}
END_TEST

START_TEST(a_slice_is_not_ready_while_one_unit_lacks_a_host)
{
    mock_remove(KIND_NODE, "q-3");
    fleet_refresh(fleet);
    ck_assert_ptr_nonnull(q->summary.flaw);
    ck_assert(!slice_is_ready(slices_with(0).at, &(struct shape){.chips = 32}));
    ck_assert(slice_is_ready(slices_with(1).at, &p->summary.shape));
}
END_TEST

START_TEST(a_job_on_another_subslice_hears_of_a_quarantine_at_once)
{
    mock_observe(mock_job("a", "neighbour"));
    mock_queue(KIND_QUEUE, "a", NULL, 0);
    mock_core_run(SECOND_MS, WRITE_STATUS);
    struct job *neighbour = mock_find_job("a/neighbour");
    ledger_set_holder(&core->ledger, p->subslices.at[1], neighbour);
    ck_assert(!neighbour->work.is_queued);
    health_quarantine(fleet, p, "a reason");
    ck_assert(neighbour->work.is_queued);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, mock_core_stop);
    tcase_add_test(tests, a_pool_is_one_unit_and_each_subslice_another);
    tcase_add_test(tests, a_held_subslice_takes_its_parent_but_not_its_neighbour);
    tcase_add_test(tests, units_with_one_index_make_one_slice);
    tcase_add_test(tests, a_slice_is_not_ready_while_one_unit_lacks_a_host);
    tcase_add_test(tests, a_job_on_another_subslice_hears_of_a_quarantine_at_once);
}
