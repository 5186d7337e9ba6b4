/* Queues a and b have 16 chips each, and lend to each other in the cohort all. */
#include <signal.h>
#include <stdio.h>

#include "core/ledger/tree.h"
#include "mock_core.h"
#include "unit.h"

static struct ledger *ledger;
static struct account *a, *b, *all;
static struct unit *pool;
static struct job first, second;

static void start(void)
{
    mock_core_start();
    mock_queue(KIND_QUEUE, "a", "all", 16);
    mock_queue(KIND_QUEUE, "b", "all", 16);
    mock_pool("p");
    mock_core_step(0, WRITE_STATUS);
    ledger = &core->ledger;
    a = mock_account(KIND_QUEUE, "a");
    b = mock_account(KIND_QUEUE, "b");
    all = mock_account(KIND_COHORT, "all");
    pool = fleet_unit(&core->fleet, "p");
    first = second = (struct job){0};
}

START_TEST(a_charge_reaches_the_cohort_and_limits_the_other_queue)
{
    ledger_allocate(ledger, &first.allocation, a, 24);
    ck_assert(quota_is_borrowing(a));
    ck_assert_int_eq(all->used[VIEW_DECIDED], 24);
    ck_assert_int_eq(quota_available(b, VIEW_DECIDED), 8);
}
END_TEST

START_TEST(quota_that_is_given_up_is_free_only_once_that_is_confirmed)
{
    ledger_allocate(ledger, &first.allocation, a, 32);
    ledger_allocate(ledger, &first.allocation, NULL, 32);
    ck_assert_int_eq(quota_available(b, VIEW_DECIDED), 32);
    ck_assert_int_eq(quota_available(b, VIEW_CONFIRMED), 0);
}
END_TEST

START_TEST(a_rollback_undoes_only_its_own_what_if)
{
    ledger_allocate(ledger, &first.allocation, a, 16);
    uint64_t revision = ledger->revision;
    size_t outer = ledger_begin(ledger);
    ledger_release(ledger, &first.allocation);
    ledger_release(ledger, &first.allocation);
    size_t inner = ledger_begin(ledger);
    ledger_charge(ledger, b, 4);
    ledger_restore(ledger, &first.allocation);
    ck_assert_int_eq(all->used[VIEW_DECIDED], 20);

    ledger_rollback(ledger, inner);
    ck_assert_int_eq(all->used[VIEW_DECIDED], 0);
    ck_assert_int_eq(first.allocation.released, first.allocation.chips);

    ledger_rollback(ledger, outer);
    ck_assert_int_eq(all->used[VIEW_DECIDED], 16);
    ck_assert_int_eq(first.allocation.released, 0);
    ck_assert_uint_eq(ledger->revision, revision);
}
END_TEST

START_TEST(a_commit_stands_unless_an_outer_what_if_is_rolled_back)
{
    size_t outer = ledger_begin(ledger), inner = ledger_begin(ledger);
    ledger_charge(ledger, a, 8);
    ledger_commit(ledger, inner);
    ledger_rollback(ledger, outer);
    ck_assert_int_eq(a->used[VIEW_DECIDED], 0);

    outer = ledger_begin(ledger);
    ledger_charge(ledger, a, 8);
    ledger_commit(ledger, outer);
    ck_assert_int_eq(a->used[VIEW_DECIDED], 8);
    ledger_reset(ledger);
    ck_assert_int_eq(all->used[VIEW_DECIDED], 0);
}
END_TEST

static void make_first_idle(void)
{
    ledger_allocate(ledger, &first.allocation, a, 16);
    ledger_set_holder(ledger, pool, &first);
    ledger_set_idle(ledger, &first, &first.allocation, a->node);
    ledger_add_idle_unit(&first.allocation, pool, NEVER_MS);
}

START_TEST(a_reset_keeps_only_the_idle_holders)
{
    make_first_idle();
    ledger_allocate(ledger, &second.allocation, b, 8);
    ledger_add_admitted(ledger, &second, b->node, ADMISSION_HOLDS);
    ledger_set_reserver(ledger, pool, &second);
    ledger_reset(ledger);
    ck_assert_int_eq(all->used[VIEW_DECIDED], 16);
    ck_assert_uint_eq(all->node->admitted.len, 1);
    ck_assert_ptr_eq(pool->use->holder, &first);
    ck_assert_ptr_null(pool->use->reserver);

    ledger_clear_idle(ledger, &first, &first.allocation);
    ledger_reset(ledger);
    ck_assert_int_eq(all->used[VIEW_DECIDED], 0);
    ck_assert_ptr_null(pool->use->holder);
}
END_TEST

START_TEST(an_idle_holder_follows_its_queue_into_another_cohort)
{
    make_first_idle();
    mock_queue(KIND_QUEUE, "a", "other", 16);
    ck_assert(tree_refresh(ledger));
    ledger_reset(ledger);
    ck_assert_int_eq(all->used[VIEW_DECIDED], 0);
    ck_assert_int_eq(all->total, 16);
    ck_assert_int_eq(mock_account(KIND_COHORT, "other")->used[VIEW_DECIDED], 16);
    ck_assert_ptr_eq(vec_get(&a->node->root->admitted, 0), &first);
    ledger_clear_idle(ledger, &first, &first.allocation);
}
END_TEST

START_TEST(one_previous_holder_does_not_hide_another)
{
    ledger_add_previous_holder(ledger, pool, &first);
    ledger_add_previous_holder(ledger, pool, &first);
    ck_assert_ptr_null(unit_previous_holder(pool, &first));
    ledger_add_previous_holder(ledger, pool, &second);
    ledger_add_previous_holder(ledger, pool, &first);
    ck_assert_ptr_eq(unit_previous_holder(pool, &first), &second);
    ck_assert_ptr_eq(unit_previous_holder(pool, &second), &first);
    ledger_reset(ledger);
    ck_assert_ptr_null(unit_previous_holder(pool, NULL));
}
END_TEST

START_TEST(a_unit_cannot_be_given_to_two_jobs)
{
    ledger_set_holder(ledger, pool, &first);
    ck_assert(freopen("/dev/null", "w", stderr));
    ledger_set_holder(ledger, pool, &second);
}
END_TEST

START_TEST(a_what_if_cannot_give_out_units)
{
    ledger_begin(ledger);
    ck_assert(freopen("/dev/null", "w", stderr));
    ledger_set_holder(ledger, pool, &first);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, mock_core_stop);
    tcase_add_test(tests, a_charge_reaches_the_cohort_and_limits_the_other_queue);
    tcase_add_test(tests, quota_that_is_given_up_is_free_only_once_that_is_confirmed);
    tcase_add_test(tests, a_rollback_undoes_only_its_own_what_if);
    tcase_add_test(tests, a_commit_stands_unless_an_outer_what_if_is_rolled_back);
    tcase_add_test(tests, a_reset_keeps_only_the_idle_holders);
    tcase_add_test(tests, one_previous_holder_does_not_hide_another);
    tcase_add_test(tests, an_idle_holder_follows_its_queue_into_another_cohort);
    tcase_add_test_raise_signal(tests, a_unit_cannot_be_given_to_two_jobs, SIGABRT);
    tcase_add_test_raise_signal(tests, a_what_if_cannot_give_out_units, SIGABRT);
}
