/* Times and durations as text. All are milliseconds; times count from the Unix epoch. */
#pragma once

#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define NEVER_MS INT64_MAX

/* Returned by value, so that time_text(t).text can be an argument. */
struct time_text {
    char text[40];
};

/* RFC 3339 in UTC, with a fraction only if there is one. */
struct time_text time_text(int64_t time_ms);

/* RFC 3339 with any fraction and offset. Returns 0 or -EINVAL. */
int time_parse(const char *text, int64_t *time_ms);

/* "1h30m", "45s", "250ms". */
struct time_text duration_text(int64_t duration_ms);

/* Go's syntax with the units h, m, s and ms, up to a hundred years. Returns 0 or -EINVAL. */
int duration_parse(const char *text, int64_t *duration_ms);

static inline int64_t whole_seconds(int64_t time_ms)
{
    return time_ms - time_ms % SECOND_MS;
}
