#include "philly.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/file.h"
#include "util/str.h"
#include "util/timefmt.h"

#define COLUMNS "timestamp,duration,num_gpus"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
enum { GPUS_PER_SLICE = 4, MOST_GPUS = 128, MOST_SECONDS = 100 * 24 * 3600, MOST_BYTES = 64U << 20U };

static bool read_row(const char *line, struct trace_job *job)
{
    struct tm time = {0};
    char *rest = strptime(line, "%Y-%m-%d %H:%M:%S,", &time);
    double seconds = rest ? strtod(rest, &rest) : 0;
    int64_t gpus = rest && *rest == ',' ? strtoll(rest + 1, &rest, 10) : 0;
    if (!(seconds >= 0 && seconds <= MOST_SECONDS) || gpus < 1 || gpus > MOST_GPUS || !strchr(",\r", *rest))
        return false;
    *job = (struct trace_job){timegm(&time) * SECOND_MS, MAX((int64_t)seconds, 1) * SECOND_MS,
                              gpus / GPUS_PER_SLICE};
    return true;
}

static const char *read_rows(struct arena *arena, char *text, trace_job_list *jobs)
{
    text += str_starts(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    if (!str_starts(text, COLUMNS))
        return "the first line must start with " COLUMNS;
    size_t rows = 1, count = 0, number = 0;
    for (const char *end = text; (end = strchr(end, '\n')); end++)
        rows++;
    struct trace_job *all = arena_alloc(arena, rows, sizeof *all);
    int64_t first_ms = NEVER_MS;
    for (const char *line; (line = strsep(&text, "\n"));) {
        if (!number++ || !line[strspn(line, " \r")])
            continue;
        if (!read_row(line, &all[count]))
            return arena_printf(arena, "line %zu is not like 2017-10-09 07:01:55,66.0,8", number);
        first_ms = all[count].slices ? MIN(first_ms, all[count].submitted_ms) : first_ms;
        count += all[count].slices > 0;
    }
    for (size_t i = 0; i < count; i++)
        all[i].submitted_ms -= first_ms;
    *jobs = (trace_job_list){all, count};
    return count ? NULL : "no job has enough GPUs for a slice";
}

const char *philly_read(struct arena *arena, const char *path, trace_job_list *jobs)
{
    struct buf text = {0};
    int error = file_read(path, MOST_BYTES, &text);
    const char *problem = error      ? strerror(-error)
                          : text.len ? read_rows(arena, text.data, jobs)
                                     : "it is empty";
    buf_fini(&text);
    return problem;
}
