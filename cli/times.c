#include "times.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/str.h"
#include "util/timefmt.h"

enum { DAYS_IN_A_WEEK = 7, FIRST_YEAR = 100 /* 2000, as struct tm counts */ };

int times_read_duration(const char *text, int64_t *duration_ms)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 4 || text[digits] != 'd')
        return duration_parse(text, duration_ms);
    *duration_ms = 0;
    int error = text[digits + 1] ? duration_parse(text + digits + 1, duration_ms) : 0;
    *duration_ms += strtol(text, NULL, 10) * DAY_MS;
    return error;
}

static bool matches(const char *text, const char *format, struct tm *parts)
{
    struct tm read = *parts;
    const char *rest = strptime(text, format, &read);
    if (rest && !*rest)
        *parts = read;
    return rest && !*rest;
}

static int read_date(const char *text, time_t (*convert)(struct tm *), int64_t *time_ms)
{
    static const char *const formats[] = {"%F", "%F %R", "%FT%R", "%F %T", "%FT%T"};
    for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
        struct tm parts = {.tm_isdst = -1};
        if (!matches(text, formats[i], &parts))
            continue;
        int day = parts.tm_mday; /* the 30th of February would become a day in March */
        *time_ms = convert(&parts) * SECOND_MS;
        return parts.tm_mday == day && parts.tm_year >= FIRST_YEAR ? 0 : -EINVAL;
    }
    return time_parse(text, time_ms);
}

int times_read_past(const char *text, int64_t now_ms, int64_t *time_ms)
{
    if (times_read_duration(text, time_ms))
        return read_date(text, timegm, time_ms);
    *time_ms = MAX(now_ms - *time_ms, 0);
    return 0;
}

int times_read_future(const char *text, int64_t now_ms, int64_t *time_ms)
{
    if (!times_read_duration(text, time_ms)) {
        *time_ms = whole_seconds(now_ms + *time_ms + SECOND_MS - 1);
        return 0;
    }
    struct tm today = {0}, asked = {.tm_wday = -1};
    if (!matches(text, "%R", &asked) && !matches(text, "%a", &asked) && !matches(text, "%a %R", &asked))
        return read_date(text, mktime, time_ms);
    localtime_r(&(time_t){now_ms / SECOND_MS}, &today);
    for (int days = 0; days <= DAYS_IN_A_WEEK; days++) {
        struct tm parts = {.tm_min = asked.tm_min,
                           .tm_hour = asked.tm_hour,
                           .tm_mday = today.tm_mday + days,
                           .tm_mon = today.tm_mon,
                           .tm_year = today.tm_year,
                           .tm_isdst = -1};
        *time_ms = mktime(&parts) * SECOND_MS;
        if (*time_ms > now_ms && (asked.tm_wday < 0 || asked.tm_wday == parts.tm_wday))
            break;
    }
    return 0;
}

int times_read_month(const char *text, int64_t now_ms, int64_t *from_ms, int64_t *until_ms)
{
    struct tm parts = {0};
    gmtime_r(&(time_t){now_ms / SECOND_MS}, &parts);
    if (str_eq(text, "last"))
        parts.tm_mon--;
    else if (!str_eq(text, "this") && (!matches(text, "%Y-%m", &parts) || parts.tm_year < FIRST_YEAR))
        return -EINVAL;
    *from_ms =
        timegm(&(struct tm){.tm_mday = 1, .tm_mon = parts.tm_mon, .tm_year = parts.tm_year}) * SECOND_MS;
    *until_ms =
        timegm(&(struct tm){.tm_mday = 1, .tm_mon = parts.tm_mon + 1, .tm_year = parts.tm_year}) * SECOND_MS;
    return 0;
}
