#include "api/selector.h"
#include "core/types/match.h"
#include "unit.h"

static const struct label node[] = {{"example.com/team", "ml"}, {"size", "4"}, {"empty", ""}};

static const struct {
    const char *text;
    bool selects;
} selectors[] = {
    {"", true},
    {" ", true},
    {"example.com/team=ml", true},
    {"example.com/team == ml , size", true},
    {"example.com/team=ml,size=5", false},
    {"size!=4", false},
    {"other!=4", true},
    {"size in (3, 4)", true},
    {"size in(3)", false},
    {"size notin (3,4)", false},
    {"other notin (3),!other", true},
    {"! size", false},
    {"inner", false},
    {"size>3,size<5", true},
    {"size>4", false},
    {"empty=", true},
    {"size=", false},
};

START_TEST(a_selector_means_what_it_does_to_kubectl)
{
    requirement_list selector;
    ck_assert(selector_parse(unit_arena, selectors[_i].text, &selector));
    ck_assert_int_eq(requirements_hold(selector, (label_list){node, ARRAY_LEN(node)}), selectors[_i].selects);
}
END_TEST

static const char *const mistakes[] = {"a in b", "a in (b", "a,",  ",a",   "=b",
                                       "!a=b",   "a=b c",   "a>b", "a: b", "a='b'"};

START_TEST(a_mistake_is_refused)
{
    requirement_list selector;
    ck_assert(!selector_parse(unit_arena, mistakes[_i], &selector));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_selector_means_what_it_does_to_kubectl, selectors);
    ADD_TABLE_TEST(tests, a_mistake_is_refused, mistakes);
}
