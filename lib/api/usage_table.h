/* One object of the usage history: a TpuClusterUsage, or the TpuUsage that is its copy. docs/usage.md has the
 * format. */
#pragma once

#include "api/usage_rows.h"
#include "core/types/keys.h"
#include "util/json.h"

/* Days count from 1970, so that selectors can compare them. */
#define LABEL_USAGE_OF OUR_PREFIX "namespace" /* empty for the fleet */
#define LABEL_FIRST_DAY OUR_PREFIX "first-day"
#define LABEL_LAST_DAY OUR_PREFIX "last-day"
#define LABEL_REVIEW_DAY OUR_PREFIX "review-day"

enum { USAGE_DETAIL_DAYS = 40, USAGE_KEPT_DAYS = 397 };

struct usage_table {
    const char *namespace; /* "" for the fleet */
    int64_t number;
    const char *version; /* NULL until it is stored */
    bool is_open;        /* rows may still be added */
    int64_t reviewed_ms; /* it is not due again on that day */
    struct vec rows;
};

/* Returns NULL, or why its rows cannot be read. All but those is set either way. */
const char *usage_table_read(struct arena *arena, const cJSON *json, struct usage_table *table);

const char *usage_table_name(struct arena *arena, const struct usage_table *table) NEVER_NULL;

/* The caller deletes the result. */
cJSON *usage_table_render(const struct usage_table *table, bool is_copy) NEVER_NULL;

/* Roughly the bytes that a row adds at most. A table is full once its rows add up to USAGE_TABLE_BYTES. */
enum { USAGE_TABLE_BYTES = 256 * 1024 };
size_t usage_row_bytes(const struct usage_row *row);

/* Rows of the fleet that begin within the same hour become one. */
void usage_table_add(struct arena *arena, struct usage_table *table, struct usage_row *row);

/* Drops the rows that have expired, and adds old ones up by day, except those that `must_stay`. */
typedef bool usage_stay_fn(void *user, const struct usage_table *table, const struct usage_row *row);
void usage_table_roll_up(struct arena *arena, struct usage_table *table, int64_t now_ms,
                         usage_stay_fn *must_stay, void *user);
