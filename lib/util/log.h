/* One JSON object a line on standard error, with the field names that Cloud Logging understands:
 *   LOG(LOG_WARNING, "watch failed", {"resource", json_string(path)}); */
#pragma once

#include "util/json.h"

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR };

#define LOG(level, message, ...) log_line(level, message, JSON_OBJECT(__VA_ARGS__))

/* Takes over `fields`, an object or NULL. */
void log_line(enum log_level level, const char *message, cJSON *fields);

/* Lines below this level are dropped. It starts at LOG_INFO. */
void log_set_level(enum log_level level);

/* What log_line() would write. Takes over `fields`, and the caller deletes the result. */
cJSON *log_entry(enum log_level level, const char *message, cJSON *fields) NEVER_NULL;
