#include "core/workload/pace.h"

#include "core/drivers/workload_driver.h"
#include "core/workload/converge.h"
#include "unit.h"

enum { MOST_PENDING = 2 };

static struct requeue requeue;
static struct step step = {.requeue = &requeue};
static struct outbox outbox;
static struct workloads workloads;
static struct owned_objects nothing;
static struct job started[MOST_PENDING];
static const struct record has_jobset = {.stage = STAGE_STARTED, .jobset_ms = 100000};
static const struct job next = {.record =
                                    &(const struct record){.stage = STAGE_CLAIMED, .phase = PHASE_STARTING}};

static void review_at(int64_t now_ms)
{
    step.now_ms = now_ms;
    requeue = NO_REQUEUE;
    for (size_t i = 0; i < ARRAY_LEN(started); i++)
        pace_review(&workloads, &started[i]);
}

/* At 100 s, the JobSet controller has just made a Job and has been given all that it may have. */
static void fill(void)
{
    outbox = (struct outbox){.step = &step};
    workloads = (struct workloads){.step = &step, .outbox = &outbox, .pace.answered_ms = 100000};
    for (size_t i = 0; i < ARRAY_LEN(started); i++)
        started[i] = (struct job){.driver = &jobset_driver, .entry.owned = &nothing, .record = &has_jobset};
    review_at(100000);
}

START_TEST(a_start_waits_until_a_jobset_has_a_job)
{
    ck_assert(!pace_allows(&workloads, &next));
    struct entry batch_job = {.object = &(struct object){.kind = KIND_BATCH_JOB}};
    struct owned_objects served = {0};
    vec_push_in(unit_arena, &served.children, &batch_job);
    started[0].entry.owned = &served;
    review_at(100001);
    ck_assert(pace_allows(&workloads, &next));
}
END_TEST

START_TEST(a_start_that_waits_slows_the_pins_of_others_but_no_recovery)
{
    outbox.bulk_in_flight = 4; /* which otherwise take no slot from pins */
    size_t pins = outbox_free_slots(&outbox, URGENCY_PINS),
           recovery = outbox_free_slots(&outbox, URGENCY_RECOVERY);
    ck_assert(!pace_allows(&workloads, &next));
    ck_assert_uint_gt(outbox_free_slots(&outbox, URGENCY_PINS), 0);
    ck_assert_uint_lt(outbox_free_slots(&outbox, URGENCY_PINS), pins);
    ck_assert_uint_eq(outbox_free_slots(&outbox, URGENCY_RECOVERY), recovery);
    outbox_begin_step(&outbox);
    ck_assert_uint_eq(outbox_free_slots(&outbox, URGENCY_PINS), pins);
}
END_TEST

START_TEST(a_restart_never_waits)
{
    ck_assert(pace_allows(&workloads, &(struct job){.record = &(struct record){.phase = PHASE_RESTARTING}}));
}
END_TEST

START_TEST(a_silent_jobset_controller_holds_nothing_up)
{
    review_at(101999);
    ck_assert(!pace_allows(&workloads, &next));
    ck_assert_int_eq(requeue.refresh_ms, 102000);
    review_at(102000);
    ck_assert(pace_allows(&workloads, &next));
}
END_TEST

START_TEST(jobsets_that_never_get_a_job_stop_counting)
{
    workloads.pace.answered_ms = 104500;
    review_at(104999);
    ck_assert(!pace_allows(&workloads, &next));
    review_at(105000);
    ck_assert_uint_eq(workloads.pace.starting, 0);
}
END_TEST

START_TEST(the_status_that_notes_a_jobset_waits_behind_pins_unless_it_is_a_restart)
{
    enum phase phase = _i ? PHASE_RESTARTING : PHASE_STARTING;
    struct tpu_job spec = {.has_finalizer = true,
                           .status = &(struct record){.stage = STAGE_CLAIMED, .phase = phase}};
    struct job job = {.entry.object = &spec.object,
                      .spec = &spec,
                      .driver = &jobset_driver,
                      .draft.record = &(struct record){.stage = STAGE_STARTED, .phase = phase}};
    step.scratch = unit_arena;
    converge_job(&workloads, &job);
    ck_assert_uint_eq(outbox.pending[_i ? URGENCY_RECOVERY : URGENCY_LABELS].len, 1);
    outbox_fini(&outbox);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, fill, NULL);
    tcase_add_test(tests, a_start_waits_until_a_jobset_has_a_job);
    tcase_add_test(tests, a_start_that_waits_slows_the_pins_of_others_but_no_recovery);
    tcase_add_loop_test(tests, the_status_that_notes_a_jobset_waits_behind_pins_unless_it_is_a_restart, 0, 2);
    tcase_add_test(tests, a_restart_never_waits);
    tcase_add_test(tests, a_silent_jobset_controller_holds_nothing_up);
    tcase_add_test(tests, jobsets_that_never_get_a_job_stop_counting);
}
