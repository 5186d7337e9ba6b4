#include "api/usage_table.h"

#include <inttypes.h>
#include <string.h>

#include "api/kinds.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { FORMAT = 1, NO_LAST_DAY = 9999999, ROW_BYTES = 100 };
#define NONE "-"
#define LARGEST_NUMBER (INT64_C(1) << 56) /* keeps sums in range */

/* The words of a row. */
enum {
    AT_JOB,
    AT_ID,
    AT_QUEUE,
    AT_FLAVOR,
    AT_USER,
    AT_LABELS,
    AT_FROM,
    AT_LENGTH,
    AT_CHIPS,
    AT_COST,
    AT_NEW_JOBS,
    AT_SPENT
};
enum { WORDS = AT_SPENT + SPENT_COUNT - SPENT_QUEUED };

static bool read_row(char *text, const struct vec *texts, int64_t start_ms, struct usage_row *row)
{
    const char *words[WORDS];
    int64_t numbers[WORDS] = {0};
    for (size_t i = 0; i < WORDS; i++) {
        words[i] = strsep(&text, " ");
        if (!words[i] ||
            (i >= AT_QUEUE && (str_to_int(words[i], &numbers[i]) || numbers[i] > LARGEST_NUMBER ||
                               numbers[i] < (i == AT_COST ? UNSET : 0))))
            return false;
        if (i >= AT_QUEUE && i <= AT_LABELS) {
            if (numbers[i] > (int64_t)texts->len)
                return false;
            words[i] = numbers[i] ? texts->at[numbers[i] - 1] : NULL;
        }
    }
    int64_t from_ms = start_ms + numbers[AT_FROM];
    *row = (struct usage_row){{from_ms, from_ms + numbers[AT_LENGTH], words[AT_QUEUE], words[AT_FLAVOR],
                               numbers[AT_CHIPS], numbers[AT_COST], .new_jobs = numbers[AT_NEW_JOBS]},
                              .job = str_eq(words[AT_JOB], NONE) ? NULL : words[AT_JOB],
                              .id = str_eq(words[AT_ID], NONE) ? NULL : words[AT_ID],
                              .user = words[AT_USER],
                              .labels = words[AT_LABELS]};
    for (enum spent spent = SPENT_QUEUED; spent < SPENT_COUNT; spent++)
        row->period.spent_ms[spent] =
            MIN(numbers[AT_SPENT + spent - SPENT_QUEUED], LARGEST_NUMBER / SECOND_MS) * SECOND_MS;
    return !text;
}

static const char *label_of(const cJSON *json, const char *key)
{
    return cJSON_GetStringValue(json_get(json_at(json, "metadata.labels"), key));
}

const char *usage_table_read(struct arena *arena, const cJSON *json, struct usage_table *table)
{
    struct json_reader reader = {.arena = arena};
    const char *suffix = strrchr(str_or(json_text_at(json, "metadata.name"), ""), '.');
    int64_t last_day = 0;
    str_to_int(label_of(json, LABEL_LAST_DAY), &last_day);
    *table =
        (struct usage_table){.namespace = arena_strdup(arena, str_or(label_of(json, LABEL_USAGE_OF), "")),
                             .version = json_read_string(&reader, json, "metadata.resourceVersion"),
                             .is_open = last_day == NO_LAST_DAY};
    if (!suffix || str_to_int(suffix + 1, &table->number) || table->number > LARGEST_NUMBER) {
        table->number = 0;
        return "its name does not end in a number";
    }
    if (json_read_int(&reader, json, "format", 0) != FORMAT)
        return "its format is none that this version knows";
    int64_t start_ms = json_read_time(&reader, json, "start");
    struct vec texts = {0}, rows = {0};
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(json, "texts"))
        vec_push_in(arena, &texts, arena_strdup(arena, str_or(cJSON_GetStringValue(item), "")));
    cJSON_ArrayForEach(item, json_get(json, "rows")) {
        struct usage_row *row = arena_alloc(arena, 1, sizeof *row);
        if (!read_row(arena_strdup(arena, cJSON_GetStringValue(item)), &texts, start_ms, row))
            return arena_printf(arena, "row %zu is malformed", rows.len + 1);
        vec_push_in(arena, &rows, row);
    }
    table->rows = reader.error ? table->rows : rows;
    return reader.error;
}

/* A namespace's name has no dot. */
const char *usage_table_name(struct arena *arena, const struct usage_table *table)
{
    return arena_printf(arena, "%s.%" PRId64, str_or(table->namespace, "the.fleet"), table->number);
}

struct dictionary {
    struct arena *arena;
    struct map numbers;
    cJSON *texts;
};

static size_t number_of(struct dictionary *dictionary, const char *text)
{
    if (!str_or(text, NULL))
        return 0;
    size_t *number = map_get(&dictionary->numbers, text);
    if (!number) {
        map_put(&dictionary->numbers, text, number = arena_alloc(dictionary->arena, 1, sizeof *number));
        *number = map_len(&dictionary->numbers);
        json_push(dictionary->texts, json_string(text));
    }
    return *number;
}

static cJSON *render_row(struct dictionary *dictionary, const struct usage_row *row, int64_t start_ms)
{
    const struct period *period = &row->period;
    const char *text =
        arena_printf(dictionary->arena, "%s %s", str_or(row->job, NONE), str_or(row->id, NONE));
    const char *texts[] = {period->queue, period->flavor, row->user, row->labels};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        text = arena_printf(dictionary->arena, "%s %zu", text, number_of(dictionary, texts[i]));
    text = arena_printf(dictionary->arena, "%s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
                        text, period->from_ms - start_ms, MAX(period->until_ms - period->from_ms, 0),
                        MAX(period->chip_ms, 0), MAX(period->cost_micros, UNSET), MAX(period->new_jobs, 0));
    for (enum spent spent = SPENT_QUEUED; spent < SPENT_COUNT; spent++)
        text = arena_printf(dictionary->arena, "%s %" PRId64, text,
                            (MAX(period->spent_ms[spent], 0) + SECOND_MS / 2) / SECOND_MS);
    return json_string(text);
}

static cJSON *day_label(struct arena *arena, int64_t day)
{
    return json_string(arena_printf(arena, "%" PRId64, day));
}

cJSON *usage_table_render(const struct usage_table *table, bool is_copy)
{
    struct arena *arena = arena_new();
    int64_t first_day = NO_LAST_DAY, last_day = 0, review_day = NO_LAST_DAY;
    VEC_EACH(struct usage_row, row, &table->rows) {
        int64_t day = row->period.until_ms / DAY_MS;
        first_day = MIN(first_day, row->period.from_ms / DAY_MS);
        last_day = MAX(last_day, day);
        review_day = MIN(review_day, day + 1 + (row->id ? USAGE_DETAIL_DAYS : USAGE_KEPT_DAYS));
    }
    struct dictionary dictionary = {arena, .texts = json_array()};
    cJSON *rows = json_array();
    VEC_EACH(struct usage_row, row, &table->rows)
        json_push(rows, render_row(&dictionary, row, first_day * DAY_MS));

    cJSON *labels = JSON_OBJECT(
        {LABEL_USAGE_OF, json_string(table->namespace)}, {LABEL_FIRST_DAY, day_label(arena, first_day)},
        {LABEL_LAST_DAY, day_label(arena, table->is_open ? NO_LAST_DAY : last_day)},
        {LABEL_REVIEW_DAY, day_label(arena, MAX(review_day, table->reviewed_ms / DAY_MS + 1))});
    cJSON *object = api_object_of(
        is_copy ? &api_usage : &api_cluster_usage,
        JSON_OBJECT({"name", json_string(usage_table_name(arena, table))},
                    {"resourceVersion", json_string(is_copy ? NULL : table->version)}, {"labels", labels}));
    json_set(object, "format", json_int(FORMAT));
    json_set(object, "start", json_time(first_day * DAY_MS));
    json_set(object, "texts", dictionary.texts);
    json_set(object, "rows", rows);
    map_fini(&dictionary.numbers);
    arena_free(arena);
    return object;
}

size_t usage_row_bytes(const struct usage_row *row)
{
    return ROW_BYTES + strlen(str_or(row->user, "")) + strlen(str_or(row->labels, ""));
}

void usage_table_add(struct arena *arena, struct usage_table *table, struct usage_row *row)
{
    for (size_t i = table->rows.len; i > 0 && str_eq(row->id, FLEET_ID); i--) {
        struct period *last = &((struct usage_row *)table->rows.at[i - 1])->period;
        if (last->from_ms / HOUR_MS != row->period.from_ms / HOUR_MS)
            break;
        if (str_eq(last->queue, row->period.queue) && str_eq(last->flavor, row->period.flavor)) {
            period_add(last, &row->period);
            return;
        }
    }
    vec_push_in(arena, &table->rows, row);
}
