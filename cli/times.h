/* Times as people type them. Each returns 0 or -EINVAL. */
#pragma once

#include <stdint.h>

/* Go's syntax, after an optional number of days: "7d", "1d12h". */
int times_read_duration(const char *text, int64_t *duration_ms);

/* A duration before now, a date, a date and a time, or RFC 3339. Without an offset it is UTC. */
int times_read_past(const char *text, int64_t now_ms, int64_t *time_ms);

/* Likewise after now, but in local time, and also "09:00", "tuesday" or "tue 09:00" for the next such. */
int times_read_future(const char *text, int64_t now_ms, int64_t *time_ms);

/* "2026-11", "this" or "last", in UTC. */
int times_read_month(const char *text, int64_t now_ms, int64_t *from_ms, int64_t *until_ms);
