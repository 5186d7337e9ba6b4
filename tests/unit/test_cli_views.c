#include <string.h>

#include "core/types/objects.h"
#include "unit.h"
#include "util/timefmt.h"
#include "views/fleet.h"
#include "views/quotas.h"
#include "views/shapes.h"
#include "views/timeline.h"

static struct page new_page(void)
{
    return (struct page){.arena = unit_arena, .terminal = {.columns = 80}};
}

#define ASSERT_HAS(text, part) ck_assert_msg(str_contains(text, part), "%s", text)

START_TEST(test_attempts_share_one_axis)
{
    const int64_t start = HOUR_MS, minute = MINUTE_MS;
    const text_list slices = {(const char *[]){"a"}, 1};
    const struct attempt history[] = {
        {9,
         slices,
         {0},
         start,
         start + 2 * minute,
         0,
         start + 10 * minute,
         CAUSE_SLICE_LOST,
         "host a-1 is NotReady"},
        {10, slices, {0}, start + 15 * minute, 0, 0, start + 20 * minute, CAUSE_START_TIMEOUT, NULL},
        {11, slices, {0}, start + 20 * minute, start + 21 * minute, 0, 0, CAUSE_NONE, NULL},
    };
    struct page page = new_page();
    timeline_draw(&page, &(struct record){.history = {history, 3}}, start + 39 * minute);
    const char *text = page_render(&page, false);
    ASSERT_HAS(text, "   9  ++########x                                 10m  SliceLost on a\n"
                     "  10                 +++++x                        5m  StartTimeout on a\n"
                     "  11                      +##################>    19m  running on a\n");
    ASSERT_HAS(text, "\n   9  host a-1 is NotReady\n");
}
END_TEST

static struct vec slices_of(size_t count, struct slice_status status)
{
    struct vec slices = {0};
    status.accelerator = "v6e";
    status.topology = "4x4";
    status.hosts = 4;
    struct tpu_slice slice = {.object.name = "pool", .status = status};
    while (count--)
        vec_push_in(unit_arena, &slices, arena_copy(unit_arena, &slice, 1, sizeof slice));
    return slices;
}

START_TEST(test_a_shared_slice_shows_its_holders_and_its_lost_host)
{
    text_list holders = {(const char *[]){"ml/a", "ml/b"}, 2};
    struct vec slices =
        slices_of(1, (struct slice_status){.state = STATE_CLAIMED, .ready_hosts = 3, .holders = holders});
    struct page page = new_page();
    fleet_draw_map(&page, &slices);
    fleet_draw_list(&page, &slices, false);
    const char *text = page_render(&page, false);
    ASSERT_HAS(text, "v6e 4x4  0/1 free  ###x\n");
    ASSERT_HAS(text, "3/4  claimed  ml/a, ml/b\n");
}
END_TEST

START_TEST(test_a_large_fleet_has_a_cell_for_each_slice)
{
    struct vec slices = slices_of(500, (struct slice_status){.state = STATE_QUARANTINED, .reason = "why"});
    struct page page = new_page();
    fleet_draw_map(&page, &slices);
    const char *text = page_render(&page, false),
               *legend = strstr(text, "  q quarantined  (a cell is a slice)");
    ck_assert_ptr_nonnull(legend);
    size_t cells = 0, column = 0;
    for (const char *c = text; c < legend; c++) {
        cells += *c == 'q';
        column = *c == '\n' ? 0 : column + 1;
        ck_assert_uint_le(column, 80);
    }
    ck_assert_uint_eq(cells, 500);
    fleet_draw_list(&page, &slices, true);
    text = page_render(&page, false);
    ASSERT_HAS(text, "\nand 490 more\n");
}
END_TEST

START_TEST(test_a_cycle_of_cohorts_is_drawn_once)
{
    struct tpu_queue a = {.object = {.kind = KIND_COHORT, .name = "a"}, .parent = "b"};
    struct tpu_queue b = {.object = {.kind = KIND_COHORT, .name = "b"}, .parent = "a"};
    struct tpu_queue team = {.object = {.kind = KIND_QUEUE, .name = "team"},
                             .parent = "a",
                             .quotas = {&(struct quota){"v5e", 8, UNSET, UNSET}, 1}};
    struct page page = new_page();
    quotas_draw(&page, &(struct vec){(void *[]){&a, &b}, 2, 2}, &(struct vec){(void *[]){&team}, 1, 1});
    ck_assert_str_eq(page_render(&page, false),
                     "QUEUE     FLAVOR  CHIPS       USED  QUOTA  ADMITTED  WAITING\n"
                     "b         v5e     ..........     0      8         0        0\n"
                     "` a       v5e     ..........     0      8         0        0\n"
                     "  ` team  v5e     ..........     0      8         0        0\n");
}
END_TEST

START_TEST(test_every_listed_shape_is_what_its_name_resolves_to)
{
    struct shape_family family;
    size_t count = 0;
    for (; shape_family_at(unit_arena, count, &family); count++) {
        int64_t smaller = 0;
        LIST_EACH(struct shape, shape, family.shapes) {
            struct shape named;
            const char *name = shapes_sized_name(unit_arena, &family, shape);
            ck_assert_pstr_eq(shapes_read(unit_arena, name, NULL, 0, &named), NULL);
            ck_assert_msg(shape_equal(&named, shape) && shape->chips > smaller, "%s", name);
            smaller = shape->chips;
        }
    }
    ck_assert_uint_ge(count, 7);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, test_attempts_share_one_axis);
    tcase_add_test(tests, test_a_shared_slice_shows_its_holders_and_its_lost_host);
    tcase_add_test(tests, test_a_large_fleet_has_a_cell_for_each_slice);
    tcase_add_test(tests, test_a_cycle_of_cohorts_is_drawn_once);
    tcase_add_test(tests, test_every_listed_shape_is_what_its_name_resolves_to);
}
