#include "api/usage_table.h"
#include "unit.h"
#include "util/str.h"
#include "util/timefmt.h"

#define START_MS (20000 * DAY_MS)

static struct usage_row *row_of(const char *job, int64_t from_ms, int64_t length_ms)
{
    struct usage_row row = {
        {from_ms, from_ms + length_ms, "a queue", "v5e", 8 * length_ms + 1, 1000003, .new_jobs = 1},
        .job = job,
        .id = "0123abcd",
        .user = "a user",
        .labels = "a=1,team=nlp"};
    return arena_copy(unit_arena, &row, 1, sizeof row);
}

START_TEST(test_adjoining_parts_add_up_exactly)
{
    struct period whole = row_of("a", START_MS, 1000 + 7 * _i)->period, sum = {0};
    for (int64_t ms = START_MS - 5; ms < whole.until_ms; ms += 13 + _i) {
        struct period part = whole;
        if (period_clip(&part, ms, ms + 13 + _i))
            period_add(&sum, &part);
    }
    ck_assert_int_eq(sum.chip_ms, whole.chip_ms);
    ck_assert_int_eq(sum.cost_micros, whole.cost_micros);
    ck_assert_int_eq(sum.new_jobs, 1);
}
END_TEST

START_TEST(test_a_table_reads_as_it_was_written)
{
    struct usage_table table = {"ml", 7, .is_open = true}, read;
    usage_table_add(unit_arena, &table, row_of("llama", START_MS + 5, HOUR_MS));
    cJSON *json = usage_table_render(&table, false);
    ck_assert_str_eq(json_get(json, "rows")->child->valuestring,
                     "llama 0123abcd 1 2 3 4 5 3600000 28800001 1000003 1 0 0 0 0");
    ck_assert_pstr_eq(usage_table_read(unit_arena, json, &read), NULL);
    ck_assert_str_eq(usage_table_name(unit_arena, &read), "ml.7");
    const struct usage_row *row = read.rows.at[0];
    ck_assert(read.is_open && row->period.from_ms == START_MS + 5 && str_eq(row->user, "a user"));
    ck_assert_str_eq(usage_row_label(unit_arena, row, "team"), "nlp");
    ck_assert_pstr_eq(usage_row_label(unit_arena, row, "tea"), NULL);
    cJSON_Delete(json);
}
END_TEST

static const char *const malformed[] = {"",
                                        "a b 1 2 3 4",
                                        "a b 9 0 0 0 0 0 0 0 0 0 0 0 0",
                                        "a b 0 0 0 0 0 0 -1 0 0 0 0 0 0",
                                        "a b 0 0 0 0 0 0 9223372036854775807 0 0 0 0 0 0",
                                        "a b 0 0 0 0 0 0 0 0 0 0 0 0 0 0"};

START_TEST(test_a_malformed_row_is_named)
{
    struct usage_table table = {"ml", .number = 1};
    usage_table_add(unit_arena, &table, row_of("llama", START_MS, 1));
    cJSON *json = usage_table_render(&table, false);
    json_push(json_edit_list(json, "rows"), json_string(malformed[_i]));
    ck_assert_pstr_eq(usage_table_read(unit_arena, json, &table), "row 2 is malformed");
    ck_assert_uint_eq(table.rows.len, 0);
    cJSON_Delete(json);
}
END_TEST

START_TEST(test_what_is_stored_is_cut_off)
{
    struct usage_ends ends = {0};
    usage_ends_note(&ends, unit_arena, row_of("a", START_MS, 100));
    struct usage_row *longer = row_of("a", START_MS, 400);
    ck_assert(!usage_ends_trim(&ends, unit_arena, row_of("a", START_MS, 100)));
    ck_assert(usage_ends_trim(&ends, unit_arena, row_of("b", START_MS, 100)));
    ck_assert(usage_ends_trim(&ends, unit_arena, longer));
    ck_assert_int_eq(longer->period.from_ms, START_MS + 100);
    map_fini(&ends.by_job);
}
END_TEST

static bool is_called_stay(void *user, const struct usage_table *table, const struct usage_row *row)
{
    (void)user, (void)table;
    return str_eq(row->job, "stay");
}

START_TEST(test_a_roll_up_keeps_the_sums_of_each_day)
{
    struct usage_table table = {"ml", .number = 1};
    const char *const jobs[] = {"a", "b", "stay"};
    for (size_t i = 0; i < ARRAY_LEN(jobs); i++)
        usage_table_add(unit_arena, &table, row_of(jobs[i], START_MS + 18 * HOUR_MS, DAY_MS));
    usage_table_roll_up(unit_arena, &table, START_MS + (USAGE_DETAIL_DAYS + 2) * DAY_MS, is_called_stay,
                        NULL);
    ck_assert_uint_eq(table.rows.len, 3);
    const struct usage_row *first = table.rows.at[0], *second = table.rows.at[1], *last = table.rows.at[2];
    ck_assert(!first->job && first->period.new_jobs == 2 && str_eq(last->job, "stay"));
    ck_assert_int_eq(first->period.chip_ms, 6 * HOUR_MS * 16);
    ck_assert_int_eq(first->period.chip_ms + second->period.chip_ms, 2 * last->period.chip_ms);

    usage_table_roll_up(unit_arena, &table, START_MS + (USAGE_KEPT_DAYS + 1) * DAY_MS, is_called_stay, NULL);
    ck_assert_uint_eq(table.rows.len, 2);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_adjoining_parts_add_up_exactly, 0, 20);
    tcase_add_test(tests, test_a_table_reads_as_it_was_written);
    ADD_TABLE_TEST(tests, test_a_malformed_row_is_named, malformed);
    tcase_add_test(tests, test_what_is_stored_is_cut_off);
    tcase_add_test(tests, test_a_roll_up_keeps_the_sums_of_each_day);
}
