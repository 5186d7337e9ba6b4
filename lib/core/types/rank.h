/* The order in which jobs are served. */
#pragma once

#include <stdint.h>

#include "util/mem.h"

struct rank {
    int64_t priority, created_ms;
    int64_t arrival; /* the job's first resource version */
    uint64_t tie_breaker;
};

/* Higher priority first, then the older job. */
static inline int rank_order(const struct rank *a, const struct rank *b)
{
    if (a->priority != b->priority)
        return COMPARE(b->priority, a->priority);
    if (a->created_ms != b->created_ms)
        return COMPARE(a->created_ms, b->created_ms);
    return a->arrival != b->arrival ? COMPARE(a->arrival, b->arrival)
                                    : COMPARE(a->tie_breaker, b->tie_breaker);
}
