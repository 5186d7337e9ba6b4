/* What a change costs. Queues a and b are in one cohort and c is alone. Their jobs need more than their
 * quota. */
#include "core/workload/record.h"
#include "mock_core.h"
#include "unit.h"

static void start(void)
{
    mock_core_start();
    mock_pool("p");
    mock_queue(KIND_QUEUE, "a", "left", 4);
    mock_queue(KIND_QUEUE, "b", "left", 4);
    mock_queue(KIND_QUEUE, "c", NULL, 4);
    mock_observe(mock_job("a", "first"));
    mock_observe(mock_job("b", "first"));
    mock_observe(mock_job("c", "first"));
    mock_core_run(MINUTE_MS, WRITE_STATUS);
}

static const char *reason_of(const char *key)
{
    const struct condition *admitted =
        condition_find(record_stored(mock_find_job(key))->conditions, ADMITTED);
    return admitted ? admitted->reason : NULL;
}

static void submit(int count, uint64_t likeness)
{
    for (int i = 0; i < count; i++) {
        struct tpu_job *job = mock_job("b", arena_printf(unit_arena, "job-%d-%d", (int)likeness, i));
        job->template.likeness = likeness;
        mock_observe(job);
    }
}

START_TEST(an_edited_queue_has_its_own_jobs_visited_and_its_cohort_retried)
{
    mock_queue(KIND_QUEUE, "a", "left", 8);
    ck_assert_uint_eq(core->workqueue.queued.len, 1);
    ck_assert(mock_find_job("a/first")->work.is_queued);
    ck_assert(mock_account(KIND_QUEUE, "b")->node->pending->is_due);
    ck_assert(!mock_account(KIND_QUEUE, "c")->node->pending->is_due);
}
END_TEST

START_TEST(an_edited_namespace_has_only_its_jobs_visited)
{
    mock_observe(mock_object(KIND_NAMESPACE, NULL, "c"));
    ck_assert_uint_eq(core->workqueue.queued.len, 1);
    ck_assert(mock_find_job("c/first")->work.is_queued);
}
END_TEST

START_TEST(a_deleted_queue_is_missed_by_its_jobs_until_it_is_back)
{
    mock_remove(KIND_QUEUE, "c");
    mock_core_run(0, WRITE_STATUS);
    ck_assert_pstr_eq(reason_of("c/first"), "QueueNotFound");
    mock_queue(KIND_QUEUE, "c", NULL, 4);
    mock_core_run(SECOND_MS, WRITE_STATUS);
    ck_assert_pstr_eq(reason_of("c/first"), "ExceedsQuota");
}
END_TEST

START_TEST(a_new_reason_does_not_wait_for_the_sweep)
{
    submit(1000, 0);
    mock_observe(mock_job("c", "last"));
    mock_core_run(5 * SECOND_MS, WRITE_STATUS);
    ck_assert_pstr_eq(reason_of("c/last"), "ExceedsQuota");

    for (int i = 0; i < 4; i++)
        mock_remove(KIND_NODE, arena_printf(unit_arena, "p-%d", i));
    mock_core_run(250, WRITE_STATUS); /* in which a sweep would get to the 320th job */
    ck_assert_pstr_eq(reason_of("c/last"), "NoMatchingSlices");
}
END_TEST

START_TEST(jobs_like_one_that_has_passed_are_checked_in_order_at_a_bounded_rate)
{
    submit(50, 0);
    ck_assert_uint_eq(mock_core_run(0, WRITE_DRY_RUN),
                      18); /* a JobSet and a pod for each of the first nine */
    ck_assert_pstr_eq(reason_of("b/job-0-49"), "ExceedsQuota");
    ck_assert_uint_eq(mock_core_run(10500, WRITE_DRY_RUN), 20);
    ck_assert_int_eq(record_stored(mock_find_job("b/job-0-18"))->check.generation, 1);
    ck_assert_int_eq(record_stored(mock_find_job("b/job-0-19"))->check.generation, 0);

    submit(1, 7);
    ck_assert_uint_eq(mock_core_run(0, WRITE_DRY_RUN), 2);

    mock_core_run(MINUTE_MS, WRITE_DRY_RUN);
    ck_assert_int_eq(record_stored(mock_find_job("b/job-0-49"))->check.generation, 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, mock_core_stop);
    tcase_add_test(tests, an_edited_queue_has_its_own_jobs_visited_and_its_cohort_retried);
    tcase_add_test(tests, an_edited_namespace_has_only_its_jobs_visited);
    tcase_add_test(tests, a_deleted_queue_is_missed_by_its_jobs_until_it_is_back);
    tcase_add_test(tests, a_new_reason_does_not_wait_for_the_sweep);
    tcase_add_test(tests, jobs_like_one_that_has_passed_are_checked_in_order_at_a_bounded_rate);
}
