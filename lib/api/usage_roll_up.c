/* Adds old rows of the usage history up by day. */
#include <string.h>

#include "api/usage_table.h"
#include "util/buf.h"
#include "util/str.h"
#include "util/timefmt.h"

/* Labels are given up until a table has no more sums than this. */
enum { MOST_SUMS = 256 };

static struct vec add_up(struct arena *arena, const struct vec *rows)
{
    struct map index = {0};
    struct vec sums = {0};
    VEC_EACH(struct usage_row, row, rows) {
        const struct period *period = &row->period;
        const char *key =
            arena_printf(arena, "%lld %d\n%s\n%s\n%s\n%s", (long long)period->from_ms,
                         period->cost_micros == UNSET, str_or(period->queue, ""), str_or(period->flavor, ""),
                         str_or(row->user, ""), str_or(row->labels, ""));
        struct usage_row *sum = map_get(&index, key);
        if (sum) {
            period_add(&sum->period, period);
        } else {
            map_put(&index, key, row);
            vec_push_in(arena, &sums, row);
        }
    }
    map_fini(&index);
    return sums;
}

struct label_use {
    const char *key;
    size_t values;
};

/* The key with the most values, or NULL if none has several. */
static const char *most_varied_label(struct arena *arena, const struct vec *rows)
{
    struct map pairs = {0}, keys = {0};
    struct label_use most = {NULL, 1};
    VEC_EACH(struct usage_row, row, rows) {
        for (char *rest = arena_strdup(arena, row->labels), *pair; (pair = strsep(&rest, ","));) {
            if (map_get(&pairs, pair))
                continue;
            map_put(&pairs, pair, row);
            const char *key = strsep(&pair, "=");
            struct label_use *use = map_get(&keys, key);
            if (!use)
                map_put(&keys, key, use = arena_copy(arena, &(struct label_use){.key = key}, 1, sizeof *use));
            if (++use->values > most.values)
                most = *use;
        }
    }
    map_fini(&pairs);
    map_fini(&keys);
    return most.key;
}

static void give_up_label(struct arena *arena, struct usage_row *row, const char *key)
{
    struct buf text = {0};
    for (char *rest = arena_strdup(arena, row->labels), *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");
        buf_printf(&text, "%s%s=%s", text.len ? "," : "", name,
                   str_eq(name, key) ? MIXED : str_or(value, ""));
    }
    row->labels = str_or(buf_move_to(&text, arena), NULL);
}

static void add_days(struct arena *arena, struct vec *days, const struct usage_row *row, int64_t kept_from_ms)
{
    int64_t day_ms = MAX(row->period.from_ms / DAY_MS * DAY_MS, kept_from_ms);
    for (; day_ms <= row->period.until_ms; day_ms += DAY_MS) {
        struct usage_row part = {row->period, .user = row->user, .labels = row->labels};
        if (!period_clip(&part.period, day_ms, day_ms + DAY_MS))
            continue;
        part.period.from_ms = day_ms;
        part.period.until_ms = day_ms + DAY_MS;
        vec_push_in(arena, days, arena_copy(arena, &part, 1, sizeof part));
    }
}

void usage_table_roll_up(struct arena *arena, struct usage_table *table, int64_t now_ms,
                         usage_stay_fn *must_stay, void *user)
{
    int64_t today_ms = now_ms / DAY_MS * DAY_MS;
    struct vec days = {0}, details = {0};
    VEC_EACH(struct usage_row, row, &table->rows) {
        if (row->id &&
            (row->period.until_ms >= today_ms - USAGE_DETAIL_DAYS * DAY_MS || must_stay(user, table, row)))
            vec_push_in(arena, &details, row);
        else
            add_days(arena, &days, row, today_ms - USAGE_KEPT_DAYS * DAY_MS);
    }
    days = add_up(arena, &days);
    while (days.len > MOST_SUMS) {
        const char *key = most_varied_label(arena, &days);
        if (!key)
            break;
        VEC_EACH(struct usage_row, row, &days)
            give_up_label(arena, row, key);
        days = add_up(arena, &days);
    }
    VEC_EACH(struct usage_row, row, &details)
        vec_push_in(arena, &days, row);
    table->rows = days;
    table->reviewed_ms = now_ms;
}
