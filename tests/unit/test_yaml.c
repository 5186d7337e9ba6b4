#include <string.h>

#include "mock_text.h"
#include "util/buf.h"
#include "util/yaml.h"

/* The documents as JSON, or the error. */
static const char *convert_bytes(const char *text, size_t length)
{
    char *error = NULL;
    cJSON *documents = yaml_to_json(text, length, &error);
    return mock_keep(documents ? json_finish(documents) : error);
}

static const char *convert(const char *text)
{
    return convert_bytes(text, strlen(text));
}

/* Each result is what kubectl 1.34 prints for that field with `label --local -o json`. */
static const char *const values[][2] = {
    {"[y, Yes, ON, true, n, NO, off, False]", "[true,true,true,true,false,false,false,false]"},
    {"[yEs, 'yes', \"no\", nULL]", "['yEs','yes','no','nULL']"},
    {"[~, Null, {a: }]", "[null,null,{'a':null}]"},
    {"[010, 0644, 0o17, 08, 00, 0123456789]", "[8,420,15,8,0,123456789]"},
    {"[0x1F, -0x10, 0b101, 1_000, +12]", "[31,-16,5,1000,12]"},
    {"[1e3, 1., .5, -.5, 09.5, 12e03]", "[1000,1,0.5,-0.5,9.5,12000]"},
    {"[9007199254740993, 9223372036854775807]", "[9007199254740993,9223372036854775807]"},
    {"[_1, 1.5e, 1e999, 0x, 1.2.3, 4x4, ., +]", "['_1','1.5e','1e999','0x','1.2.3','4x4','.','+']"},
    {"[2001-01-02, 2001-01-02T03:04:05Z, 1:30]", "['2001-01-02','2001-01-02T03:04:05Z','1:30']"},
    {"['010', !!str 10, !!int '10', !!float 1, !!binary aGk=, !foo 10]", "['010','10',10,1,'hi','10']"},
    {"\"\\u00e9\\x41\"", "'\xc3\xa9"
                         "A'"},
    {"|\n  1\n\n  no\n", "'1\\n\\nno\\n'"},
    {">-\n  a\n  b\n", "'a b'"},
    {"{1: a, 1.5: b, 010: c, yes: d}", "{'1':'a','1.5':'b','8':'c','true':'d'}"},
    {"{A: 0, a: 1, a: 2}", "{'A':0,'a':2}"},
    {"[&x {a: 1}, *x, &x 2, *x]", "[{'a':1},{'a':1},2,2]"},
    {"{<<: {a: 1, b: 1}, b: 2}", "{'a':1,'b':2}"},
    {"{a: 1, <<: {a: 2}}", "{'a':2}"},
    {"{<<: [{a: 1}, {a: 2, b: 2}]}", "{'a':1,'b':2}"},
    {"{'<<': {a: 1}}", "{'<<':{'a':1}}"},
};

START_TEST(values_mean_what_they_mean_to_kubectl)
{
    for (size_t i = 0; i < ARRAY_LEN(values); i++)
        ck_assert_str_eq(convert(TEXT("v: %s", values[i][0])), mock_json(TEXT("[{'v':%s}]", values[i][1])));
}
END_TEST

START_TEST(a_file_may_hold_any_number_of_documents)
{
    static const char *const cases[][2] = {
        {"", "[]"},
        {"# nothing\n---\n", "[]"},
        {"---\na: 1\n---\n---\nb: 2\n...\n", "[{'a':1},{'b':2}]"},
        {"\xef\xbb\xbfx: 1\r\nb: |\r\n  c\r\n", "[{'x':1,'b':'c\\n'}]"},
        {"\xef\xbb\xbf{\"a\":\t\"\\ud83d\\ude00\"}\n{\"b\":1,\"b\":2}", "[{'a':'\xf0\x9f\x98\x80'},{'b':2}]"},
        {"{\"a\": 1}\n---\n{b: 2}", "[{'a':1},{'b':2}]"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        ck_assert_str_eq(convert(cases[i][0]), mock_json(cases[i][1]));
}
END_TEST

START_TEST(an_error_names_its_line_and_cause)
{
    static const char *const cases[][2] = {
        {"a:\n\tb: 1", "line 2: it is indented with a tab"},
        {"a:\n  b: 1\n\tc: 2", "line 3: it is indented with a tab"},
        {"```yaml\na: 1\n```", "line 1: ``` is a Markdown fence"},
        {"a: 1\n```", "line 2: ``` is a Markdown fence"},
        {"a:\n\u00a0\u00a0b: 1", "line 2: a no-break space (U+00A0)"},
        {"a: 1\nb:\u00a02\nc: 3", "line 2: a no-break space"},
        {"a:\n-\u00a0b", "line 2: a no-break space"},
        {"a: b\u200b", "line 1: a Unicode space (U+200B)"},
        {"a: \"\u00a0\"\nb: @", "line 2: found character that cannot start any token"},
        {"a: 1\nb: [1,\n  2", "from line 2"},
        {"{\"a\": 1,\n\"b\": 2 \"c\": 3}", "line 2: "},
        {"a: 1\nb: \xff", "line 2: invalid leading UTF-8"},
        {"a: *b", "line 1: the alias *b has no anchor before it"},
        {"a: &b 1\n---\nc: *b", "line 3: the alias *b has no anchor"},
        {"a: &b [*b]", "is inside its own anchor"},
        {"<<: [1]", "<< takes a map or a list of maps"},
        {"[a]: b", "a key must be"},
        {"~: b", "a key must be"},
        {"a: -.inf", "JSON has no such number"},
        {"a: !!int b", "not of the type that its tag names"},
        {"a: !!binary b", "base64"},
        {"a: \"b\\0c\"", "NUL character"},
        {"{\"a\": \"b\\u0000c\"}", "NUL character"},
        {"# c\n%TAG ! tag:a,2000:\n---\na: 1", "line 2: %TAG directives are not supported"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        ASSERT_CONTAINS(convert(cases[i][0]), cases[i][1]);
    ASSERT_CONTAINS(convert_bytes("{}\0{}", 5), "line 1: control characters");
}
END_TEST

static const char *nest(const char *open, const char *inside, const char *close, size_t depth)
{
    return TEXT("%s%s%s", mock_repeat(open, depth), inside, mock_repeat(close, depth));
}

START_TEST(depth_is_limited)
{
    static const char *const forms[][2] = {{"[", "]"}, {"{\"a\":", "}"}, {"- ", ""}};
    for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
        ck_assert(str_starts(convert(nest(forms[i][0], "1", forms[i][1], YAML_MAX_DEPTH)), "["));
        ASSERT_CONTAINS(convert(nest(forms[i][0], "1", forms[i][1], YAML_MAX_DEPTH + 1)), "100 levels");
        ASSERT_CONTAINS(convert(nest(forms[i][0], "1", forms[i][1], 100000)), "100 levels");
    }
    ASSERT_CONTAINS(convert(TEXT("- &a %s\n- %s", nest("[", "", "]", 60), nest("[", "*a", "]", 60))),
                    "100 levels");
}
END_TEST

START_TEST(size_is_limited)
{
    char *spaces = memset(arena_alloc(unit_arena, YAML_MAX_BYTES + 1, 1), ' ', YAML_MAX_BYTES + 1);
    spaces[0] = '{';
    spaces[1] = '}';
    ck_assert_str_eq(convert_bytes(spaces, YAML_MAX_BYTES), "[{}]");
    ck_assert_str_eq(convert_bytes(spaces, YAML_MAX_BYTES + 1), "larger than 16 MiB");
}
END_TEST

START_TEST(aliases_cannot_multiply_past_the_limits)
{
    struct buf bomb = {0};
    buf_puts(&bomb, "- &0 []\n");
    for (int level = 1; level < 20; level++)
        buf_printf(&bomb, "- &%d [%s]\n", level, mock_repeat(TEXT("*%d,", level - 1), 9));
    ASSERT_CONTAINS(convert(buf_move_to(&bomb, unit_arena)), "counting what aliases repeat");
    ASSERT_CONTAINS(convert(TEXT("[&a %s%s]", mock_repeat("x", 1U << 20U), mock_repeat(", *a", 16))),
                    "counting what aliases repeat");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, values_mean_what_they_mean_to_kubectl);
    tcase_add_test(tests, a_file_may_hold_any_number_of_documents);
    tcase_add_test(tests, an_error_names_its_line_and_cause);
    tcase_add_test(tests, depth_is_limited);
    tcase_add_test(tests, size_is_limited);
    tcase_add_test(tests, aliases_cannot_multiply_past_the_limits);
}
