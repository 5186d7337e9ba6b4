#include "api/usage_rows.h"

#include <string.h>

#include "core/types/keys.h"
#include "core/types/match.h"
#include "core/types/shape.h"
#include "util/buf.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { ID_LENGTH = 8, MOST_LABEL_BYTES = 512, MOST_USER_BYTES = 256 };

const char *const fleet_use_names[] = {"used", "idle", "broken", "held", "occupied"};

struct usage_row *usage_row_clone(struct arena *arena, const struct usage_row *row)
{
    struct usage_row *copy = arena_copy(arena, row, 1, sizeof *row);
    const char **texts[] = {&copy->period.queue, &copy->period.flavor, &copy->job,
                            &copy->id,           &copy->user,          &copy->labels};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        *texts[i] = arena_strdup(arena, *texts[i]);
    return copy;
}

const char *usage_row_label(struct arena *arena, const struct usage_row *row, const char *key)
{
    size_t length = strlen(key);
    for (const char *pair = row->labels; pair; pair = strchr(pair, ',')) {
        pair += *pair == ',';
        if (strncmp(pair, key, length) == 0 && pair[length] == '=')
            return arena_printf(arena, "%.*s", (int)strcspn(pair + length + 1, ","), pair + length + 1);
    }
    return NULL;
}

static const char *labels_text(struct arena *arena, label_list labels)
{
    struct buf text = {0};
    LIST_EACH(struct label, label, labels)
        if (!label_is_generated(label->key) &&
            text.len + strlen(label->key) + strlen(label->value) < MOST_LABEL_BYTES)
            buf_printf(&text, "%s%s=%s", text.len ? "," : "", label->key, label->value);
    return str_or(buf_move_to(&text, arena), NULL);
}

struct vec usage_rows_of_job(struct arena *arena, const struct tpu_job *job, int64_t now_ms)
{
    const char *user = str_or(label_value(job->annotations, ANNOTATION_USER), NULL);
    struct usage_row row = {.job = job->object.name,
                            .id = arena_printf(arena, "%.*s", ID_LENGTH, job->object.uid),
                            .user = user ? str_tidy(arena, user, MOST_USER_BYTES) : NULL,
                            .labels = labels_text(arena, job->labels)};
    struct record record = *job->status;
    record.queue = str_or(record.queue, job->queue);
    if (!record.accounting.through_ms)
        record.accounting.through_ms = job->object.created_ms;
    else if (now_ms && (record.meter.chips || record.meter.spent))
        record_run_meter(arena, &record, now_ms);
    period_list lists[] = {record.periods.unstored,
                           now_ms ? record_open_periods(arena, &record) : (period_list){0}};
    /* It counts in the queue that it has moved to, though it has used nothing there. */
    bool has_just_moved = record.accounting.earlier_queues.len && !record_queue_use(&record).chip_ms;
    struct vec rows = {0};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        LIST_EACH(struct period, period, lists[i]) {
            row.period = *period;
            if (period->chip_ms || period->new_jobs || period->until_ms > period->from_ms || has_just_moved)
                vec_push_in(arena, &rows, arena_copy(arena, &row, 1, sizeof row));
        }
    }
    return rows;
}

static int rate_order(const void *left, const void *right)
{
    const struct period *a = &(*(struct usage_row *const *)left)->period,
                        *b = &(*(struct usage_row *const *)right)->period;
    int order = str_order(a->flavor, b->flavor);
    return order ? order : str_order(a->queue, b->queue);
}

static struct usage_row *rate_of(struct arena *arena, struct vec *rates, const char *flavor, const char *use)
{
    VEC_EACH(struct usage_row, rate, rates)
        if (rate->period.queue == use && str_eq(rate->period.flavor, flavor))
            return rate;
    struct usage_row *rate = arena_alloc(arena, 1, sizeof *rate);
    *rate = (struct usage_row){{.queue = use, .flavor = arena_strdup(arena, flavor), .cost_micros = UNSET},
                               .id = FLEET_ID};
    vec_push_in(arena, rates, rate);
    return rate;
}

struct vec usage_rates_of_fleet(struct arena *arena, const struct vec *slices)
{
    static const enum fleet_use uses[STATE_COUNT] = {
        [STATE_FREE] = FLEET_IDLE,        [STATE_CLAIMED] = FLEET_USED, [STATE_OCCUPIED] = FLEET_OCCUPIED,
        [STATE_UNHEALTHY] = FLEET_BROKEN, [STATE_HELD] = FLEET_HELD,    [STATE_QUARANTINED] = FLEET_BROKEN};
    struct vec rates = {0};
    struct arena *scratch = arena_new();
    VEC_EACH(struct tpu_slice, slice, slices) {
        const struct slice_status *status = &slice->status;
        int64_t chips = 0;
        if (status->state && status->topology && shape_topology(scratch, status->topology, &chips))
            rate_of(arena, &rates, status->flavor, fleet_use_names[uses[status->state]])->period.chip_ms +=
                chips;
    }
    arena_free(scratch);
    vec_sort(&rates, rate_order);
    return rates;
}

struct vec usage_rows_at_rates(struct arena *arena, const struct vec *rates, int64_t from_ms,
                               int64_t until_ms)
{
    struct vec rows = {0};
    VEC_EACH(struct usage_row, rate, rates) {
        struct usage_row *row = arena_copy(arena, rate, 1, sizeof *row);
        row->period.from_ms = from_ms;
        row->period.until_ms = until_ms;
        row->period.chip_ms *= until_ms - from_ms;
        vec_push_in(arena, &rows, row);
    }
    return rows;
}

struct vec usage_rows_for_gap(struct arena *arena, const struct vec *rates, int64_t now_ms)
{
    struct vec rows = usage_rows_at_rates(arena, rates, now_ms - DAY_MS, now_ms);
    VEC_EACH(struct usage_row, row, &rows)
        row->fills_gap = true;
    return rows;
}

static const char *key_of(struct arena *arena, const struct usage_row *row)
{
    return arena_printf(arena, "%s %s", row->id, str_or(row->job, ""));
}

void usage_ends_note(struct usage_ends *ends, struct arena *arena, const struct usage_row *stored)
{
    if (!stored->id)
        return;
    const char *key = key_of(arena, stored);
    int64_t *end_ms = map_get(&ends->by_job, key);
    if (!end_ms)
        map_put(&ends->by_job, key, end_ms = arena_alloc(arena, 1, sizeof *end_ms));
    *end_ms = MAX(*end_ms, stored->period.until_ms);
}

bool usage_ends_trim(const struct usage_ends *ends, struct arena *arena, struct usage_row *row)
{
    const int64_t *end_ms = map_get(&ends->by_job, key_of(arena, row));
    return end_ms ? period_clip(&row->period, *end_ms, NEVER_MS) : !row->fills_gap;
}
