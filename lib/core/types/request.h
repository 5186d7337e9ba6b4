/* What a job wants, whatever its kind. The scheduler reads this and the record, and never the job's spec.
 *
 * Three counts of slices differ: those that a job wants (here), the one of them that it has quota for or
 * waits for (request_size()), and the number that it has been granted so far (record_granted()). */
#pragma once

#include "core/types/objects.h"
#include "core/types/shape.h"
#include "util/str.h"
#include "util/timefmt.h"

/* The counts of slices that a job can run on. */
struct wanted {
    int64_t most;
    number_list smaller; /* in any order */
};

/* How many of the available slices it would take: 0 if they are too few. */
static inline int64_t wanted_grant(struct wanted wanted, int64_t available)
{
    int64_t best = available < wanted.most ? 0 : wanted.most;
    LIST_EACH(int64_t, count, wanted.smaller)
        best = *count <= available ? MAX(best, *count) : best;
    return best;
}

static inline int64_t wanted_least(struct wanted wanted)
{
    int64_t least = wanted.most;
    LIST_EACH(int64_t, count, wanted.smaller)
        least = MIN(least, *count);
    return least;
}

/* Whether it can run on exactly that many. */
static inline bool wanted_allows(struct wanted wanted, int64_t count)
{
    return count && wanted_grant(wanted, count) == count;
}

/* Borrows from the object that it was read from. */
struct request {
    struct shape shape; /* of one slice */
    struct wanted wanted;
    const struct template *template; /* what its workers ask of a host */
    text_list flavors;               /* that it accepts, in its order; empty for any */
    bool allow_subslice, suspend;
    struct concurrency concurrency;
    bool is_server;      /* it is meant to run for ever */
    bool has_fixed_size; /* an attempt is never ended for the sake of another count */
    int64_t max_run_ms;  /* 0 without a limit */
    int64_t grace_ms;    /* the longest grace period of any of its pods */
    int64_t grow_after_ms;
};

/* The scheduler treats every job as rigid at this count, which only attempt_resize() changes while the job
 * has quota. A waiting job has its least. */
static inline int64_t request_size(const struct request *request, const struct record *record)
{
    return request->shape.topology && record->chips ? record->chips / request->shape.chips
                                                    : wanted_least(request->wanted);
}

/* What is left of maxRunSeconds, not counting an open attempt; NEVER_MS without a limit. */
static inline int64_t request_time_left_ms(const struct request *request, const struct record *record)
{
    return request->max_run_ms ? MAX(request->max_run_ms - record->admitted_ms, 0) : NEVER_MS;
}

static inline bool request_accepts_flavor(const struct request *request, const char *flavor)
{
    return !request->flavors.len || str_index(flavor, request->flavors.at, request->flavors.len) >= 0;
}
