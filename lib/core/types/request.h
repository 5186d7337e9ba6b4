/* What a job wants, whatever its kind. The scheduler reads this and the record, and never the job's spec.
 *
 * Three counts differ: the slices that a job wants (here), those that it has been granted (record_granted()),
 * and the chips for which its queue is charged (its allocation in the ledger). */
#pragma once

#include "core/types/objects.h"
#include "core/types/shape.h"
#include "util/str.h"
#include "util/timefmt.h"

/* A job runs on any number of slices in this range. */
struct wanted {
    int64_t least, most;
};

/* How many of the available slices it would take: 0 if they are too few. */
static inline int64_t wanted_grant(struct wanted wanted, int64_t available)
{
    return available < wanted.least ? 0 : MIN(available, wanted.most);
}

/* How many more it needs before it can run. */
static inline int64_t wanted_missing(struct wanted wanted, int64_t granted)
{
    return MAX(wanted.least - granted, 0);
}

/* Whether it can run on exactly that many. */
static inline bool wanted_allows(struct wanted wanted, int64_t granted)
{
    return granted >= wanted.least && granted <= wanted.most;
}

/* Borrows from the object that it was read from. */
struct request {
    struct shape shape; /* of one slice */
    struct wanted wanted;
    const struct template *template; /* what its workers ask of a host */
    text_list flavors;               /* that it accepts, in its order; empty for any */
    bool allow_subslice, suspend;
    int64_t max_run_ms; /* 0 without a limit */
    int64_t grace_ms;   /* the longest grace period of any of its pods */
};

/* What is left of maxRunSeconds, not counting an open attempt; NEVER_MS without a limit. */
static inline int64_t request_time_left_ms(const struct request *request, const struct record *record)
{
    return request->max_run_ms ? MAX(request->max_run_ms - record->admitted_ms, 0) : NEVER_MS;
}

static inline bool request_accepts_flavor(const struct request *request, const char *flavor)
{
    return !request->flavors.len || str_index(flavor, request->flavors.at, request->flavors.len) >= 0;
}
