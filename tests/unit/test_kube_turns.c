#include "kube/timer.h"
#include "kube/turns.h"
#include "mock_loop.h"
#include "unit.h"

static void work(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    mock_jump(*(const int *)timer->data);
}

START_TEST(the_longest_turn_is_kept)
{
    static const int turns_ms[] = {300, 2500, 400}, longest_ms[] = {300, 2500, 2500};
    struct kube_turns turns;
    kube_turns_start(EV_DEFAULT, &turns);
    for (size_t i = 0; i < ARRAY_LEN(turns_ms); i++) {
        ev_timer timer;
        kube_timer_init(&timer, work, (void *)&turns_ms[i]);
        kube_timer_set(EV_DEFAULT, &timer, 0);
        mock_advance(MOCK_STEP_MS);
        mock_settle();
        ck_assert_double_eq_tol(turns.longest_seconds * 1000, longest_ms[i], MOCK_STEP_MS + 1);
    }
    kube_turns_stop(EV_DEFAULT);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, mock_loop_set_up, mock_loop_tear_down);
    tcase_add_test(tests, the_longest_turn_is_kept);
}
