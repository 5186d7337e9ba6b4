#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "api/decode.h"
#include "cluster/cluster.h"
#include "commands/commands.h"
#include "ui/csv.h"
#include "util/clock.h"
#include "util/map.h"
#include "util/timefmt.h"
#include "views/bill.h"

struct entry {
    const char *name;
    struct bill bill;
};

struct ledger {
    struct cli *cli;
    const char *by;
    int64_t now_ms;
    struct map index;
    struct vec entries;
    struct bill total;
};

static struct bill *bill_of(struct ledger *ledger, const char *name)
{
    struct arena *arena = ledger->cli->arena;
    struct entry *entry = map_get(&ledger->index, name);
    if (!entry) {
        entry = arena_alloc(arena, 1, sizeof *entry);
        entry->name = arena_strdup(arena, name);
        map_put(&ledger->index, name, entry);
        vec_push_in(arena, &ledger->entries, entry);
    }
    return &entry->bill;
}

/* A job that has changed its queue counts in each, with what it used there. */
static void add_by_queue(struct ledger *ledger, const struct tpu_job *job)
{
    struct bill *present = bill_of(ledger, str_or(job->status.queue, str_or(job->queue, "(none)")));
    present->jobs++;
    bill_add_present_queue(present, &job->status, ledger->now_ms);
    LIST_EACH(struct queue_use, use, job->status.accounting.earlier_queues) {
        struct bill *earlier = bill_of(ledger, str_or(use->queue, "(none)"));
        earlier->jobs += earlier != present;
        bill_add_use(earlier, use);
    }
}

static void take_job(void *user, const cJSON *json)
{
    struct ledger *ledger = user;
    struct object *object = api_decode(KIND_JOB, json);
    if (!object)
        return;
    const struct tpu_job *job = (const struct tpu_job *)object;
    if (str_eq(ledger->by, "queue"))
        add_by_queue(ledger, job);
    else
        bill_add(bill_of(ledger, str_eq(ledger->by, "job") ? object->key : object->namespace), &job->status,
                 ledger->now_ms);
    bill_add(&ledger->total, &job->status, ledger->now_ms);
    object_free(object);
}

static int largest_first(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    int order = COMPARE(b->bill.chip_hours, a->bill.chip_hours);
    return order ? order : str_order(a->name, b->name);
}

static cJSON *rounded(double value, double scale)
{
    return json_number(round(value * scale) / scale);
}

/* Also the columns of the CSV, in order. What is not known is null. */
static cJSON *bill_to_json(const char *by, const char *name, const struct bill *bill)
{
    double availability = bill_availability(bill);
    return JSON_OBJECT({by, json_string(name)}, {"jobs", json_int(bill->jobs)},
                       {"chipHours", rounded(bill->chip_hours, 1e4)},
                       {"cost", bill->priced ? rounded(bill->cost, 1e4) : json_null()},
                       {"unpricedChipHours", rounded(bill->unpriced_chip_hours, 1e4)},
                       {"availabilityPercent", availability < 0 ? json_null() : rounded(availability, 100)},
                       {"queuedSeconds", json_int(bill->spent_ms[SPENT_QUEUED] / SECOND_MS)},
                       {"runningSeconds", json_int(bill->spent_ms[SPENT_RUNNING] / SECOND_MS)});
}

/* Takes over `row`. */
static void print_csv_line(struct arena *arena, cJSON *row, bool keys)
{
    struct buf line = {0};
    const cJSON *field;
    cJSON_ArrayForEach(field, row) {
        if (field != row->child)
            buf_puts(&line, ",");
        if (keys || cJSON_IsString(field))
            csv_add_text(arena, &line, keys ? field->string : field->valuestring);
        else if (cJSON_IsNumber(field))
            buf_printf(&line, "%.15g", field->valuedouble);
    }
    puts(buf_text(&line));
    buf_fini(&line);
    cJSON_Delete(row);
}

static int print_data(const struct ledger *ledger)
{
    struct cli *cli = ledger->cli;
    if (str_eq(cli_format(cli), "csv")) {
        print_csv_line(cli->arena, bill_to_json(ledger->by, "", &ledger->total), true);
        VEC_EACH(struct entry, entry, &ledger->entries)
            print_csv_line(cli->arena, bill_to_json(ledger->by, entry->name, &entry->bill), false);
        return EXIT_OK;
    }
    cJSON *items = json_array();
    VEC_EACH(struct entry, entry, &ledger->entries)
        json_push(items, bill_to_json(ledger->by, entry->name, &entry->bill));
    return cli_print_data(cli, JSON_OBJECT({"asOf", json_time(ledger->now_ms)}, {"items", items},
                                           {"total", bill_to_json(ledger->by, NULL, &ledger->total)}));
}

static void add_row(const struct ledger *ledger, struct grid *grid, const char *name, const struct bill *bill)
{
    struct cli *cli = ledger->cli;
    double availability = bill_availability(bill);
    GRID_ROW(grid, name, str_eq(ledger->by, "job") ? NULL : words_number(cli->arena, bill->jobs),
             textf(cli, "%.2f", bill->chip_hours),
             bill->priced ? textf(cli, "%s%.2f", bill->unpriced_chip_hours > 0 ? ">" : "", bill->cost)
                          : DIM "-",
             availability < 0 ? DIM "-" : textf(cli, "%.1f%%", availability),
             words_duration(cli->arena, bill->spent_ms[SPENT_QUEUED]),
             words_duration(cli->arena, bill->spent_ms[SPENT_RUNNING]));
}

static int print_table(const struct ledger *ledger)
{
    struct cli *cli = ledger->cli;
    char *heading = arena_strdup(cli->arena, ledger->by);
    for (char *letter = heading; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    struct page page = page_for(cli->arena, stdout);
    struct grid grid =
        GRID(&page, heading, ">JOBS", ">CHIP-HOURS", ">COST", ">AVAILABILITY", "?>QUEUED", "?>RUNNING");
    VEC_EACH(struct entry, entry, &ledger->entries)
        add_row(ledger, &grid, entry->name, &entry->bill);
    if (ledger->entries.len > 1)
        add_row(ledger, &grid, BOLD "total", &ledger->total);
    grid_draw(&grid, "");
    page_print(&page, stdout);
    if (!ledger->entries.len)
        cli_note(cli, "No jobs in %s.", cluster_scope_text(cli, cluster_scope(cli)));
    else if (ledger->total.unpriced_chip_hours > 0)
        cli_note(cli, DIM "%.2f chip-hours have no cost: their TpuFlavor has no pricePerChipHour.",
                 ledger->total.unpriced_chip_hours);
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    struct ledger ledger = {
        .cli = cli, .by = str_or(args_text(&cli->args, "by"), "queue"), .now_ms = clock_now_ms()};
    struct query query = {.kind = KIND_JOB, .namespace = cluster_scope(cli)};
    struct reply reply = cluster_list(cli, query, take_job, &ledger);
    map_fini(&ledger.index);
    if (!reply_is_ok(reply))
        return cluster_fail(cli, query, reply);
    vec_sort(&ledger.entries, largest_first);
    return cli_format(cli) ? print_data(&ledger) : print_table(&ledger);
}

const struct command usage_command = {
    .name = "usage",
    .summary = "Add up chip-hours, cost and availability",
    .details = "It counts the jobs that still exist, and running ones up to this moment. Deleted jobs remain "
               "only in "
               "the usage records of the controller's log.",
    .examples = EXAMPLES("# This namespace's jobs", "kubectl tpu usage --by job",
                         "# Chargeback, for a spreadsheet", "kubectl tpu usage -A --by namespace -o csv"),
    .flags = FLAGS({"by", 0, "queue|namespace|job", "What a row stands for (default: queue)"}),
    .formats = "json|yaml|csv",
    .run = run,
};
