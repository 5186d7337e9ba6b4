#include "util/log.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/clock.h"

static enum log_level threshold = LOG_INFO;

void log_set_level(enum log_level level)
{
    threshold = level;
}

void log_line(enum log_level level, const char *message, cJSON *fields)
{
    static const char *const severities[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
    if (level >= threshold) {
        cJSON *line =
            JSON_OBJECT({"time", json_time(clock_now_ms())}, {"severity", json_string(severities[level])},
                        {"message", json_string(message)});
        const cJSON *field;
        cJSON_ArrayForEach(field, fields)
            json_set(line, field->string, json_copy(field));
        char *text = json_finish(line);
        fprintf(stderr, "%s\n", text);
        free(text);
    }
    cJSON_Delete(fields);
}
