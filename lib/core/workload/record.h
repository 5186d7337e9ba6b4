/* A job's record in its three forms: stored on the server, drafted for the next write, and working. */
#pragma once

#include "core/workload/job.h"

static inline const struct record *record_stored(const struct job *job)
{
    return job->spec->status;
}

/* The latest that has been decided, outside a step too. */
static inline const struct record *record_latest(const struct job *job)
{
    return job->draft.record ? job->draft.record : record_stored(job);
}

/* The working record, which `job->record` points to from then on. */
struct record *record_edit(struct job *job) NEVER_NULL;

void record_set_condition(struct step *step, struct job *job, const char *type, bool holds,
                          const char *reason, const char *message);

void record_set_position(struct job *job, int64_t position, int64_t estimated_start_ms);

/* Whether a message that only informs may be worked out anew, which this then counts as done. */
bool record_may_refresh(struct step *step, struct job *job);

/* It has just been worked out. One that is final stands until something changes. */
void record_note_message(const struct step *step, struct job *job, bool is_final);
void record_outdate_message(struct job *job);

/* It joins the backlog without a draft. */
void record_wait_for_turn(struct outbox *outbox, struct job *job);

/* A job that is about to get a verdict or slices is spared a status that would be outdated at once. */
bool record_can_wait(const struct job *job);

/* A visit starts from the latest record, and makes a new draft if it changed anything. */
void record_begin(struct step *step, struct job *job);
void record_finish(struct workloads *workloads, struct job *job);

/* Ends a visit: leaves nothing of the step in the record, and requeues a job whose next step depends on
 * others. */
void record_end(struct step *step, struct job *job);

/* `old` is the previous version, or NULL for a new job. Returns whether a write of ours has replaced it. */
bool record_job_changed(struct job *job, const struct tpu_job *old);

/* What became of the draft. */
void record_sent(struct job *job);
void record_not_applied(struct job *job);
void record_drop_draft(struct job *job);

void record_fini(struct job *job);
