/* Running jobs carry these names, so the exact values must never change. */
#include <string.h>

#include "core/types/names.h"
#include "test_api_objects.h"

static const struct tpu_job *job_named(const char *namespace, const char *name, int slices)
{
    return decode_text(KIND_JOB, TEXT("{'metadata':{'namespace':'%s','name':'%s','uid':'uid-1'},'spec':{'"
                                      "slices':%d,'replicatedJobName':'slice'}}",
                                      namespace, name, slices));
}

static const char *letters(char letter, size_t count)
{
    return memset(arena_alloc(unit_arena, count + 1, 1), letter, count);
}

START_TEST(names_are_stable)
{
    const struct tpu_job *job = job_named("ml", "7b.run", 2);
    const char *jobset = names_jobset(unit_arena, job, 4);
    ck_assert_str_eq(names_jobset(unit_arena, job_named("ml", "llama", 2), 4), "llama");
    ck_assert_str_eq(jobset, "j7b-run-00234409");
    ck_assert_str_eq(names_pin(unit_arena, job, jobset, 1), "ml_j7b-run-00234409-slice-1");
    ck_assert_str_eq(names_claim(unit_arena, &job->object, 12), "ml_7b.run_21cc35ce_12");
    ck_assert_str_eq(names_request(unit_arena, &job->object, 3, 1), "j7b-ru-cfc1811b-3-1");
}
END_TEST

START_TEST(every_derived_name_fits_whatever_the_lengths)
{
    for (size_t length = 1; length <= 63; length++) {
        const struct tpu_job *job = job_named(letters('n', (size_t)_i), letters('j', length), 1024);
        const char *jobset = names_jobset(unit_arena, job, 2304),
                   *pin = names_pin(unit_arena, job, jobset, 1023);
        ck_assert_uint_le(strlen(TEXT("%s-2303-abcde", names_batch_job(unit_arena, job, jobset, 1023))), 63);
        ck_assert_uint_le(strlen(names_claim(unit_arena, &job->object, 999999999)), 63);
        ck_assert_uint_le(strlen(TEXT("%s-2303", names_request(unit_arena, &job->object, 999999, 1023))), 63);
        ck_assert(pin ? strlen(pin) <= 63 : _i > 40);
    }
}
END_TEST

START_TEST(a_pool_gets_a_valid_object_name)
{
    ck_assert_str_eq(names_object(unit_arena, "pool-1.a"), "pool-1.a");
    ck_assert(str_starts(names_object(unit_arena, "My_Pool"), "my-pool-"));
    ck_assert_str_ne(names_object(unit_arena, "My_Pool"), names_object(unit_arena, "my_pool"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, decoded_free);
    tcase_add_test(tests, names_are_stable);
    tcase_add_loop_test(tests, every_derived_name_fits_whatever_the_lengths, 1, 64);
    tcase_add_test(tests, a_pool_gets_a_valid_object_name);
}
