#include <ctype.h>
#include <string.h>

#include "cluster/cluster.h"
#include "commands/commands.h"
#include "usage/report.h"
#include "util/timefmt.h"

enum { MOST_COLUMNS = 16 };

static double number_at(const cJSON *item, const char *key)
{
    return cJSON_IsNumber(json_get(item, key)) ? json_get(item, key)->valuedouble : -1;
}

static const char *hours_at(struct cli *cli, const cJSON *item, const char *key)
{
    double hours = number_at(item, key), all = number_at(item, "chipHours");
    return textf(cli, "%.2f" DIM " %3.0f%%", hours, all > 0 ? 100 * hours / all : 0);
}

static size_t fleet_cells(struct cli *cli, const cJSON *item, const char **cells)
{
    const char *figures[] = {
        textf(cli, "%.2f", number_at(item, "chipHours")),
        hours_at(cli, item, "usedChipHours"),
        hours_at(cli, item, "idleChipHours"),
        hours_at(cli, item, "brokenChipHours"),
        hours_at(cli, item, "heldChipHours"),
        number_at(item, "occupiedChipHours") > 0 ? hours_at(cli, item, "occupiedChipHours") : NULL};
    memcpy(cells, figures, sizeof figures);
    return ARRAY_LEN(figures);
}

static size_t job_cells(struct cli *cli, const cJSON *item, const char **cells, bool counts_jobs)
{
    double cost = number_at(item, "cost"), availability = number_at(item, "availabilityPercent");
    const char *figures[] = {
        counts_jobs ? words_number(cli->arena, (int64_t)number_at(item, "jobs")) : NULL,
        textf(cli, "%.2f", number_at(item, "chipHours")),
        cost < 0 ? DIM "-" : textf(cli, "%s%.2f", number_at(item, "unpricedChipHours") > 0 ? ">" : "", cost),
        availability < 0 ? DIM "-" : textf(cli, "%.1f%%", availability),
        words_duration(cli->arena, (int64_t)number_at(item, "queuedSeconds") * SECOND_MS),
        words_duration(cli->arena, (int64_t)number_at(item, "runningSeconds") * SECOND_MS)};
    memcpy(cells, figures, sizeof figures);
    return ARRAY_LEN(figures);
}

static void add_row(struct cli *cli, struct grid *grid, const cJSON *item, text_list keys)
{
    const char *cells[MOST_COLUMNS] = {0};
    for (size_t i = 0; i < keys.len; i++)
        cells[i] = json_text_at(item, keys.at[i]);
    cells[0] = str_or(cells[0], BOLD "total");
    size_t figures = json_get(item, "jobs")
                         ? job_cells(cli, item, cells + keys.len, str_index("job", keys.at, keys.len) < 0)
                         : fleet_cells(cli, item, cells + keys.len);
    grid_add(grid, cells, keys.len + figures);
}

static void draw_table(struct cli *cli, struct page *page, const cJSON *report, text_list keys)
{
    static const char *const of_jobs[] = {">JOBS",         ">CHIP-HOURS", ">COST",
                                          ">AVAILABILITY", "?>QUEUED",    "?>RUNNING"},
                             *const of_fleet[] = {">CHIP-HOURS", ">USED", ">IDLE",
                                                  ">BROKEN",     ">HELD", ">OCCUPIED"};
    const cJSON *items = json_get(report, "items"), *total = json_get(report, "total"), *item;
    const char *headings[MOST_COLUMNS] = {0};
    for (size_t i = 0; i < keys.len; i++) {
        char *heading = arena_strdup(cli->arena, keys.at[i]);
        for (char *letter = heading; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        headings[i] = heading;
    }
    memcpy(headings + keys.len, json_get(total, "jobs") ? of_jobs : of_fleet, sizeof of_jobs);
    struct grid grid = grid_start(page, headings, keys.len + ARRAY_LEN(of_jobs));
    cJSON_ArrayForEach(item, items)
        add_row(cli, &grid, item, keys);
    if (cJSON_GetArraySize(items) > 1)
        add_row(cli, &grid, total, keys);
    grid_draw(&grid, "");
}

static void print_tables(struct cli *cli, const struct usage_report *report)
{
    const cJSON *json = report->json, *fleet = json_get(json, "fleet");
    const char *since = json_text_at(json, "since"), *until = json_text_at(json, "until");
    if (since || until)
        cli_note(cli, DIM "From %.16s until %.16s, UTC", str_or(since, "the start"), str_or(until, "now"));
    struct page page = page_for(cli->arena, stdout);
    draw_table(cli, &page, json, report->keys);
    if (cJSON_GetArraySize(json_get(fleet, "items"))) {
        page_gap(&page);
        page_line(&page, BOLD "The fleet");
        draw_table(cli, &page, fleet, (text_list){(const char *const[]){"flavor"}, 1});
    }
    page_print(&page, stdout);
    double unpriced = number_at(json_get(json, "total"), "unpricedChipHours");
    if (!cJSON_GetArraySize(json_get(json, "items")) && args_on(&cli->args, "fleet"))
        cli_note(cli, "Nothing is recorded of the fleet for that time.");
    else if (!cJSON_GetArraySize(json_get(json, "items")))
        cli_note(cli, "No jobs in %s%s.", cluster_scope_text(cli, cluster_scope(cli)),
                 since || until ? " in that time" : "");
    else if (unpriced > 0)
        cli_note(cli, DIM "%.2f chip-hours have no cost: their TpuFlavor has no pricePerChipHour.", unpriced);
}

static int run(struct cli *cli)
{
    const struct args *args = &cli->args;
    struct usage_report report =
        usage_report(cli, (struct usage_question){cluster_scope(cli), args_text(args, "by"),
                                                  args_text(args, "since"), args_text(args, "until"),
                                                  args_text(args, "month"), args_on(args, "fleet")});
    if (report.problem)
        return (report.is_misuse ? cli_misuse : cli_fail)(cli, "%s", report.problem);
    if (str_eq(cli_format(cli), "csv"))
        fputs(usage_report_csv(cli->arena, &report), stdout);
    else if (cli_format(cli))
        cli_print_data(cli, json_copy(report.json));
    else
        print_tables(cli, &report);
    LIST_EACH(const char *, note, report.notes)
        cli_note(cli, YELLOW "%s", *note);
    return EXIT_OK;
}

const struct command usage_command = {
    .name = "usage",
    .summary = "Add up chip-hours, cost and availability",
    .details = "It counts the last 13 months, deleted jobs included, and running ones up to this moment. "
               "Dates are UTC.",
    .examples = EXAMPLES("# This namespace's jobs", "kubectl tpu usage --since 24h --by job",
                         "# Chargeback, for a spreadsheet",
                         "kubectl tpu usage -A --month last --by label=team -o csv",
                         "# How busy the fleet was", "kubectl tpu usage --fleet --since 7d --by day"),
    .flags = FLAGS(
        {"by", 0, "WHAT",
         "queue (the default), namespace, job, flavor, user, day or label=KEY; or several, with commas"},
        {"since", 0, "WHEN", "From then: 24h, 7d or 2026-11-01"},
        {"until", 0, "WHEN", "Up to then; a date means its start"},
        {"month", 0, "MONTH", "2026-11, this or last"},
        {"fleet", 0, NULL, "The fleet's side alone: used, idle, broken and held"}),
    .formats = "json|yaml|csv",
    .run = run,
};
