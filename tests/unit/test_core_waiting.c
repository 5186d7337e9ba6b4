/* What jobs cost while they wait. */
#include "core/workload/record.h"
#include "mock_core.h"
#include "mock_text.h"
#include "unit.h"

static size_t events_behind_a_holder(size_t count)
{
    mock_queue(KIND_QUEUE, "a", NULL, 16);
    mock_pool("p");
    for (size_t i = 0; i <= count; i++) {
        struct tpu_job *spec = mock_job("a", TEXT("job-%zu", i));
        spec->has_finalizer = true;
        spec->start_timeout_ms = 60 * MINUTE_MS;
        mock_observe(spec);
    }
    return mock_core_run(10 * SECOND_MS, WRITE_EVENT) - 1;
}

START_TEST(each_of_a_few_waiting_jobs_gets_an_event)
{
    ck_assert_uint_eq(events_behind_a_holder(50), 50);
}
END_TEST

START_TEST(jobs_far_back_in_line_get_only_a_condition)
{
    ck_assert_uint_eq(events_behind_a_holder(600), 100);
    const struct record *last = record_stored(mock_find_job("a/job-600"));
    ck_assert_ptr_nonnull(condition_find(last->conditions, ADMITTED));
}
END_TEST

START_TEST(an_idle_job_has_no_working_record)
{
    events_behind_a_holder(1);
    const struct job *job = mock_find_job("a/job-1");
    ck_assert_ptr_null(job->working);
    ck_assert_ptr_eq(job->record, record_stored(job));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, mock_core_start, mock_core_stop);
    tcase_add_test(tests, each_of_a_few_waiting_jobs_gets_an_event);
    tcase_add_test(tests, jobs_far_back_in_line_get_only_a_condition);
    tcase_add_test(tests, an_idle_job_has_no_working_record);
}
