#include <locale.h>
#include <stdlib.h>

#include "ui/csv.h"
#include "ui/grid.h"
#include "ui/words.h"
#include "unit.h"
#include "util/yaml.h"
#include "yaml_out.h"

static struct page page_of(size_t columns)
{
    return (struct page){.arena = unit_arena, .terminal = {.unicode = true, .columns = columns, .rows = 3}};
}

START_TEST(test_control_characters_become_spaces)
{
    struct page page = page_of(0);
    page_line(&page, "%s", "a\033[2Jb\nc\rd\302\233e\233f\177é\342\200");
    ck_assert_str_eq(page_render(&page, false), "a [2Jb c d  e f é\n");
}
END_TEST

START_TEST(test_a_style_ends_with_its_line_and_survives_wrapping)
{
    struct page page = page_of(24);
    page.terminal.colour = true;
    page_wrap(&page, "> ", RED "the first line is full and this is the rest");
    ck_assert_str_eq(page_render(&page, false),
                     "> \033[0;31mthe first line is full\033[0m\n  \033[0;31mand this is the rest\033[0m\n");
}
END_TEST

START_TEST(test_a_screen_is_clipped)
{
    struct page page = page_of(5);
    page.terminal.unicode = false;
    for (size_t cells = 5; cells < 9; cells++)
        page_line(&page, GREEN "%s", text_repeat(unit_arena, "■", cells));
    ck_assert_str_eq(page_render(&page, true), "#####\n####~\n~");
}
END_TEST

static const struct {
    size_t columns;
    const char *text;
} grids[] = {
    {0, "NAME  ZONE        N  NOTE\n"
        "日本  us-east1    7  a note that is too long for one line\n"
        "b               120\n"},
    {40, "NAME    N  NOTE\n"
         "日本    7  a note that is too long for\n"
         "           one line\n"
         "b     120\n"},
};

START_TEST(test_columns_are_aligned_dropped_and_wrapped)
{
    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    struct page page = page_of(grids[_i].columns);
    struct grid grid = GRID(&page, "NAME", "?ZONE", "EMPTY", ">N", "NOTE");
    GRID_ROW(&grid, arena_printf(unit_arena, BOLD "日本"), "us-east1", NULL, "7",
             "a note that is too long for one line");
    GRID_ROW(&grid, "b", NULL, NULL, "120");
    grid_draw(&grid, "");
    ck_assert_str_eq(page_render(&page, false), grids[_i].text);
}
END_TEST

START_TEST(test_durations_and_sizes)
{
    ck_assert_str_eq(words_duration(unit_arena, -5000), "0s");
    ck_assert_str_eq(words_duration(unit_arena, 59999), "59s");
    ck_assert_str_eq(words_duration(unit_arena, 200000), "3m20s");
    ck_assert_str_eq(words_duration(unit_arena, 3601000), "1h");
    ck_assert_str_eq(words_duration(unit_arena, 187200000), "2d4h");
    ck_assert_str_eq(words_bytes(unit_arena, 168e9), "168 GB");
    ck_assert_str_eq(words_bytes(unit_arena, 999.9e9), "1 TB");
}
END_TEST

static const char *const fields[][2] = {
    {"ml/train", "ml/train"},
    {"=1+1", "'=1+1"},
    {"-2", "'-2"},
    {"+2", "'+2"},
    {"@a", "'@a"},
    {"\t=1", "\"' =1\""},
    {"a,\"b\"", "\"a,\"\"b\"\"\""},
    {"a;=1", "\"a;=1\""},
    {"a\n=1", "\"a =1\""},
};

START_TEST(test_csv_fields_stay_text)
{
    struct buf line = {0};
    csv_add_text(unit_arena, &line, fields[_i][0]);
    ck_assert_str_eq(buf_move_to(&line, unit_arena), fields[_i][1]);
}
END_TEST

static const char *yaml_of(const cJSON *value)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    yaml_print(stream, value);
    fclose(stream);
    const char *copy = arena_strdup(unit_arena, text);
    free(text);
    return copy;
}

static const char *const strings[] = {
    "",     "yes", "No",  "~",   "null", "1",    "0x1F",  "0755", "1e3",   ".inf",   "1_0",   "<<",
    "a: b", "#a",  "- a", " a ", "a\n",  "a\nb", "a\n\n", "\n a", "a \nb", "a\tb\n", "\033[", "a\302\205b\n"};

START_TEST(test_yaml_reads_back_as_it_was)
{
    cJSON *value = JSON_OBJECT({strings[_i], json_string(strings[_i])}, {"last", json_string(strings[_i])});
    struct buf text = {0};
    buf_printf(&text, "%s---\n%s", yaml_of(value), yaml_of(value));
    char *error = NULL;
    cJSON *documents = yaml_to_json(text.data, text.len, &error);
    ck_assert_pstr_eq(error, NULL);
    ck_assert_int_eq(cJSON_GetArraySize(documents), 2);
    ck_assert_msg(cJSON_Compare(documents->child, value, true), "%s", text.data);
    cJSON_Delete(documents);
    cJSON_Delete(value);
    buf_fini(&text);
}
END_TEST

START_TEST(test_yaml_looks_like_kubectls)
{
    cJSON *value = JSON_OBJECT({"list", JSON_ARRAY(json_int(5000000000), json_number(1.5), json_null())},
                               {"none", json_object()}, {"day", json_string("2026-01-02")},
                               {"shape", json_string("4x4")}, {"script", json_string("a\nb\n")});
    ck_assert_str_eq(yaml_of(value), "list:\n- 5000000000\n- 1.5\n- null\nnone: {}\nday: \"2026-01-02\"\n"
                                     "shape: 4x4\nscript: |\n  a\n  b\n");
    cJSON_Delete(value);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, test_control_characters_become_spaces);
    tcase_add_test(tests, test_a_style_ends_with_its_line_and_survives_wrapping);
    tcase_add_test(tests, test_a_screen_is_clipped);
    ADD_TABLE_TEST(tests, test_columns_are_aligned_dropped_and_wrapped, grids);
    tcase_add_test(tests, test_durations_and_sizes);
    ADD_TABLE_TEST(tests, test_csv_fields_stay_text, fields);
    ADD_TABLE_TEST(tests, test_yaml_reads_back_as_it_was, strings);
    tcase_add_test(tests, test_yaml_looks_like_kubectls);
}
