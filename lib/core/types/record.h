/* Questions about a job's record, which is its status. */
#pragma once

#include "core/types/write.h"

#define ACCEPTED "Accepted"
#define ADMITTED "Admitted"
#define RUNNING "Running"
#define RESIZING "Resizing"
#define READING_LOGS "ReadingLogs"
#define CHECKPOINT_SUSPECT "CheckpointSuspect"
#define MAINTENANCE_SCHEDULED "MaintenanceScheduled"
#define SUCCEEDED "Succeeded"
#define FAILED "Failed"

/* The reasons of a waiting job that holds up nobody behind it. */
#define NO_MATCHING_SLICES "NoMatchingSlices"
#define EXCEEDS_QUOTA "ExceedsQuota"
#define JOB_LIMIT "JobLimit"

/* The admitted time that it may have, given what its spec asks for; 0 without a limit. */
static inline int64_t record_run_limit_ms(const struct record *record, int64_t asked_ms)
{
    const struct run_limits *limits = &record->run_limits;
    int64_t limit_ms = asked_ms ? asked_ms : limits->default_ms;
    return limits->most_ms && (!limit_ms || limit_ms > limits->most_ms) ? limits->most_ms : limit_ms;
}

static inline bool record_is_finished(const struct record *record)
{
    return record->phase == PHASE_SUCCEEDED || record->phase == PHASE_FAILED;
}

/* Whether its current attempt starts or runs, and has not begun to end. */
static inline bool record_is_live(const struct record *record)
{
    return record->stage == STAGE_CLAIMED || record->stage == STAGE_STARTED;
}

/* Whether pods of its current attempt may exist. */
static inline bool record_is_open(const struct record *record)
{
    return record->stage != STAGE_IDLE && record->stage != STAGE_HOLDING;
}

/* Whether it keeps quota for an unknown time, and so may be preempted. */
static inline bool record_is_admitted(const struct record *record)
{
    return record->stage != STAGE_IDLE || record->reservation.method;
}

/* The flavor in which it is charged, or NULL. */
static inline const char *record_flavor(const struct record *record)
{
    return record->flavor ? record->flavor : record->reservation.flavor;
}

/* Whether it holds or has reserved any quota or unit. */
static inline bool record_has_claim(const struct record *record)
{
    return record_flavor(record) || record->stage != STAGE_IDLE || record->slices.len ||
           record->reservation.slices.len;
}

/* Of the writes that stop or start its attempt. */
static inline enum urgency record_urgency(const struct record *record)
{
    return record->phase == PHASE_RESTARTING || record->stage == STAGE_ENDING ? URGENCY_RECOVERY
                                                                              : URGENCY_START;
}

/* The last entry of the history, or NULL. */
static inline const struct attempt *record_last_attempt(const struct record *record)
{
    return record->history.len ? &record->history.at[record->history.len - 1] : NULL;
}

/* How many whole slices it holds. The units of one slice share an index. */
int64_t record_granted(const struct record *record);

/* Whether it holds cubes, or parts of cubes. It then holds nothing else. */
static inline bool record_is_on_cubes(const struct record *record)
{
    return record->slices.len && record->slices.at[0].partition;
}

/* NULL unless it holds that unit. */
const struct holding *record_holding(const struct record *record, const char *unit_name);

/* Whether the unit is no older than the job's present request for capacity. */
bool record_asked_before(const struct record *record, int64_t born_ms);

/* Accepts a NULL directory, under which nothing lies. */
bool path_is_under(const char *path, const char *dir);

/* The checkpoint that the next attempt resumes from, which must belong to spec.checkpoint.dir; else NULL. */
const char *record_resume_checkpoint(const struct tpu_job *spec, const struct record *record);

/* The totals that usage records have covered. */
struct flavor_use record_logged_usage(const struct record *record);
