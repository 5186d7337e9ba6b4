#include "core/workload/side_requests.h"

#include <string.h>

#include "core/cache/member.h"
#include "core/workload/dry_run.h"

#define REPLACEMENT_PAUSE_MS SECOND_MS

static struct backoff *backoff_for(struct job *job, enum write_type type)
{
    return type == WRITE_DRY_RUN ? &job->dry_run.backoff : &job->side_backoff;
}

struct pending_write side_request_for(struct job *job)
{
    return (struct pending_write){
        .entry = &job->entry, .backoff = &job->side_backoff, .token = (uint64_t)job->record->attempt};
}

void side_request_add(struct outbox *outbox, enum urgency urgency, struct job *job, struct write write)
{
    struct pending_write pending = side_request_for(job);
    pending.write = write;
    pending.backoff = backoff_for(job, write.type);
    outbox_add_pending(outbox, urgency, pending);
}

void side_request_done(struct job *job, const struct in_flight *sent, const struct outcome *outcome)
{
    enum result result = outcome->result;
    int64_t attempt = (int64_t)sent->token;
    struct backoff *backoff = backoff_for(job, sent->type);
    bool done = result == RESULT_APPLIED || (sent->type == WRITE_READ && result == RESULT_GONE) ||
                (sent->type == WRITE_DRY_RUN && result == RESULT_CONFLICT);
    backoff_set_in_flight(backoff, false);
    if (done)
        backoff_reset(backoff);
    else
        backoff_fail(backoff, outcome);

    if (sent->type == WRITE_REQUEST_CAPACITY) {
        /* Something else may be deleting them as fast as they are made. */
        if (done && capacity_note_created(&job->capacity))
            backoff_pause(backoff, REPLACEMENT_PAUSE_MS);
        return;
    }
    if (sent->type == WRITE_DRY_RUN) {
        dry_run_answered(job, sent->kind, sent->generation, done, outcome);
        return;
    }
    if (sent->type == WRITE_COUNT_PODS)
        job->counted_attempt = done ? attempt : 0;
    else if (sent->type == WRITE_READ)
        job->read_attempt = done ? attempt : 0;
    else if (backoff->refused)
        dry_run_refused(job, sent->generation, outcome);
    else if (result != RESULT_RETRY)
        job->untried_attempt = 0;
    if (outcome->object)
        member_note_jobset(&job->entry, (const struct child *)outcome->object);
}
