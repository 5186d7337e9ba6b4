/* How many writes are in flight, and how they are shared between a recovery and the rest. */
#include "core/writes/outbox.h"
#include "unit.h"

static struct requeue requeue;
static struct step step;
static struct outbox outbox;

static void begin_step(int64_t delay_ms)
{
    requeue = NO_REQUEUE;
    step.now_ms += delay_ms;
    outbox_begin_step(&outbox);
}

static void set_up(void)
{
    step = (struct step){.scratch = unit_arena, .now_ms = HOUR_MS, .requeue = &requeue};
    outbox = (struct outbox){.step = &step};
    begin_step(0);
}

static void tear_down(void)
{
    outbox_fini(&outbox);
}

/* Returns how many of them leave. */
static size_t send(size_t count, enum urgency urgency)
{
    while (count-- > 0) {
        struct backoff *backoff = arena_alloc(unit_arena, 1, sizeof *backoff);
        outbox_add_pending(&outbox, urgency,
                           (struct pending_write){{.type = WRITE_READ}, .backoff = backoff});
    }
    size_t sent = 0;
    struct entry *entry;
    for (struct write write; outbox_send(&outbox, &write, &entry);)
        sent++;
    return sent;
}

static void answer_all(void)
{
    for (const struct in_flight *sent; (sent = vec_get(&outbox.in_flight, 0));)
        arena_free(outbox_finish(&outbox, sent->id)->arena);
}

static size_t send_beside_recovery(int64_t delay_ms)
{
    answer_all();
    begin_step(delay_ms);
    outbox_yield_to_recovery(&outbox);
    return send(100, URGENCY_PINS);
}

START_TEST(a_recovery_finds_a_slot_however_much_else_is_wanted)
{
    ck_assert_uint_eq(send(100, URGENCY_START), USUAL_IN_FLIGHT - 2);
    begin_step(SECOND_MS);
    ck_assert_uint_eq(send(100, URGENCY_RECOVERY), 2);
}
END_TEST

START_TEST(labels_take_no_slot_from_a_start_but_get_none_beside_many)
{
    size_t labels = send(100, URGENCY_LABELS);
    begin_step(1);
    ck_assert_uint_eq(labels + send(100, URGENCY_LABELS), 16);
    begin_step(1);
    ck_assert_uint_eq(send(100, URGENCY_START), USUAL_IN_FLIGHT - 2);
    answer_all();
    begin_step(1);
    send(100, URGENCY_START);
    begin_step(1);
    ck_assert_uint_eq(send(100, URGENCY_LABELS), 0);
}
END_TEST

/* Returns how many leave in the last of many rounds. */
static size_t send_long_burst(enum urgency urgency)
{
    size_t sent = 0;
    for (int round = 0; round < 20; round++) {
        answer_all();
        begin_step(100);
        sent = send(200, urgency);
    }
    return sent;
}

START_TEST(only_a_long_burst_of_urgent_writes_gets_more_slots)
{
    ck_assert_uint_eq(send(200, URGENCY_RECOVERY), USUAL_IN_FLIGHT);
    ck_assert_uint_eq(send_long_burst(URGENCY_RECOVERY), MOST_IN_FLIGHT);
    ck_assert_uint_eq(send_long_burst(URGENCY_LABELS), USUAL_IN_FLIGHT - 2);
    answer_all();
    begin_step(1);
    ck_assert_uint_eq(send(200, URGENCY_RECOVERY), USUAL_IN_FLIGHT);
}
END_TEST

START_TEST(a_burst_widens_gradually_and_outlasts_a_slow_server)
{
    size_t last = USUAL_IN_FLIGHT;
    for (int round = 0; round < 18; round++) {
        answer_all();
        begin_step(10 * SECOND_MS);
        size_t sent = send(200, URGENCY_RECOVERY);
        ck_assert(sent >= last && sent <= last + last / 2);
        last = sent;
    }
    ck_assert_uint_eq(last, MOST_IN_FLIGHT);
}
END_TEST

START_TEST(a_short_burst_of_starts_is_urgent_but_not_a_long_one_or_labels)
{
    send(100, URGENCY_LABELS);
    ck_assert(!outbox_is_urgent(&outbox));
    begin_step(1);
    send(100, URGENCY_PINS);
    ck_assert(outbox_is_urgent(&outbox));
    send_long_burst(URGENCY_PINS);
    ck_assert(!outbox_is_urgent(&outbox));
    outbox_yield_to_recovery(&outbox);
    ck_assert(outbox_is_urgent(&outbox));
}
END_TEST

START_TEST(the_longest_burst_leaves_slots_for_a_recovery)
{
    ck_assert_uint_eq(send_long_burst(URGENCY_PINS), MOST_IN_FLIGHT - 2);
    begin_step(1);
    if (_i) /* which ends the burst while its writes are unanswered */
        outbox_slow_down(&outbox);
    ck_assert_uint_eq(send(200, URGENCY_RECOVERY), 2);
    begin_step(1);
    ck_assert_uint_eq(send(200, URGENCY_RECOVERY), 0);
}
END_TEST

START_TEST(slowing_down_ends_a_burst_unless_it_is_a_recovery)
{
    bool is_recovery = _i;
    send_long_burst(is_recovery ? URGENCY_RECOVERY : URGENCY_PINS);
    answer_all();
    begin_step(1);
    if (is_recovery)
        outbox_yield_to_recovery(&outbox);
    outbox_slow_down(&outbox);
    begin_step(1);
    ck_assert_uint_eq(send(200, URGENCY_RECOVERY), is_recovery ? MOST_IN_FLIGHT : USUAL_IN_FLIGHT);
}
END_TEST

START_TEST(while_slowed_down_a_recovery_pauses_the_rest)
{
    outbox_slow_down(&outbox);
    ck_assert_uint_eq(send(200, URGENCY_PINS), 14);
    ck_assert_uint_eq(send_beside_recovery(10), 0);
}
END_TEST

START_TEST(after_a_burst_a_recovery_pauses_the_rest_for_one_second)
{
    send(100, URGENCY_LABELS);
    ck_assert_uint_eq(send_beside_recovery(10), 0);
    ck_assert_int_eq(requeue.refresh_ms, step.now_ms + SECOND_MS);
    ck_assert_uint_eq(send_beside_recovery(SECOND_MS - 1), 0);
    ck_assert_uint_eq(send_beside_recovery(1), 2);
    ck_assert_uint_eq(send_beside_recovery(MINUTE_MS), 2);
}
END_TEST

START_TEST(without_a_recent_burst_a_few_other_writes_go_on)
{
    send(_i ? 100 : 4, URGENCY_PINS);
    ck_assert_uint_eq(send_beside_recovery(_i ? SECOND_MS : 1), 2);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_recovery_finds_a_slot_however_much_else_is_wanted);
    tcase_add_test(tests, labels_take_no_slot_from_a_start_but_get_none_beside_many);
    tcase_add_test(tests, only_a_long_burst_of_urgent_writes_gets_more_slots);
    tcase_add_test(tests, a_burst_widens_gradually_and_outlasts_a_slow_server);
    tcase_add_test(tests, a_short_burst_of_starts_is_urgent_but_not_a_long_one_or_labels);
    tcase_add_loop_test(tests, the_longest_burst_leaves_slots_for_a_recovery, 0, 2);
    tcase_add_loop_test(tests, slowing_down_ends_a_burst_unless_it_is_a_recovery, 0, 2);
    tcase_add_test(tests, while_slowed_down_a_recovery_pauses_the_rest);
    tcase_add_test(tests, after_a_burst_a_recovery_pauses_the_rest_for_one_second);
    tcase_add_loop_test(tests, without_a_recent_burst_a_few_other_writes_go_on, 0, 2);
}
