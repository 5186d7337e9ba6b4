/* What a worker tells the core of its progress. */
#pragma once

#include <stdint.h>

/* A worker's report, whose token has been verified. */
struct report {
    const char *job_key, *job_uid;
    int64_t attempt, step /* or UNSET */;
    const char *checkpoint;
    int64_t written_ms; /* of a line in a log; 0 for now */
};

enum report_verdict {
    REPORT_TAKEN,
    REPORT_STORING,  /* taken, and its checkpoint is about to be written: see core_is_storing() */
    REPORT_REPLACED, /* that attempt is over */
    REPORT_TOO_SOON, /* jobs have not been listed yet */
};
