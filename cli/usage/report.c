#include "usage/report.h"

#include <math.h>
#include <string.h>

#include "api/selector.h"
#include "api/usage_table.h"
#include "core/types/match.h"
#include "times.h"
#include "ui/csv.h"
#include "usage/history.h"
#include "util/clock.h"
#include "util/timefmt.h"
#include "views/bill.h"

enum dimension { BY_QUEUE, BY_NAMESPACE, BY_JOB, BY_FLAVOR, BY_USER, BY_DAY, BY_LABEL, DIMENSIONS };
static const char *const dimension_names[] = {"queue", "namespace", "job", "flavor", "user", "day", "label"};
#define ROLLED_UP "(rolled up)"

struct sum {
    const char *names[DIMENSIONS];
    struct bill bill;
    double fleet_hours[FLEET_USE_COUNT];
};

struct sums {
    struct arena *arena;
    enum dimension by[DIMENSIONS];
    size_t dimensions;
    const char *label_key;
    bool is_of_fleet;
    struct map index, counted; /* the latter: each job under each sum */
    struct vec list;
    struct sum total;
};

static const char *name_in(const struct sums *sums, struct arena *arena, enum dimension by,
                           const char *namespace, const struct usage_row *row)
{
    switch (by) {
    case BY_QUEUE:
        return row->period.queue;
    case BY_NAMESPACE:
        return namespace;
    case BY_JOB:
        return arena_printf(arena, "%s/%s", namespace, str_or(row->job, ROLLED_UP));
    case BY_FLAVOR:
        return row->period.flavor;
    case BY_USER:
        return row->user;
    case BY_DAY:
        return arena_printf(arena, "%.10s", time_text(row->period.from_ms).text);
    default: {
        const char *value = usage_row_label(arena, row, sums->label_key);
        return str_eq(value, MIXED) ? ROLLED_UP : value;
    }
    }
}

static void charge(struct sums *sums, struct sum *sum, const char *key, const struct usage_row *row)
{
    const struct period *period = &row->period;
    if (sums->is_of_fleet) {
        int use = str_index(period->queue, fleet_use_names, FLEET_USE_COUNT);
        sum->fleet_hours[use < 0 ? FLEET_OCCUPIED : use] += (double)period->chip_ms / HOUR_MS;
        sum->bill.chip_hours += (double)period->chip_ms / HOUR_MS;
        return;
    }
    struct queue_use use = {.chip_ms = period->chip_ms,
                            .unpriced_chip_ms = period->cost_micros == UNSET ? period->chip_ms : 0,
                            .cost_micros = MAX(period->cost_micros, 0)};
    memcpy(use.spent_ms, period->spent_ms, sizeof use.spent_ms);
    bill_add_use(&sum->bill, &use);
    sum->bill.jobs += row->id ? !map_get(&sums->counted, key) : period->new_jobs;
    if (row->id)
        map_put(&sums->counted, key, sum);
}

static void add_row(struct sums *sums, const char *namespace, const struct usage_row *row)
{
    struct arena *scratch = arena_new();
    const char *names[DIMENSIONS] = {0}, *key = "";
    for (size_t i = 0; i < sums->dimensions; i++) {
        names[i] = str_or(name_in(sums, scratch, sums->by[i], namespace, row), "(none)");
        key = arena_printf(scratch, "%s\n%s", key, names[i]);
    }
    struct sum *sum = map_get(&sums->index, key);
    if (!sum) {
        map_put(&sums->index, key, sum = arena_alloc(sums->arena, 1, sizeof *sum));
        for (size_t i = 0; i < sums->dimensions; i++)
            sum->names[sums->by[i]] = arena_strdup(sums->arena, names[i]);
        vec_push_in(sums->arena, &sums->list, sum);
    }
    const char *job = arena_printf(scratch, "%s %s", str_or(row->id, ""), str_or(row->job, ""));
    charge(sums, sum, arena_printf(scratch, "%s%s", job, key), row);
    charge(sums, &sums->total, job, row);
    arena_free(scratch);
}

static bool is_by(const struct sums *sums, enum dimension by)
{
    for (size_t i = 0; i < sums->dimensions; i++)
        if (sums->by[i] == by)
            return true;
    return false;
}

static void take_row(void *user, const char *namespace, const struct usage_row *row)
{
    if (!is_by(user, BY_DAY)) {
        add_row(user, namespace, row);
        return;
    }
    for (int64_t day_ms = row->period.from_ms / DAY_MS * DAY_MS;
         day_ms <= MIN(row->period.until_ms, clock_now_ms()); day_ms += DAY_MS) {
        struct usage_row part = *row;
        if (period_clip(&part.period, day_ms, day_ms + DAY_MS))
            add_row(user, namespace, &part);
    }
}

/* By day, and then the largest first. */
static int sum_order(const void *left, const void *right)
{
    const struct sum *a = *(struct sum *const *)left, *b = *(struct sum *const *)right;
    int order = str_order(a->names[BY_DAY], b->names[BY_DAY]);
    order = order ? order : COMPARE(b->bill.chip_hours, a->bill.chip_hours);
    for (size_t i = 0; i < DIMENSIONS && !order; i++)
        order = str_order(a->names[i], b->names[i]);
    return order;
}

static cJSON *rounded(double value, double scale)
{
    return json_number(round(value * scale) / scale);
}

/* Its members are also the columns of the CSV, in order. What is not known is null. */
static cJSON *sum_to_json(const struct sums *sums, const struct sum *sum)
{
    const struct bill *bill = &sum->bill;
    cJSON *json = json_object();
    for (size_t i = 0; i < sums->dimensions; i++)
        json_set(json, dimension_names[sums->by[i]], json_string(sum->names[sums->by[i]]));
    if (!sums->is_of_fleet)
        json_set(json, "jobs", json_int(bill->jobs));
    json_set(json, "chipHours", rounded(bill->chip_hours, 1e4));
    for (enum fleet_use use = 0; sums->is_of_fleet && use < FLEET_USE_COUNT; use++)
        json_set(json, arena_printf(sums->arena, "%sChipHours", fleet_use_names[use]),
                 rounded(sum->fleet_hours[use], 1e4));
    if (sums->is_of_fleet)
        return json;
    double availability = bill_availability(bill);
    json_set(json, "cost", bill->priced ? rounded(bill->cost, 1e4) : json_null());
    json_set(json, "unpricedChipHours", rounded(bill->unpriced_chip_hours, 1e4));
    json_set(json, "availabilityPercent", availability < 0 ? json_null() : rounded(availability, 100));
    json_set(json, "queuedSeconds", json_int(bill->spent_ms[SPENT_QUEUED] / SECOND_MS));
    json_set(json, "runningSeconds", json_int(bill->spent_ms[SPENT_RUNNING] / SECOND_MS));
    return json;
}

/* NULL on a failure. */
static cJSON *add_up(struct history_reader *reader, struct sums *sums, const char *namespace,
                     const char **problem)
{
    reader->user = sums;
    *problem = sums->is_of_fleet ? history_read_fleet(reader) : history_read_jobs(reader, namespace);
    map_fini(&sums->index);
    map_fini(&sums->counted);
    if (*problem)
        return NULL;
    vec_sort(&sums->list, sum_order);
    cJSON *items = json_array();
    VEC_EACH(struct sum, sum, &sums->list)
        json_push(items, sum_to_json(sums, sum));
    return JSON_OBJECT({"items", items}, {"total", sum_to_json(sums, &sums->total)});
}

static const char *read_dimensions(struct cli *cli, const char *text, struct sums *sums)
{
    for (char *rest = arena_strdup(cli->arena, text), *key; (key = strsep(&rest, ","));) {
        const char *name = strsep(&key, "=");
        int by = str_index(name, dimension_names, DIMENSIONS);
        if (by < 0 || (by == BY_LABEL ? !key || !label_key_is_valid(key) : key != NULL) ||
            is_by(sums, (enum dimension)by))
            return textf(cli,
                         "--by takes queue, namespace, job, flavor, user, day or label=KEY, or several as in "
                         "namespace,day, not \"%s\"%s",
                         text,
                         by < 0 ? words_suggest(cli->arena, name, (text_list){dimension_names, DIMENSIONS})
                                : "");
        if (sums->is_of_fleet && by != BY_FLAVOR && by != BY_DAY)
            return "with --fleet, --by takes flavor, day or flavor,day";
        sums->by[sums->dimensions++] = (enum dimension)by;
        sums->label_key = str_or(key, sums->label_key);
    }
    return NULL;
}

static const char *read_times(struct cli *cli, const struct usage_question *question,
                              struct history_reader *reader)
{
    if (question->month && (question->since || question->until))
        return "--month stands for both --since and --until; leave those out";
    if (question->month &&
        times_read_month(question->month, reader->now_ms, &reader->from_ms, &reader->until_ms))
        return textf(cli, "--month takes a month such as 2026-11, this or last, not \"%s\"", question->month);
    if (question->since && times_read_past(question->since, reader->now_ms, &reader->from_ms))
        return textf(cli,
                     "--since takes a duration such as 24h or 7d, or a date such as 2026-11-01, not \"%s\"",
                     question->since);
    if (question->until && times_read_past(question->until, reader->now_ms, &reader->until_ms))
        return textf(cli,
                     "--until takes a duration such as 24h or 7d, or a date such as 2026-12-01, not \"%s\"",
                     question->until);
    return reader->from_ms < reader->until_ms
               ? NULL
               : "--since must be before --until, as in --since 2026-11-01 --until 2026-12-01";
}

struct usage_report usage_report(struct cli *cli, struct usage_question question)
{
    struct history_reader reader = {cli, .until_ms = NEVER_MS, .now_ms = clock_now_ms(), .take = take_row};
    struct sums sums = {cli->arena, .is_of_fleet = question.is_of_fleet};
    const char *problem =
        read_dimensions(cli, str_or(question.by, question.is_of_fleet ? "flavor" : "queue"), &sums);
    problem = problem ? problem : read_times(cli, &question, &reader);
    if (!problem && question.namespace && !label_value_is_valid(question.namespace))
        problem = textf(cli, "--namespace takes a name such as ml, not \"%s\"", question.namespace);
    if (problem)
        return (struct usage_report){.problem = problem, .is_misuse = true};
    struct usage_report report = {0};
    report.json = cli_keep(cli, add_up(&reader, &sums, question.namespace, &report.problem));
    if (!report.json)
        return report;
    for (size_t i = 0; i < sums.dimensions; i++)
        words_add(cli->arena, &report.keys, dimension_names[sums.by[i]]);
    json_set(report.json, "asOf", json_time(reader.now_ms));
    json_set(report.json, "since", json_time(reader.from_ms));
    json_set(report.json, "until", json_time(reader.until_ms == NEVER_MS ? 0 : reader.until_ms));
    if (!question.namespace && !question.is_of_fleet) {
        struct sums fleet = {cli->arena, {BY_FLAVOR}, 1, .is_of_fleet = true};
        json_set(report.json, "fleet", add_up(&reader, &fleet, NULL, &problem));
        if (problem)
            words_add(cli->arena, &reader.notes, textf(cli, "The fleet's side is left out: %s.", problem));
    }
    if (sums.label_key && label_is_generated(sums.label_key))
        words_add(cli->arena, &reader.notes,
                  textf(cli, "The label %s is not kept in the history, since it is a controller's.",
                        sums.label_key));
    report.notes = reader.notes;
    return report;
}

const char *usage_report_csv(struct arena *arena, const struct usage_report *report)
{
    struct buf text = {0};
    LIST_EACH(const char *, key, report->keys)
        buf_printf(&text, "%s,", *key);
    csv_add_object(arena, &text, json_get(report->json, "total"), true);
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(report->json, "items"))
        csv_add_object(arena, &text, item, false);
    return str_or(buf_move_to(&text, arena), "");
}
