#include "core/job/pace.h"

#include "unit.h"

enum { MOST_PENDING = 4 };

static struct core core;
static struct job started[MOST_PENDING];
static const struct job next = {.record = {.stage = STAGE_CLAIMED, .phase = PHASE_STARTING}};

static void review_at(int64_t now_ms)
{
    core.now_ms = now_ms;
    core.own_needs = NO_NEEDS;
    for (size_t i = 0; i < ARRAY_LEN(started); i++)
        pace_review(&core, &started[i]);
}

/* At 100 s, the JobSet controller has just made a Job and has been given all that it may have. */
static void fill(void)
{
    core = (struct core){.needs = &core.own_needs, .pace.answered_ms = 100000};
    for (size_t i = 0; i < ARRAY_LEN(started); i++)
        started[i] = (struct job){.record = {.stage = STAGE_STARTED, .jobset_ms = 100000}};
    review_at(100000);
}

START_TEST(a_start_waits_until_a_jobset_has_a_job)
{
    ck_assert(!pace_allows(&core, &next));
    struct entry batch_job = {.object = &(struct object){.kind = KIND_BATCH_JOB}};
    struct brood served = {0};
    vec_push_in(unit_arena, &served.children, &batch_job);
    started[0].brood = served;
    review_at(100001);
    ck_assert(pace_allows(&core, &next));
}
END_TEST

START_TEST(a_restart_never_waits)
{
    ck_assert(pace_allows(&core, &(struct job){.record.phase = PHASE_RESTARTING}));
}
END_TEST

START_TEST(a_silent_jobset_controller_holds_nothing_up)
{
    review_at(101999);
    ck_assert(!pace_allows(&core, &next));
    ck_assert_int_eq(core.own_needs.refresh_ms, 102000);
    review_at(102000);
    ck_assert(pace_allows(&core, &next));
}
END_TEST

START_TEST(jobsets_that_never_get_a_job_stop_counting)
{
    core.pace.answered_ms = 104500;
    review_at(104999);
    ck_assert(!pace_allows(&core, &next));
    review_at(105000);
    ck_assert_uint_eq(core.pace.pending, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, fill, NULL);
    tcase_add_test(tests, a_start_waits_until_a_jobset_has_a_job);
    tcase_add_test(tests, a_restart_never_waits);
    tcase_add_test(tests, a_silent_jobset_controller_holds_nothing_up);
    tcase_add_test(tests, jobsets_that_never_get_a_job_stop_counting);
}
