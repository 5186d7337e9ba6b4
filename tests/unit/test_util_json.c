/* json, and the layouts that are built on it. */
#include <string.h>

#include "mock_text.h"
#include "util/json_cut.h"
#include "util/layout_json.h"

static cJSON *tree; /* the latest from parse() */

static const cJSON *parse(const char *text)
{
    cJSON_Delete(tree);
    tree = json_parse(mock_json(text), strlen(text));
    return tree;
}

static void delete_tree(void)
{
    cJSON_Delete(tree);
}

#define ASSERT_JSON(item, expected) ck_assert_str_eq(mock_keep(json_finish(item)), mock_json(expected))

START_TEST(builders_leave_out_what_is_absent)
{
    cJSON *object = JSON_OBJECT({"a", json_string(NULL)}, {"b", json_time(0)}, {"c", json_copy(NULL)},
                                {"d", JSON_ARRAY(json_null(), NULL, json_bool(true), json_time(1000))},
                                {"e", json_int(1)}, {"E", json_number(0.5)});
    json_set(object, "E", json_string("\"\n"));
    json_set(object, "e", NULL);
    json_push(json_get(object, "d"), NULL);
    ASSERT_JSON(object, "{'d':[null,true,'1970-01-01T00:00:01Z'],'e':1,'E':'\\'\\n'}");
}
END_TEST

START_TEST(integers_are_printed_exactly)
{
    ASSERT_JSON(JSON_ARRAY(json_int(4294967296), json_int(999999999999999), json_int(1000000000000001),
                           json_int(INT64_MIN)),
                "[4294967296,999999999999999,1000000000000001,-9223372036854775808]");
}
END_TEST

START_TEST(controls_are_printed_as_escapes)
{
    ck_assert_str_eq(mock_print(parse("['\\u007f\\u009b\\u2028\\u202e\\u2066\\n', '\\u00e9\\u2026']")),
                     "[\"\\u007f\\u009b\\u2028\\u202e\\u2066\\n\",\"\u00e9\u2026\"]");
}
END_TEST

START_TEST(parsing_takes_exactly_one_value)
{
    ck_assert(parse(" {} \r\n"));
    ck_assert(!parse("") && !parse("{} x") && !parse("{}{}") && !parse("{'a':"));
    ck_assert(!json_parse("{}\0{}", 5));
    ck_assert(!parse(mock_repeat("[", 100000)));
}
END_TEST

START_TEST(look_ups_are_exact)
{
    const cJSON *item =
        parse("{'Name':'upper','name':'lower','a':{'b':'deep','n':null},'a.b':'dotted','l':[1]}");
    ck_assert_pstr_eq(json_text_at(item, "name"), "lower");
    ck_assert_pstr_eq(json_text_at(item, "a.b"), "deep");
    ck_assert_pstr_eq(json_text_at(json_get(item, "a.b"), ""), "dotted");
    ck_assert(!json_at(item, "NAME") && !json_at(item, "nam") && !json_at(item, "a.n") &&
              !json_at(item, "l.0"));
    ck_assert(!json_text_at(item, "a") && !json_get(NULL, "a") && !json_at(NULL, "a"));
}
END_TEST

START_TEST(a_reader_gives_fallbacks_and_keeps_the_first_complaint)
{
    const cJSON *item =
        parse("{'s':'x','i':-3,'f':1.5,'huge':1e30,'inf':1e999,'t':'1970-01-01T00:00:02Z','b':true}");
    struct json_reader reader = {.arena = unit_arena};
    ck_assert_pstr_eq(json_read_string(&reader, item, "s"), "x");
    ck_assert(json_read_int(&reader, item, "i", 7) == -3 && json_read_int(&reader, item, "absent", 7) == 7);
    ck_assert(json_read_number(&reader, item, "f", 0) == 1.5 && json_read_bool(&reader, item, "b"));
    ck_assert_int_eq(json_read_time(&reader, item, "t"), 2000);
    ck_assert_ptr_null(reader.error);

    ck_assert(json_read_int(&reader, item, "f", 7) == 7 && json_read_int(&reader, item, "huge", 7) == 7);
    ck_assert(json_read_number(&reader, item, "inf", 2) == 2 && !json_read_time(&reader, item, "s"));
    ck_assert(!json_read_string(&reader, item, "i") && !json_read_bool(&reader, item, "i"));
    ck_assert(!json_read_array(&reader, item, "s") && !json_read_object(&reader, item, "s"));
    ck_assert_pstr_eq(reader.error, "f must be a whole number");
}
END_TEST

enum colour { COLOUR_NONE, COLOUR_RED };
static const char *const colours[] = {NULL, "Red"};

struct sample {
    const char *name;
    bool flag;
    int64_t limit, count, price_milli, time_ms;
    enum colour colour;
    text_list words;
};

static const struct field sample_fields[] = {
    FIELD(struct sample, name, "meta.name", FIELD_TEXT),
    FIELD(struct sample, flag, "meta.flag", FIELD_FLAG),
    FIELD(struct sample, limit, "limit", FIELD_NUMBER, .absent = -1),
    FIELD(struct sample, count, "count", FIELD_NUMBER, .always = true),
    FIELD(struct sample, price_milli, "price", FIELD_NUMBER, .scale = 1000),
    FIELD(struct sample, time_ms, "time", FIELD_TIME),
    FIELD(struct sample, colour, "colour", ENUM_OF(colours)),
    FIELD(struct sample, words, "words", FIELD_LIST, .items = &text_layout),
};
static const struct layout sample_layout = LAYOUT(struct sample, sample_fields);

static const char full_sample[] = "{'meta':{'name':'a','flag':true},'limit':0,'count':2,'price':1.005,"
                                  "'time':'1970-01-01T00:00:01Z','colour':'Red','words':['x','y']}";

static struct sample read_sample(struct json_reader *reader, const char *json)
{
    struct sample sample;
    layout_from_json(&sample_layout, &sample, reader, parse(json));
    return sample;
}

START_TEST(a_clone_outlives_its_source_and_gives_the_same_json)
{
    struct json_reader reader = {.arena = arena_new()};
    struct sample sample = read_sample(&reader, full_sample);
    ck_assert(!reader.error && sample.price_milli == 1005 && sample.colour == COLOUR_RED);
    const struct sample *clone = layout_clone(&sample_layout, &sample, unit_arena);
    ck_assert(layout_equal(&sample_layout, &sample, clone));
    arena_free(reader.arena);
    ASSERT_JSON(layout_to_json(&sample_layout, clone), full_sample);
}
END_TEST

START_TEST(every_field_counts_in_a_comparison)
{
    static const char *const others[] = {
        "{'meta':{'name':'a'}}", "{'meta':{'flag':true}}",
        "{'limit':0}",           "{'price':0.001}",
        "{'colour':'Red'}",      "{'time':'1970-01-01T00:00:01Z'}",
        "{'words':['x']}",       "{'words':['y']}",
        "{'words':['x','y']}",   "{}",
    };
    struct json_reader reader = {.arena = unit_arena};
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        for (size_t j = 0; j < ARRAY_LEN(others); j++) {
            struct sample a = read_sample(&reader, others[i]), b = read_sample(&reader, others[j]);
            ck_assert_int_eq(layout_equal(&sample_layout, &a, &b), i == j);
        }
    }
}
END_TEST

START_TEST(absent_fields_are_left_out)
{
    struct json_reader reader = {.arena = unit_arena};
    struct sample cleared, read = read_sample(&reader, "null");
    layout_clear(&sample_layout, &cleared);
    ck_assert(cleared.limit == -1 && layout_equal(&sample_layout, &cleared, &read));
    ASSERT_JSON(layout_to_json(&sample_layout, &cleared), "{'count':0}");
}
END_TEST

START_TEST(a_wrong_field_is_named)
{
    static const char *const cases[][2] = {
        {"{'meta':{'name':1}}", "meta.name must be a string"},
        {"{'colour':'Blue'}", "colour has the unknown value \"Blue\""},
        {"{'colour':1}", "colour must be a string"},
        {"{'words':'x'}", "words must be a list"},
        {"{'words':[1]}", "each item must be a string"},
        {"{'time':'noon'}", "time must be an RFC 3339 time"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct json_reader reader = {.arena = unit_arena};
        read_sample(&reader, cases[i][0]);
        ck_assert_pstr_eq(reader.error, cases[i][1]);
    }
}
END_TEST

static const cJSON *parse_cut(const char *text, size_t length)
{
    return json_parse_cut(unit_arena, arena_printf(unit_arena, "%.*s", (int)length, mock_json(text)), length,
                          JSON_CUTS({.key = "x"}, {"in", JSON_CUTS({.key = "y"})}));
}

START_TEST(only_what_is_named_is_cut)
{
    static const char *const cases[][2] = {
        {"{'x':{'a':['}',{}]},'xx':[1],'':[2],'y':[3]}", "{'x':null,'xx':[1],'':[2],'y':[3]}"},
        {"{'a':{'x':[1]},'b':'x','c':['x'],'x':7}", "{'a':{'x':[1]},'b':'x','c':['x'],'x':7}"},
        {"{'in':[{'y':'a','x':'b'},'y',{'y':[]}],'y':{}}",
         "{'in':[{'y':null,'x':'b'},'y',{'y':null}],'y':{}}"},
        {"{'x':['\\\\','\\']','\\\\\\''],'in':'y'}", "{'x':null,'in':'y'}"},
        {" {\n'a' :\t{'x':[]} , 'x' : [ 1 ]\r\n} ", "{'a':{'x':[]},'x':null}"},
        {"'x'", "'x'"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        ASSERT_JSON(json_copy(parse_cut(cases[i][0], strlen(cases[i][0]))), cases[i][1]);
}
END_TEST

START_TEST(cutting_does_not_mend_text_that_stops_short_or_runs_on)
{
    const char *text = "{'in':{'y':'a\\'b'},'x':[{'c':'d'}]}}";
    for (size_t length = 0; length <= strlen(text); length++)
        ck_assert_int_eq(parse_cut(text, length) != NULL, length == strlen(text) - 1);
}
END_TEST

START_TEST(a_tree_in_an_arena_goes_with_it_but_its_text_stays)
{
    struct arena *arena = arena_new();
    ck_assert_ptr_null(json_allocate_in(arena));
    cJSON *made = JSON_OBJECT({"a", json_copy(json_parse_in(unit_arena, "[1]", 3))});
    json_set(made, "b", json_string("never deleted"));
    char *text = json_print(made);
    ck_assert_ptr_eq(json_allocate_in(NULL), arena);
    arena_free(arena);
    ck_assert_str_eq(mock_keep(text), mock_json("{'a':[1],'b':'never deleted'}"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, delete_tree);
    tcase_add_test(tests, builders_leave_out_what_is_absent);
    tcase_add_test(tests, integers_are_printed_exactly);
    tcase_add_test(tests, controls_are_printed_as_escapes);
    tcase_add_test(tests, parsing_takes_exactly_one_value);
    tcase_add_test(tests, a_tree_in_an_arena_goes_with_it_but_its_text_stays);
    tcase_add_test(tests, look_ups_are_exact);
    tcase_add_test(tests, a_reader_gives_fallbacks_and_keeps_the_first_complaint);
    tcase_add_test(tests, a_clone_outlives_its_source_and_gives_the_same_json);
    tcase_add_test(tests, every_field_counts_in_a_comparison);
    tcase_add_test(tests, absent_fields_are_left_out);
    tcase_add_test(tests, a_wrong_field_is_named);
    tcase_add_test(tests, only_what_is_named_is_cut);
    tcase_add_test(tests, cutting_does_not_mend_text_that_stops_short_or_runs_on);
}
