#include "util/timefmt.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "util/str.h"

#define LAST_TIME_MS INT64_C(253402300799999) /* the end of the year 9999 */
#define LONGEST_MS (HOUR_MS * 24 * 365 * 100)

/* "ms" stands before "m", since parsing takes the first that matches. */
static const struct unit {
    const char *name;
    int64_t ms;
} units[] = {{"ms", 1}, {"s", SECOND_MS}, {"m", MINUTE_MS}, {"h", HOUR_MS}};

struct time_text time_text(int64_t time_ms)
{
    struct time_text out;
    struct tm parts;
    time_ms = MIN(MAX(time_ms, 0), LAST_TIME_MS);
    time_t seconds = (time_t)(time_ms / SECOND_MS);
    size_t used = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts)) - 1;
    if (time_ms % SECOND_MS)
        snprintf(out.text + used, sizeof out.text - used, ".%03dZ", (int)(time_ms % SECOND_MS));
    return out;
}

/* Reads ".123" as a share of `unit_ms`, and nothing as 0. */
static int64_t read_fraction(const char **text, int64_t unit_ms)
{
    int64_t millionths = 0;
    if (**text != '.')
        return 0;
    for (int64_t place = 100000; isdigit((unsigned char)*++*text); place /= 10)
        millionths += (**text - '0') * place;
    return millionths * unit_ms / 1000000;
}

/* A 0 in `shape` stands for any digit. strptime() alone would take spaces and short numbers. */
static bool starts_like(const char *text, const char *shape)
{
    for (; *shape; text++, shape++)
        if (*shape == '0' ? !isdigit((unsigned char)*text) : toupper((unsigned char)*text) != *shape)
            return false;
    return true;
}

static bool read_offset(const char *text, int64_t *offset_ms)
{
    struct tm parts = {0};
    if (strcasecmp(text, "Z") == 0)
        return true;
    bool shaped = starts_like(text, "+00:00") || starts_like(text, "-00:00");
    const char *rest = shaped ? strptime(text + 1, "%H:%M", &parts) : NULL;
    *offset_ms = (parts.tm_hour * HOUR_MS + parts.tm_min * MINUTE_MS) * (*text == '-' ? -1 : 1);
    return rest && !*rest;
}

int time_parse(const char *text, int64_t *time_ms)
{
    static const char shape[] = "0000-00-00T00:00:00";
    struct tm parts = {0};
    if (!text || !starts_like(text, shape))
        return -EINVAL;
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    rest = rest ? strptime(rest + 1, "%H:%M:%S", &parts) : NULL;
    if (rest != text + strlen(shape) || (*rest == '.' && !starts_like(rest, ".0")))
        return -EINVAL;

    int day = parts.tm_mday; /* timegm() turns 30 February into March */
    int64_t local_ms = (int64_t)timegm(&parts) * SECOND_MS + read_fraction(&rest, SECOND_MS), offset_ms = 0;
    if (parts.tm_mday != day || !read_offset(rest, &offset_ms))
        return -EINVAL;
    *time_ms = local_ms - offset_ms;
    return 0;
}

struct time_text duration_text(int64_t duration_ms)
{
    struct time_text out = {"0s"};
    size_t used = 0;
    int64_t left_ms = duration_ms < SECOND_MS ? duration_ms : whole_seconds(duration_ms);
    for (size_t i = ARRAY_LEN(units); i-- > 0;) {
        if (left_ms < units[i].ms)
            continue;
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%" PRId64 "%s",
                                 left_ms / units[i].ms, units[i].name);
        left_ms %= units[i].ms;
    }
    return out;
}

int duration_parse(const char *text, int64_t *duration_ms)
{
    int64_t total_ms = 0;
    if (!text)
        return -EINVAL;
    if (str_eq(text, "0")) {
        *duration_ms = 0;
        return 0;
    }
    do {
        size_t digits = strspn(text, "0123456789");
        const char *suffix = text + strspn(text, "0123456789.");
        const struct unit *unit = units;
        while (unit < units + ARRAY_LEN(units) && !str_starts(suffix, unit->name))
            unit++;
        if ((digits == 0 && !starts_like(text, ".0")) || digits > 12 || unit == units + ARRAY_LEN(units))
            return -EINVAL;
        int64_t count = 0;
        while (digits--)
            count = count * 10 + (*text++ - '0');
        total_ms += count * unit->ms + read_fraction(&text, unit->ms);
        if (text != suffix || total_ms > LONGEST_MS)
            return -EINVAL;
        text += strlen(unit->name);
    } while (*text);
    *duration_ms = total_ms;
    return 0;
}
