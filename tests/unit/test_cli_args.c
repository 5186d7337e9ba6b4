#include <string.h>

#include "commands/commands.h"
#include "unit.h"

static struct args args;

static const char *parse(const char *line)
{
    text_list words = {0};
    for (char *rest = arena_strdup(unit_arena, line); rest;)
        words_add(unit_arena, &words, strsep(&rest, " "));
    return args_parse(unit_arena, commands, words, &args);
}

static const char *const spellings[] = {
    "logs train -n ml -f",
    "-n ml logs -f train",
    "--namespace=ml logs train --follow",
    "logs --namespace ml --follow=true train",
    "logs -nml train -f",
    "logs -fn=ml train",
    "-n other logs -n ml -f -- train",
};

START_TEST(test_flags_go_anywhere_in_any_form)
{
    ck_assert_pstr_eq(parse(spellings[_i]), NULL);
    ck_assert_ptr_eq(args.command, &logs_command);
    ck_assert_str_eq(args.operand, "train");
    ck_assert_str_eq(args_text(&args, "namespace"), "ml");
    ck_assert(args_on(&args, "follow"));
    ck_assert(!args_on(&args, "all"));
}
END_TEST

static const char *const mistakes[][2] = {
    {"sumbit", "unknown command \"sumbit\"; did you mean \"submit\"?"},
    {"frobnicate", "unknown command \"frobnicate\""},
    {"submit", "submit needs NAME"},
    {"shapes a b", "unexpected argument \"b\""},
    {"logs a --names x", "unknown flag --names; did you mean \"--namespace\"?"},
    {"logs a -z", "unknown flag -z"},
    {"logs a -n", "--namespace needs a value"},
    {"logs a -o json", "logs has no --output"},
    {"logs a --tail -1", "--tail takes a whole number from 0 to 2147483647, not \"-1\""},
    {"logs a --all=1", "--all takes one of true, false, not \"1\""},
    {"resume a --timeout 5", "--timeout takes a duration such as 90s, 5m or 1h30m, not \"5\""},
    {"slices -o csv", "--output takes one of json, yaml, not \"csv\""},
    {"usage -o cvs", "--output takes one of json, yaml, csv, not \"cvs\"; did you mean \"csv\"?"},
    {"completion fish", "completion takes one of bash, zsh, not \"fish\""},
};

START_TEST(test_mistakes_are_named)
{
    ck_assert_pstr_eq(parse(mistakes[_i][0]), mistakes[_i][1]);
}
END_TEST

START_TEST(test_a_program_keeps_its_own_flags)
{
    ck_assert_pstr_eq(parse("submit --dry-run a -e A=1 --env=B=2 --max-run 2m -- python -n x -- --help"),
                      NULL);
    ck_assert_str_eq(args.operand, "a");
    ck_assert_str_eq(args_text(&args, "dry-run"), "client");
    ck_assert_int_eq(args_duration_ms(&args, "max-run", 0), 120000);
    ck_assert_int_eq(args_number(&args, "slices", 1), 1);
    ck_assert_str_eq(words_list(unit_arena, args_all(unit_arena, &args, "env"), 9), "A=1, B=2");
    ck_assert_str_eq(words_list(unit_arena, args.program, 9), "python, -n, x, --, --help");
    ck_assert_pstr_eq(args_text(&args, "namespace"), NULL);
}
END_TEST

START_TEST(test_help_needs_no_operand)
{
    ck_assert_pstr_eq(parse("help logs"), NULL);
    ck_assert_ptr_eq(args.command, &logs_command);
    ck_assert(args_on(&args, "help"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_flags_go_anywhere_in_any_form, spellings);
    ADD_TABLE_TEST(tests, test_mistakes_are_named, mistakes);
    tcase_add_test(tests, test_a_program_keeps_its_own_flags);
    tcase_add_test(tests, test_help_needs_no_operand);
}
