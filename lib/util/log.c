#include "util/log.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/clock.h"

static enum log_level threshold = LOG_INFO;

void log_set_level(enum log_level level)
{
    threshold = level;
}

cJSON *log_entry(enum log_level level, const char *message, cJSON *fields)
{
    static const char *const severities[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
    cJSON *line =
        JSON_OBJECT({"time", json_time(clock_now_ms())}, {"severity", json_string(severities[level])},
                    {"message", json_string(message)});
    const cJSON *field;
    cJSON_ArrayForEach(field, fields)
        json_set(line, field->string, json_copy(field));
    cJSON_Delete(fields);
    return line;
}

void log_line(enum log_level level, const char *message, cJSON *fields)
{
    if (level < threshold) {
        cJSON_Delete(fields);
        return;
    }
    char *text = json_finish(log_entry(level, message, fields));
    fprintf(stderr, "%s\n", text);
    free(text);
}
