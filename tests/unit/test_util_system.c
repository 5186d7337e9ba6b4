/* What touches the machine: log, file and clock. */
#include <errno.h>
#include <time.h>

#include "mock_home.h"
#include "mock_loop.h"
#include "mock_text.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/timefmt.h"

START_TEST(a_log_entry_is_one_line_of_json)
{
    log_set_level(LOG_WARNING);
    mock_capture_stderr();
    LOG(LOG_INFO, "dropped", {"job", json_string("a")});
    LOG(LOG_WARNING, "two\nlines", {"job", json_string("\033[2J")}, {"absent", NULL});
    log_line(LOG_ERROR, "bare", NULL);
    const char *now = TEXT("%s", time_text(clock_now_ms()).text);
    ck_assert_str_eq(
        mock_stderr(),
        mock_json(TEXT("{'time':'%s','severity':'WARNING','message':'two\\nlines','job':'\\u001b[2J'}\n"
                       "{'time':'%s','severity':'ERROR','message':'bare'}\n",
                       now, now)));
}
END_TEST

START_TEST(a_file_is_read_up_to_its_limit)
{
    const char *text = mock_repeat("0123456789", 5000), *path = mock_write("file", text);
    struct buf buf = {0};
    ck_assert_int_eq(file_read(path, 50000, &buf), 0);
    ck_assert(str_eq(buf_text(&buf), text));
    ck_assert_int_eq(file_read(path, 49999, &buf), -EFBIG);
    ck_assert_int_eq(file_read("/dev/zero", 50000, &buf), -EFBIG);
    ck_assert_int_eq(file_read("missing", 1, &buf), -ENOENT);
    ck_assert_int_eq(file_read(".", 1, &buf), -EISDIR);
    buf_fini(&buf);
}
END_TEST

START_TEST(the_clock_starts_at_the_wall_clock_and_then_follows_the_monotonic_one)
{
    int64_t before_ms = (time(NULL) - 1) * SECOND_MS, start_ms = clock_now_ms();
    ASSERT_BETWEEN(start_ms, before_ms, (time(NULL) + 2) * SECOND_MS);
    mock_jump(MINUTE_MS);
    ck_assert_int_eq(clock_now_ms(), start_ms + MINUTE_MS);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, mock_loop_set_up, mock_loop_tear_down);
    tcase_add_test(tests, a_log_entry_is_one_line_of_json);
    tcase_add_test(tests, a_file_is_read_up_to_its_limit);
    tcase_add_test(tests, the_clock_starts_at_the_wall_clock_and_then_follows_the_monotonic_one);
}
