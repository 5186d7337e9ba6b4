/* Progress that is read from the workers' logs. The core says whose are to be read; the controller reads
 * them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum log_format {
    LOGS_UNSET,
    LOGS_NONE,
    LOGS_MAXTEXT,
    LOGS_ORBAX,
    LOGS_AXLEARN,
    LOGS_LEVANTER,
    LOGS_BY_PATTERNS
};

/* spec.progress, of a job or a queue. */
struct log_settings {
    enum log_format format;
    const char *step_pattern, *checkpoint_pattern;
};

/* An attempt whose logs are to be read. Borrowed until the core is next stepped or fed. */
struct log_job {
    const char *key, *uid, *checkpoint_dir;
    int64_t attempt;
    struct log_settings settings;
    int64_t check_after_ms; /* it is stalled, if a read that begins later shows no new step; or 0 */
};

/* How the reading of an attempt's logs stands. */
struct log_state {
    int64_t gap_ms;      /* when it last found that it may have missed lines */
    int64_t checked_ms;  /* when the last read began that went to the end of the log */
    const char *trouble; /* NULL while all is well */
};
