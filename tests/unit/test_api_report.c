#include <string.h>

#include "api/report.h"
#include "mock_text.h"

/* From Python's hmac. Running workers hold tokens, so their form must never change. */
#define MAC "4f010629cd134405657e814707749426e0514517f431f5673cb852d79d519c8c"
#define TOKEN "uid-1.3." MAC

static bool verifies(const char *key, const char *job_key, const char *token)
{
    return report_verify(unit_arena, key, job_key, token, &(struct report){0});
}

START_TEST(a_token_names_its_attempt)
{
    struct report report = {0};
    ck_assert_str_eq(report_token(unit_arena, "key", "ml/llama", "uid-1", 3), TOKEN);
    ck_assert(report_verify(unit_arena, "key", "ml/llama", TOKEN, &report));
    ck_assert(str_eq(report.job_key, "ml/llama") && str_eq(report.job_uid, "uid-1") && report.attempt == 3);
    ck_assert(!verifies("other", "ml/llama", TOKEN));
    ck_assert(!verifies("key", "ml/other", TOKEN) && !verifies("key", "other/llama", TOKEN));
}
END_TEST

static const char *const wrong_tokens[] = {NULL,
                                           "",
                                           ".",
                                           "..",
                                           "uid-1.3.",
                                           "uid-1.3",
                                           (TOKEN "0"),
                                           ("uid-1.4." MAC),
                                           ("uid-1.03." MAC),
                                           ("uid-2.3." MAC),
                                           ("3." MAC)};

START_TEST(any_other_token_is_refused)
{
    ck_assert(!verifies("key", "ml/llama", wrong_tokens[_i]));
}
END_TEST

static const struct {
    const char *body;
    int64_t step;
    const char *checkpoint;
} good[] = {
    {"{'step':1200,'checkpoint':'gs://b/é'}\n", 1200, "gs://b/é"},
    {"{'step':0,'loss':0.5}", 0, NULL},
    {"{'step':9007199254740992}", INT64_C(9007199254740992), NULL},
    {"{'step':1e3,'checkpoint':''}", 1000, NULL},
    {"{'step':null,'checkpoint':'\\\\u0000'}", UNSET, "\\u0000"},
    {"{}", UNSET, NULL},
};

static const char *parse(const char *body, struct report *report)
{
    return report_parse(unit_arena, mock_json(body), strlen(body), report);
}

START_TEST(either_field_may_be_left_out)
{
    struct report report = {0};
    ck_assert_pstr_eq(parse(good[_i].body, &report), NULL);
    ck_assert_int_eq(report.step, good[_i].step);
    ck_assert_pstr_eq(report.checkpoint, good[_i].checkpoint);
}
END_TEST

static const struct {
    const char *body, *problem;
} bad[] = {
    {"", "JSON object"},
    {"step=1", "JSON object"},
    {"[1]", "JSON object"},
    {"{} {}", "JSON object"},
    {"{'step':-1}", "whole number"},
    {"{'step':1.5}", "whole number"},
    {"{'step':'1'}", "whole number"},
    {"{'step':9007199254740994}", "whole number"},
    {"{'step':1e999}", "whole number"},
    {"{'checkpoint':7}", "printable text"},
    {"{'checkpoint':'a\\nb'}", "printable text"},
    {"{'checkpoint':'\xff'}", "printable text"},
    {"{'checkpoint':'a\\u0000b'}", "NUL"},
};

START_TEST(a_bad_body_is_explained)
{
    ASSERT_CONTAINS(parse(bad[_i].body, &(struct report){0}), bad[_i].problem);
}
END_TEST

START_TEST(a_checkpoint_is_never_cut)
{
    struct report report = {0};
    ck_assert_ptr_null(parse(TEXT("{'checkpoint':'%s'}", mock_repeat("x", 1024)), &report));
    ASSERT_CONTAINS(parse(TEXT("{'checkpoint':'%s'}", mock_repeat("x", 1025)), &report),
                    "at most 1024 bytes");
    static const char with_nul[] = "{\"checkpoint\":\"a\0b\"}";
    ASSERT_CONTAINS(report_parse(unit_arena, with_nul, sizeof with_nul - 1, &report), "NUL");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_token_names_its_attempt);
    ADD_TABLE_TEST(tests, any_other_token_is_refused, wrong_tokens);
    ADD_TABLE_TEST(tests, either_field_may_be_left_out, good);
    ADD_TABLE_TEST(tests, a_bad_body_is_explained, bad);
    tcase_add_test(tests, a_checkpoint_is_never_cut);
}
