#include "commands/commands.h"
#include "doctor/checks.h"

static const struct {
    const char *name, *mark;
} levels[LEVEL_COUNT] = {
    [LEVEL_OK] = {"ok", GREEN "✓"},
    [LEVEL_SKIPPED] = {"skipped", DIM "-"},
    [LEVEL_WARNING] = {"warning", YELLOW "!"},
    [LEVEL_PROBLEM] = {"problem", RED "✗"},
};

static void print_findings(struct cli *cli, const struct vec *findings)
{
    cJSON *items = json_array();
    VEC_EACH(struct finding, finding, findings)
        json_push(items, JSON_OBJECT({"level", json_string(levels[finding->level].name)},
                                     {"topic", json_string(finding->topic)},
                                     {"message", json_string(finding->message)},
                                     {"remedy", json_string(finding->remedy)}));
    cli_print_data(cli, JSON_OBJECT({"items", items}));
}

static void draw_findings(struct cli *cli, const struct vec *findings, const int64_t *counts)
{
    struct page page = page_for(cli->arena, stdout);
    VEC_EACH(struct finding, finding, findings) {
        const char *lead = textf(cli, "%s " BOLD "%-12s", levels[finding->level].mark, finding->topic);
        page_wrap(
            &page, lead,
            textf(cli, "%s%s", finding->level == LEVEL_SKIPPED ? DIM "not checked: " : "", finding->message));
        if (finding->remedy)
            page_wrap(&page, text_repeat(cli->arena, " ", text_width(lead)),
                      textf(cli, CYAN "%s", finding->remedy));
    }
    page_gap(&page);
    if (counts[LEVEL_PROBLEM] || counts[LEVEL_WARNING])
        page_line(&page, BOLD "%s, %s.", words_count(cli->arena, counts[LEVEL_PROBLEM], "problem"),
                  words_count(cli->arena, counts[LEVEL_WARNING], "warning"));
    else
        page_line(&page, BOLD "All is well%s.", counts[LEVEL_SKIPPED] ? ", as far as you may look" : "");
    page_print(&page, stdout);
}

static int examine(struct cli *cli, struct store *store)
{
    struct examination exam = {.cli = cli, .store = store};
    if (check_installation(&exam)) {
        check_workloads(&exam);
        check_fleet(&exam);
    }
    int64_t counts[LEVEL_COUNT] = {0};
    VEC_EACH(struct finding, finding, &exam.findings)
        counts[finding->level]++;
    if (cli_format(cli))
        print_findings(cli, &exam.findings);
    else
        draw_findings(cli, &exam.findings, counts);
    return counts[LEVEL_PROBLEM] ? EXIT_FAILED : EXIT_OK;
}

static int run(struct cli *cli)
{
    return store_run(cli, examine);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check the installation and the fleet",
    .details = "It says how to mend each finding, and changes nothing. The exit status is 1 for a problem, "
               "but not for a warning.",
    .examples = EXAMPLES("# After installing, or when nothing starts", "kubectl tpu doctor"),
    .formats = "json|yaml",
    .run = run,
};
