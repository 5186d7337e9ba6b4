/* What a job wants, what it has been granted, and the driver that runs it. */
#include "core/workload/record.h"
#include "mock_core.h"
#include "unit.h"

static const struct {
    int64_t available, granted;
} grants[] = {{0, 0}, {1, 0}, {2, 2}, {3, 2}, {4, 4}, {7, 4}, {8, 8}, {9, 8}};

START_TEST(a_job_takes_the_largest_of_its_counts_that_it_can)
{
    const struct wanted wanted = {8, {(const int64_t[]){4, 2}, 2}};
    int64_t available = grants[_i].available;
    ck_assert_int_eq(wanted_least(wanted), 2);
    ck_assert_int_eq(wanted_grant(wanted, available), grants[_i].granted);
    ck_assert(wanted_allows(wanted, available) == (available == 2 || available == 4 || available == 8));
}
END_TEST

START_TEST(a_record_counts_slices_and_not_units)
{
    struct holding holdings[] = {{.name = "a"}, {.name = "b"}, {.name = "c", .index = 2}};
    const struct record record = {.slices = {holdings, 3}};
    ck_assert_int_eq(record_granted(&record), 2);
    ck_assert_ptr_eq(record_holding(&record, "c"), &holdings[2]);
    ck_assert_ptr_null(record_holding(&record, "d"));
}
END_TEST

static struct job *job_with_a_leader(void)
{
    static const struct companion head = {
        .name = "head", .pods = 1, .leader = true, .template = {.grace_ms = MINUTE_MS}};
    struct tpu_job *spec = mock_job("a", "train");
    spec->slices = 3;
    spec->max_run_ms = HOUR_MS;
    spec->companions.at = &head;
    spec->companions.len = 1;
    mock_observe(spec);
    mock_core_step(0, WRITE_STATUS);
    return mock_find_job("a/train");
}

START_TEST(the_jobset_driver_reads_a_request_from_the_spec)
{
    const struct request *request = &job_with_a_leader()->request;
    ck_assert_int_eq(wanted_least(request->wanted), 3);
    ck_assert_int_eq(request->wanted.most, 3);
    ck_assert_int_eq(request->shape.chips, 16);
    ck_assert_int_eq(request->grace_ms, MINUTE_MS);
    ck_assert_int_eq(request_time_left_ms(request, &(struct record){.admitted_ms = 45 * MINUTE_MS}),
                     15 * MINUTE_MS);
}
END_TEST

START_TEST(pods_are_counted_by_the_slices_that_are_granted)
{
    struct job *job = job_with_a_leader();
    struct pod_counts counts = job->driver->count_pods(DRIVER_JOB(job), 2);
    ck_assert_int_eq(counts.all, 9);
    ck_assert_int_eq(counts.companions, 1);
    ck_assert_int_eq(counts.leaders, 1);
}
END_TEST

START_TEST(the_driver_names_a_foreign_object_that_is_in_the_way)
{
    struct job *job = job_with_a_leader();
    ck_assert_ptr_null(job->driver->find_conflict(&core->drivers, DRIVER_JOB(job), "train"));
    mock_observe(mock_object(KIND_BATCH_JOB, "a", "train-slice-2"));
    ck_assert_str_eq(
        job->driver->find_conflict(&core->drivers, DRIVER_JOB(job), "train"),
        "a Job named train-slice-2 exists and is not this job's; delete it, or give the job another name");
    ck_assert_ptr_null(job->driver->observe(DRIVER_JOB(job)).object);
}
END_TEST

START_TEST(what_is_granted_is_charged_until_the_job_has_gone)
{
    mock_queue(KIND_QUEUE, "a", NULL, 64);
    mock_pool("p");
    mock_pool("q");
    struct tpu_job *spec = mock_job("a", "train");
    spec->slices = 2;
    spec->has_finalizer = true;
    mock_observe(spec);
    mock_core_run(0, WRITE_STATUS);
    const struct job *job = mock_find_job("a/train");
    ck_assert_int_eq(record_granted(record_stored(job)), 2);
    ck_assert_int_eq(mock_account(KIND_QUEUE, "a")->used[VIEW_DECIDED], 32);

    core_observe(core, &(struct fact){FACT_GONE, KIND_JOB, .object = mock_object(KIND_JOB, "a", "train")});
    mock_core_step(0, WRITE_STATUS);
    ck_assert_int_eq(mock_account(KIND_QUEUE, "a")->used[VIEW_DECIDED], 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, mock_core_start, mock_core_stop);
    ADD_TABLE_TEST(tests, a_job_takes_the_largest_of_its_counts_that_it_can, grants);
    tcase_add_test(tests, a_record_counts_slices_and_not_units);
    tcase_add_test(tests, the_jobset_driver_reads_a_request_from_the_spec);
    tcase_add_test(tests, pods_are_counted_by_the_slices_that_are_granted);
    tcase_add_test(tests, the_driver_names_a_foreign_object_that_is_in_the_way);
    tcase_add_test(tests, what_is_granted_is_charged_until_the_job_has_gone);
}
