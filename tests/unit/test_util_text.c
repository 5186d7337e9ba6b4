/* Reading and writing text: str, base64, timefmt and quantity. */
#include <errno.h>
#include <stdlib.h>

#include "mock_text.h"
#include "util/base64.h"
#include "util/quantity.h"
#include "util/timefmt.h"

#define REFUSED INT64_C(-777) /* also shows that a failure leaves the result alone */

struct reading {
    const char *text;
    int64_t value;
};

static void check_readings(int (*parse)(const char *, int64_t *), const struct reading *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t value = REFUSED;
        int status = parse(cases[i].text, &value);
        ck_assert_msg(value == cases[i].value && (status < 0) == (value == REFUSED), "\"%s\" gave %jd",
                      str_or(cases[i].text, ""), (intmax_t)value);
    }
}

static void check_refused(int (*parse)(const char *, int64_t *), const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_readings(parse, &(struct reading){texts[i], REFUSED}, 1);
}

START_TEST(null_compares_as_empty)
{
    static const char *const names[] = {"a", NULL, "c"};
    ck_assert(str_eq(NULL, "") && !str_eq(NULL, "a") && !str_eq("a", "A"));
    ck_assert(str_order(NULL, "a") < 0 && str_order("b", "a") > 0);
    ck_assert(str_starts("abc", "ab") && !str_starts("a", "ab") && !str_starts(NULL, "a"));
    ck_assert(str_ends("abc", "bc") && !str_ends("c", "bc") && !str_ends(NULL, "a"));
    ck_assert(str_contains("abc", "b") && !str_contains(NULL, "b"));
    ck_assert(str_index("c", names, 3) == 2 && str_index("", names, 3) == 1 &&
              str_index("d", names, 3) == -1);
    ck_assert_str_eq(str_or("", "fallback"), "fallback");
}
END_TEST

START_TEST(a_slot_may_be_set_from_itself)
{
    char *slot = NULL;
    str_set(&slot, "abc");
    str_set(&slot, slot + 1);
    ck_assert_str_eq(slot, "bc");
    str_set(&slot, NULL);
    ck_assert_ptr_null(slot);
}
END_TEST

START_TEST(integers_are_read_whole)
{
    static const struct reading good[] = {
        {"0", 0}, {"-12", -12}, {"010", 10}, {"9223372036854775807", INT64_MAX}};
    static const char *const bad[] = {NULL, "", "-", "+1", " 1", "1 ", "1.0", "0x1"};
    check_readings(str_to_int, good, ARRAY_LEN(good));
    check_refused(str_to_int, bad, ARRAY_LEN(bad));
    ck_assert_int_eq(str_to_int("9223372036854775808", &(int64_t){0}), -ERANGE);
}
END_TEST

START_TEST(the_hash_never_changes)
{
    ck_assert_uint_eq(str_hash(0, NULL), 0xaf63bd4c8601b7dfU); /* FNV-1a of one zero byte */
    ck_assert_uint_eq(str_hash(0, "a"), 0x089be207b544f1e4U);
    ck_assert_uint_ne(str_hash(str_hash(0, "a"), "bc"), str_hash(str_hash(0, "ab"), "c"));
}
END_TEST

START_TEST(foreign_text_becomes_one_valid_line)
{
    static const char *const cases[][2] = {
        {"\xc3\xa9\xf0\x9f\x98\x80", "\xc3\xa9\xf0\x9f\x98\x80"},
        {"12345678", "12345678"},
        {"123456789", "12345..."},
        {"1234\xc3\xa9xyz", "1234..."},
        {"x\ny\033[m\r\n", "x y [m"},
        {"x\xc2\x9by", "x y"},     /* a control character of the second set */
        {"x\xe2\x80\xa8y", "x y"}, /* the line separator */
        {"x\xe2\x80"
         "\xaey",
         "x y"},                     /* the right-to-left override */
        {"x\xc0\xafy", "x  y"},      /* too long a form of '/' */
        {"x\xed\xa0\x80y", "x   y"}, /* half a surrogate pair */
        {"x\xf0\x9f", "x"},
        {NULL, ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        ck_assert_str_eq(str_tidy(unit_arena, cases[i][0], 8), cases[i][1]);
        ck_assert_int_eq(str_is_printable(str_or(cases[i][0], "\n")), i < 4);
    }
}
END_TEST

START_TEST(base64_goes_both_ways)
{
    static const char *const pairs[][2] = {
        {"", ""},        {"f", "Zg=="},        {"fo", "Zm8="},
        {"foo", "Zm9v"}, {"foob", "Zm9vYg=="}, {"\xfb\xff\xfe", "+//+"},
    };
    static const char *const bad[] = {"Zg", "Zg=", "Z===", "Zg==Zg==", "Zm9-", "AA=="};
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        ck_assert_str_eq(base64_encode(unit_arena, pairs[i][0]), pairs[i][1]);
        ck_assert_pstr_eq(base64_decode(unit_arena, pairs[i][1]), pairs[i][0]);
    }
    ck_assert_pstr_eq(base64_decode(unit_arena, " Zm\r\n8=\n"), "fo");
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        ck_assert_pstr_eq(base64_decode(unit_arena, bad[i]), NULL);
}
END_TEST

START_TEST(times_are_rfc_3339_in_any_zone)
{
    static const struct reading good[] = {
        {"1970-01-01T00:00:00Z", 0},
        {"2024-02-29T12:00:00Z", 1709208000000},
        {"2024-02-29t12:00:00.5z", 1709208000500},
        {"2024-02-29T12:00:00.123999999Z", 1709208000123},
        {"2024-02-29T17:30:00+05:30", 1709208000000},
        {"2024-02-29T04:00:00-08:00", 1709208000000},
    };
    static const char *const bad[] = {
        NULL,
        "",
        "2024-02-29",
        "2024-02-29T12:00:00",
        "2023-02-29T12:00:00Z",
        "2024-13-01T12:00:00Z",
        "2024-2-9T1:2:3Z",
        " 2024-02-29T12:00:00Z",
        "2024-02-29T24:00:00Z",
        "2024-02-29T12:00:00.Z",
        "2024-02-29T12:00:00Z ",
        "2024-02-29T12:00:00+05",
        "2024-02-29T12:00:00+05:60",
        "2024-02-29T12:00:70Z",
    };
    setenv("TZ", "XYZ-7", 1);
    check_readings(time_parse, good, ARRAY_LEN(good));
    check_refused(time_parse, bad, ARRAY_LEN(bad));
    ck_assert_str_eq(TEXT("%s", time_text(1709208000000).text), "2024-02-29T12:00:00Z");
    ck_assert_str_eq(TEXT("%s", time_text(1709208000007).text), "2024-02-29T12:00:00.007Z");
    ck_assert_str_eq(TEXT("%s", time_text(NEVER_MS).text), "9999-12-31T23:59:59.999Z");
    ck_assert_str_eq(TEXT("%s", time_text(-1).text), "1970-01-01T00:00:00Z");
}
END_TEST

START_TEST(durations_are_read_as_go_reads_them)
{
    static const struct reading good[] = {
        {"0", 0}, {"250ms", 250}, {"1h30m", 5400000}, {"1.5m", 90000}, {".5s", 500}, {"1m1ms", 60001},
    };
    static const char *const bad[] = {
        NULL, "", "5", "s", ".s", "-1s", "1d", "1s ", "1.2.3s", "999999999999h", "99999999999999999999s",
    };
    check_readings(duration_parse, good, ARRAY_LEN(good));
    check_refused(duration_parse, bad, ARRAY_LEN(bad));
}
END_TEST

START_TEST(durations_are_written_briefly)
{
    static const struct reading cases[] = {
        {"0s", 0},    {"0s", -5},        {"999ms", 999},
        {"1s", 1999}, {"1h5s", 3605000}, {"2562047788015h12m55s", NEVER_MS},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        ck_assert_str_eq(TEXT("%s", duration_text(cases[i].value).text), cases[i].text);
}
END_TEST

START_TEST(quantities_are_rounded_up_to_thousandths)
{
    static const struct reading good[] = {
        {"0", 0},
        {"4", 4000},
        {"+1.5", 1500},
        {"1500m", 1500},
        {".1", 100},
        {"1.", 1000},
        {"1n", 1},
        {"1001u", 2},
        {"2k", 2000000},
        {"1.5Ki", 1536000},
        {"1Gi", 1073741824000},
        {"1E3", 1000000},
        {"1e+3", 1000000},
        {"1e-3", 1},
        {"1e-999999", 1},
        {"0e999999", 0},
        {"9P", 9000000000000000000},
        {"10P", INT64_MAX},
        {"1E", INT64_MAX},
        {"99999999999999999999999Ei", INT64_MAX},
        {"1.0000000000000000000000001", 1001},
    };
    static const char *const bad[] = {NULL,  "",   "-1",    ".",  "m",     "1K",
                                      "1ki", "1 ", "1.2.3", "1e", "1e+-3", "1e1.5"};
    check_readings(quantity_parse_milli, good, ARRAY_LEN(good));
    check_refused(quantity_parse_milli, bad, ARRAY_LEN(bad));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, null_compares_as_empty);
    tcase_add_test(tests, a_slot_may_be_set_from_itself);
    tcase_add_test(tests, integers_are_read_whole);
    tcase_add_test(tests, the_hash_never_changes);
    tcase_add_test(tests, foreign_text_becomes_one_valid_line);
    tcase_add_test(tests, base64_goes_both_ways);
    tcase_add_test(tests, times_are_rfc_3339_in_any_zone);
    tcase_add_test(tests, durations_are_read_as_go_reads_them);
    tcase_add_test(tests, durations_are_written_briefly);
    tcase_add_test(tests, quantities_are_rounded_up_to_thousandths);
}
