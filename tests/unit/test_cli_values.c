/* Times and sweeps, as people type them. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "sweep.h"
#include "times.h"
#include "ui/words.h"
#include "unit.h"
#include "util/str.h"
#include "util/timefmt.h"

/* A Thursday, three days before the clocks go forward in that zone. */
#define NOW "2027-03-25T12:00:00Z"
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

static const char *read_with(int (*read)(const char *, int64_t, int64_t *), const char *text)
{
    int64_t now_ms = 0, time_ms = 0;
    setenv("TZ", ZONE, 1);
    tzset();
    ck_assert_int_eq(time_parse(NOW, &now_ms), 0);
    return read(text, now_ms, &time_ms) ? NULL : arena_strdup(unit_arena, time_text(time_ms).text);
}

static const char *const past[][2] = {
    {"24h", "2027-03-24T12:00:00Z"},
    {"1d12h", "2027-03-24T00:00:00Z"},
    {"2027-01-05", "2027-01-05T00:00:00Z"},
    {"2027-1-5 9:30", "2027-01-05T09:30:00Z"},
    {"2027-01-05T09:30:00+02:00", "2027-01-05T07:30:00Z"},
    {"2027-02-30", NULL},
    {"27-01-05", NULL},
    {"7", NULL},
    {"7dd", NULL},
};

START_TEST(test_past_times_are_utc)
{
    ck_assert_pstr_eq(read_with(times_read_past, past[_i][0]), past[_i][1]);
}
END_TEST

static const char *const future[][2] = {
    {"2h", "2027-03-25T14:00:00Z"},
    {"14:00", "2027-03-25T13:00:00Z"},
    {"09:00", "2027-03-26T08:00:00Z"},
    {"Tuesday 09:00", "2027-03-30T07:00:00Z"},
    {"thu", "2027-03-31T22:00:00Z"},
    {"2027-04-01 09:00", "2027-04-01T07:00:00Z"},
    {"25:00", NULL},
    {"someday", NULL},
};

START_TEST(test_future_times_are_local)
{
    ck_assert_pstr_eq(read_with(times_read_future, future[_i][0]), future[_i][1]);
}
END_TEST

START_TEST(test_last_month_may_be_in_last_year)
{
    int64_t now_ms = 0, from_ms = 0, until_ms = 0;
    time_parse("2027-01-31T12:00:00Z", &now_ms);
    ck_assert_int_eq(times_read_month("last", now_ms, &from_ms, &until_ms), 0);
    ck_assert_str_eq(time_text(from_ms).text, "2026-12-01T00:00:00Z");
    ck_assert_int_eq(until_ms - from_ms, 31 * DAY_MS);
}
END_TEST

/* The flags, and the values of all variants or a part of the message. */
static const char *const sweeps[][2] = {
    {"a=x,y;b=1..2", "x1 x2 y1 y2 "},
    {"a = 1e-3, -1..0", "1e-3 -1 0 "},
    {"dir=../a,b..c", "../a b..c "},
    {"a=0.1..0.5", "whole numbers"},
    {"a=1,,2", "such as"},
    {"1a=2", "such as"},
    {"a=1;a=2", "twice"},
    {"a=1..100;b=1..51", "more than 5000"},
    {"a=1..4000000000", "more than 5000"},
};

START_TEST(test_sweeps)
{
    text_list flags = {0};
    for (char *rest = arena_strdup(unit_arena, sweeps[_i][0]); rest;)
        words_add(unit_arena, &flags, strsep(&rest, ";"));
    struct sweep sweep;
    const char *problem = sweep_read(unit_arena, flags, &sweep), *all = "";
    for (size_t i = 0; !problem && i < sweep.count; i++) {
        label_list values = sweep_variant(unit_arena, &sweep, i);
        all = arena_printf(unit_arena, "%s%s%s ", all, values.at[0].value,
                           values.len > 1 ? values.at[1].value : "");
    }
    ck_assert_msg(problem ? str_contains(problem, sweeps[_i][1]) : str_eq(all, sweeps[_i][1]), "%s",
                  str_or(problem, all));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_past_times_are_utc, past);
    ADD_TABLE_TEST(tests, test_future_times_are_local, future);
    tcase_add_test(tests, test_last_month_may_be_in_last_year);
    ADD_TABLE_TEST(tests, test_sweeps, sweeps);
}
