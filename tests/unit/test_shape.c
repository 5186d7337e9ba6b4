#include <inttypes.h>

#include "core/types/shape.h"
#include "mock_text.h"

static const char *summary(const struct shape *shape)
{
    return TEXT("%s %s %" PRId64 "*%" PRId64, shape->generation, str_or(shape->topology, "none"),
                shape_hosts(shape), shape->host_chips);
}

static const char *problem_of(const char *accelerator, const char *topology, int64_t requested,
                              struct shape *shape)
{
    const char *problem = shape_resolve(unit_arena, accelerator, topology, requested, shape);
    return problem ? problem : shape_check(unit_arena, shape);
}

static const struct {
    const char *accelerator, *topology;
    int64_t requested;
    const char *shape /* hosts*chips of each */, *label;
} offered[] = {
    {"v3", "2x2", 0, "v3 2x2 1*4", "tpu-v3-device"},
    {"v3-32", NULL, 0, "v3 4x4 4*4", "tpu-v3-slice"},
    {"tpu-v3-slice", "32x32", 4, "v3 32x32 256*4", "tpu-v3-slice"},
    {"v4-8", NULL, 0, "v4 2x2x1 1*4", "tpu-v4-podslice"},
    {"v4", "8x4x4", 0, "v4 8x4x4 32*4", "tpu-v4-podslice"},
    {"v4-4096", NULL, 0, "v4 8x16x16 512*4", "tpu-v4-podslice"},
    {"v4-8192", NULL, 0, "v4 4x4x256 1024*4", "tpu-v4-podslice"},
    {"v5p-16384", NULL, 0, "v5p 4x8x256 2048*4", "tpu-v5p-slice"},
    {"tpu7x-16384", NULL, 0, "tpu7x 16x16x32 2048*4", "tpu7x"},
    {"v5e", "1x1", 0, "v5e 1x1 1*1", "tpu-v5-lite-podslice"},
    {"V5E", "4X4", 4, "v5e 4x4 4*4", "tpu-v5-lite-podslice"},
    {"v5litepod-8", NULL, 0, "v5e 2x4 2*4", "tpu-v5-lite-podslice"},
    {"tpu-v5-lite-podslice", "2x4", 8, "v5e 2x4 1*8", "tpu-v5-lite-podslice"},
    {"tpu-v5lite-podslice", "2x2", 0, "v5e 2x2 1*4", "tpu-v5-lite-podslice"},
    {"v5e-256", NULL, 0, "v5e 16x16 64*4", "tpu-v5-lite-podslice"},
    {"v5p-16", NULL, 0, "v5p 2x2x2 2*4", "tpu-v5p-slice"},
    {"v5p-128", NULL, 0, "v5p 4x4x4 16*4", "tpu-v5p-slice"},
    {"v5p-4x4x8", NULL, 0, "v5p 4x4x8 32*4", "tpu-v5p-slice"},
    {"v5p-1024", "4x4x32", 0, "v5p 4x4x32 128*4", "tpu-v5p-slice"},
    {"v5p", "16x20x28", 0, "v5p 16x20x28 2240*4", "tpu-v5p-slice"},
    {"Trillium", "2x2", 0, "v6e 2x2 1*4", "tpu-v6e-slice"},
    {"v6e-8", NULL, 8, "v6e 2x4 1*8", "tpu-v6e-slice"},
    {"v6e-128", NULL, 0, "v6e 8x16 32*4", "tpu-v6e-slice"},
    {"tpu7", "4x8x8", 0, "tpu7 4x8x8 64*4", "tpu7"},
    {"tpu7x-2", NULL, 0, "tpu7x 1x1x1 1*1", "tpu7x"},
    {"ironwood", "2x4x4", 4, "tpu7x 2x4x4 8*4", "tpu7x"},
    {"tpu7x", "16x24x24", 0, "tpu7x 16x24x24 2304*4", "tpu7x"},
};

START_TEST(a_request_and_its_hosts_have_one_shape)
{
    struct shape shape;
    ck_assert_pstr_eq(
        problem_of(offered[_i].accelerator, offered[_i].topology, offered[_i].requested, &shape), NULL);
    ck_assert_str_eq(summary(&shape), offered[_i].shape);
    ck_assert_str_eq(shape_label(&shape), offered[_i].label);
    struct shape by_label = shape_of_host(unit_arena, offered[_i].label, shape.topology, shape.host_chips, 0);
    struct shape by_capacity =
        shape_of_host(unit_arena, offered[_i].label, shape.topology, 0, shape.host_chips);
    ck_assert(shape_equal(&shape, &by_label) && shape_equal(&shape, &by_capacity));
}
END_TEST

static const struct {
    const char *accelerator, *topology;
    int64_t requested;
    const char *problem;
} refused[] = {
    {"v5e", NULL, 0, "spec.topology: required"},
    {"v5e", "3x3", 0, "v5e has no 3x3; use 1x1, 2x2, 2x4"},
    {"v5e", "2x2x4", 0, "use 4x4 for 16 chips"},
    {"v5p", "4x4", 0, "use 2x2x4 for 16 chips"},
    {"v5p", "4x4x6", 0, "three multiples of 4"},
    {"v4", "1x1x1", 0, "v4 has no 1x1x1"},
    {"v4", "16x16x20", 0, "at most 4096 chips"},
    {"tpu7", "8x8x8", 0, "at most 256 chips"},
    {"v5p-128", "2x2x2", 0, "2x2x2 has 8 chips, but spec.accelerator v5p-128 has 64"},
    {"v5p-7", NULL, 0, "2 cores for each chip"},
    {"v6e-0", NULL, 0, "is no size of v6e"},
    {"v6e-99999999999999999999", NULL, 0, "is no size of v6e"},
    {"v5e", "4x4", 2, "a worker takes a whole host"},
    {"v5e", "4x4", 8, "a host of v5e 4x4 has 4;"},
    {"v5e", "2x4", 2, "has 4 or 8"},
    {"h100", "2x2", 0, "spec.accelerator: \"h100\" is not known"},
    {"", NULL, 0, "is not known"},
};

START_TEST(a_refusal_says_what_would_be_right)
{
    ASSERT_CONTAINS(
        problem_of(refused[_i].accelerator, refused[_i].topology, refused[_i].requested, &(struct shape){0}),
        refused[_i].problem);
}
END_TEST

static const char *const no_topologies[] = {
    "",     "4",    "x",    "4x",  "x4",      "4x4x", "0x4",
    "-4x4", "4x+4", "4 x4", "4*4", "2x2x2x2", "4x4 ", "99999999999999999999x1"};

START_TEST(malformed_topologies_are_not_guessed_at)
{
    int64_t chips = 1;
    ck_assert_ptr_null(shape_topology(unit_arena, no_topologies[_i], &chips));
    ck_assert_int_eq(chips, 0);
    ASSERT_CONTAINS(problem_of("v5e", no_topologies[_i], 0, &(struct shape){0}), "is no topology");
}
END_TEST

static const struct {
    const char *accelerator, *topology;
    int64_t stated, capacity;
    const char *shape;
} hosts[] = {
    {"tpu-v6e-slice", "4x4", 0, 0, "v6e 4x4 4*4"}, /* chips not registered yet */
    {"tpu-v6e-slice", "4x4", 0, 2, "v6e 4x4 4*4"}, /* chips lost */
    {"tpu-v6e-slice", "2x4", 8, 4, "v6e 2x4 1*8"}, /* likewise */
    {"tpu-v6e-slice", "4x4", 3, 4, "v6e 4x4 4*4"}, /* a label that cannot be right */
    {"tpu-v6e-slice", "2x8", 4, 4, "v6e 2x8 4*4"}, /* in no table */
    {"tpu-v9z-slice", "2x2x2", 0, 8, "v9z 2x2x2 1*8"}, {"tpu-v6e-slice", "3x3", 0, 4, "v6e none 2*4"},
    {"tpu-v6e-slice", NULL, 0, 4, "v6e none 0*4"},     {NULL, NULL, 0, 0, " none 0*0"},
};

START_TEST(a_host_shows_a_shape_whatever_state_it_is_in)
{
    struct shape shape = shape_of_host(unit_arena, hosts[_i].accelerator, hosts[_i].topology,
                                       hosts[_i].stated, hosts[_i].capacity);
    ck_assert_str_eq(summary(&shape), hosts[_i].shape);
}
END_TEST

START_TEST(an_unknown_generation_can_still_be_asked_for)
{
    struct shape wanted, host = shape_of_host(unit_arena, "tpu-v9z-slice", "4x4", 4, 4);
    ck_assert_ptr_null(shape_resolve(unit_arena, "V9Z", "4x4", 0, &wanted));
    ck_assert(shape_equal(&wanted, &host) && !shape_label(&wanted));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_request_and_its_hosts_have_one_shape, offered);
    ADD_TABLE_TEST(tests, a_refusal_says_what_would_be_right, refused);
    ADD_TABLE_TEST(tests, malformed_topologies_are_not_guessed_at, no_topologies);
    ADD_TABLE_TEST(tests, a_host_shows_a_shape_whatever_state_it_is_in, hosts);
    tcase_add_test(tests, an_unknown_generation_can_still_be_asked_for);
}
