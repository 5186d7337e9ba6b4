#include <string.h>

#include "api/metrics.h"
#include "unit.h"
#include "util/str.h"

/* Ends `stats`. */
static const char *page_of(struct stats *stats)
{
    struct buf page = {0};
    metrics_render(&page, stats);
    stats_fini(stats);
    return str_or(buf_move_to(&page, unit_arena), "");
}

static const struct {
    const char *value, *written;
} labels[] = {{"a\"} 1 \\", "a\\\"} 1 \\\\"}, {"a\nb", "_other"}, {"\xff", "_other"}, {NULL, ""}};

START_TEST(a_label_stays_text)
{
    struct stats stats = {0};
    STATS_ADD(&stats, METRIC_JOBS, 2, labels[_i].value, "Queued");
    ck_assert_str_eq(
        strstr(page_of(&stats), "\nslicegate_"),
        arena_printf(unit_arena, "\nslicegate_jobs{queue=\"%s\",phase=\"Queued\"} 2\n", labels[_i].written));
}
END_TEST

START_TEST(series_past_the_limit_are_added_up)
{
    struct stats stats = {0};
    for (int i = 0; i < MOST_SERIES + 3; i++)
        STATS_ADD(&stats, METRIC_ATTEMPTS_ENDED, 1, arena_printf(unit_arena, "q%d", i), "Crashed");
    STATS_ADD(&stats, METRIC_ATTEMPTS_ENDED, 1, "q0", "Crashed");
    STATS_ADD(&stats, METRIC_ATTEMPTS_ENDED, -5, "q0", "Crashed");
    ck_assert_uint_eq(map_len(&stats.series[METRIC_ATTEMPTS_ENDED]), MOST_SERIES + 1);
    const char *page = page_of(&stats);
    ck_assert(str_contains(page, "{queue=\"q0\",cause=\"Crashed\"} 2\n"));
    ck_assert(str_ends(page, "{queue=\"_other\",cause=\"_other\"} 3\n"));
}
END_TEST

START_TEST(a_bucket_includes_its_bound_and_all_below)
{
    struct stats stats = {0};
    STATS_ADD(&stats, METRIC_START, 5, NULL);
    STATS_ADD(&stats, METRIC_START, 4000.5, NULL);
    const char *page = page_of(&stats);
    ck_assert(str_contains(page, "{le=\"1\"} 0\nslicegate_start_seconds_bucket{le=\"5\"} 1\n"));
    ck_assert(str_ends(page, "{le=\"3600\"} 1\n"
                             "slicegate_start_seconds_bucket{le=\"+Inf\"} 2\n"
                             "slicegate_start_seconds_sum 4005.5\n"
                             "slicegate_start_seconds_count 2\n"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_label_stays_text, labels);
    tcase_add_test(tests, series_past_the_limit_are_added_up);
    tcase_add_test(tests, a_bucket_includes_its_bound_and_all_below);
}
