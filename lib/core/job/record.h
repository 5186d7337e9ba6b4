/* A job's record in its three forms: stored on the server, drafted for the next write, and working. */
#pragma once

#include "core/model.h"

#define ACCEPTED "Accepted"
#define ADMITTED "Admitted"
#define RUNNING "Running"
#define SUCCEEDED "Succeeded"
#define FAILED "Failed"

static inline const struct record *record_stored(const struct job *job)
{
    return &job->spec->status;
}

/* The latest that has been decided, outside a step too. */
static inline const struct record *record_latest(const struct job *job)
{
    return job->draft.record ? job->draft.record : record_stored(job);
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

/* Of the writes that stop or start its attempt. */
static inline enum urgency record_urgency(const struct record *record)
{
    return record->phase == PHASE_RESTARTING || record->stage == STAGE_ENDING ? URGENCY_RECOVERY
                                                                              : URGENCY_START;
}

/* The flavor in which it is charged, or NULL. */
static inline const char *record_flavor(const struct record *record)
{
    return record->flavor ? record->flavor : record->reservation.flavor;
}

/* Whether it keeps quota for an unknown time, and so may be preempted. */
static inline bool record_has_stake(const struct record *record)
{
    return record->stage != STAGE_IDLE || record->reservation.method;
}

/* The last entry of the history, or NULL. */
static inline const struct attempt *record_last_attempt(const struct record *record)
{
    return record->history.len ? &record->history.at[record->history.len - 1] : NULL;
}

const struct holding *record_holding(const struct record *record, const char *slice_name);

void record_set_condition(struct core *core, struct job *job, const char *type, bool holds,
                          const char *reason, const char *message);

/* Whether a message or figure that is only informative may be worked out anew, which this then counts as
 * done. */
bool record_may_refresh(struct core *core, struct job *job);

/* A job that is about to get a verdict or slices is spared a status that would be outdated at once. */
bool record_can_wait(const struct job *job);

/* A step starts from the latest record, and ends with a new draft if it changed anything. */
void record_begin(struct core *core, struct job *job);
void record_finish(struct core *core, struct job *job);

/* Ends a visit: leaves nothing of the step in the record, and keeps a job awake whose fate depends on others.
 */
void record_end(struct core *core, struct job *job);

/* `old` is the previous version, or NULL for a new job. */
void record_job_changed(struct core *core, struct job *job, const struct tpu_job *old);
void record_job_gone(struct job *job);

/* What became of the draft. */
void record_sent(struct job *job);
void record_not_applied(struct job *job);
void record_drop_draft(struct job *job);

/* Whether the job or its namespace is being deleted. */
bool job_is_departing(const struct job *job);

static inline struct rank job_rank_of(const struct job *job)
{
    struct rank rank = job->age;
    rank.priority = job->record.priority;
    return rank;
}

/* Higher priority first, then the older job. */
int job_rank(const struct job *a, const struct job *b);
int job_age_rank(const struct job *a, const struct job *b);
vec_order_fn job_order;

/* The longest grace period of any of its pods. */
int64_t job_grace_ms(const struct job *job);

/* What is left of maxRunSeconds, not counting an open attempt; NEVER_MS without a limit. */
int64_t job_time_left_ms(const struct job *job);

/* A walk over thousands of jobs would spend most of its time waiting for memory. This fetches the job that is
 * JOBS_AHEAD, and the spec of one that is half as far. */
enum { JOBS_AHEAD = 4 };
void job_prefetch(const struct job *far, const struct job *near);

/* How `reader`'s status may speak of `job`: names do not cross namespaces. */
const char *job_name_for(struct core *core, const struct job *job, const struct job *reader);
