/* What one line of a training program's log says of its progress. docs/progress.md lists the lines. */
#pragma once

#include "core/types/logs.h"
#include "util/mem.h"

enum { LONGEST_LOG_LINE = 4096 };

struct log_finding {
    int64_t step, process; /* either may be UNSET */
    const char *checkpoint;
    size_t checkpoint_length; /* it lies within the line; 0 for none */
};

/* Takes time in proportion to the line's length, whatever the patterns. `dir` may be NULL. */
struct log_finding log_line_read(const struct log_settings *settings, const char *dir, const char *line);

/* Whether any line could show a checkpoint. */
bool log_settings_find_checkpoints(const struct log_settings *settings);
