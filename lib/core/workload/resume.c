#include "core/workload/resume.h"

#include <inttypes.h>

#include "core/workload/record.h"
#include "util/str.h"

#define SOON_MS (10 * MINUTE_MS) /* after the workers were ready */
enum { CRASHES_FOR_SUSPICION = 2 };

static const char *digest_of_dir(struct step *step, const struct job *job)
{
    return step_printf(step, "%016" PRIx64, str_hash(0, str_or(job->spec->checkpoint_dir, "")));
}

bool resume_dir_has_changed(struct step *step, const struct job *job)
{
    return job->record->checkpoint_dir && !str_eq(job->record->checkpoint_dir, digest_of_dir(step, job));
}

void resume_note_claim(struct step *step, struct job *job)
{
    if (resume_dir_has_changed(step, job))
        record_edit(job)->checkpoint_dir_from = job->record->attempt;
    record_edit(job)->checkpoint_dir = digest_of_dir(step, job);
}

void resume_complete_record(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    if (record->attempt && !record->checkpoint_dir && record->phase != PHASE_SUCCEEDED)
        record->checkpoint_dir = digest_of_dir(step, job);
}

bool resume_is_requested(const struct job *job)
{
    const char *request = str_or(job->spec->restart_request, NULL);
    return request && !str_eq(request, job->record->restart_request);
}

void resume_take_request(struct job *job)
{
    if (!resume_is_requested(job))
        return;
    struct record *record = record_edit(job);
    record->restart_request = job->spec->restart_request;
    if (!job->spec->rolls_back)
        return;
    /* Under the next attempt's number it outranks whatever an earlier one has yet to be heard reporting. */
    struct progress *progress = &record->progress;
    progress->checkpoint = job->spec->rollback_to;
    progress->checkpoint_attempt = record->attempt + 1;
    progress->checkpoint_step = UNSET;
    progress->checkpoint_ms = 0;
    progress->is_rolled_back = true;
}

/* Of the attempts that resumed from the present checkpoint, since the last that ran for long. */
static int64_t count_early_crashes(const struct record *record)
{
    int64_t first = record->progress.checkpoint_attempt + !record->progress.is_rolled_back, count = 0;
    LIST_EACH(struct attempt, attempt, record->history) {
        if (attempt->number < first || !attempt->cause)
            continue;
        bool is_early = !attempt->ready_ms || attempt->ended_ms - attempt->ready_ms < SOON_MS;
        count = is_early ? count + (attempt->cause == CAUSE_CRASHED) : 0;
    }
    return count;
}

void resume_review_checkpoint(struct step *step, struct job *job)
{
    const struct record *record = job->record;
    const char *checkpoint = record_resume_checkpoint(job->spec, record);
    int64_t crashes = checkpoint && record->phase != PHASE_SUCCEEDED ? count_early_crashes(record) : 0;
    if (crashes < CRASHES_FOR_SUSPICION || (record->stage == STAGE_STARTED && record->ready_ms &&
                                            due_or_requeue(step, record->ready_ms + SOON_MS))) {
        condition_remove(step->scratch, &record_edit(job)->conditions, CHECKPOINT_SUSPECT);
        return;
    }
    const char *remedy = job->spec->workload ? ""
                                             : step_printf(step,
                                                           "; kubectl tpu restart %s --from CHECKPOINT "
                                                           "goes back to an earlier one",
                                                           job->spec->object.name);
    record_set_condition(step, job, CHECKPOINT_SUSPECT, true, "CrashesAfterResume",
                         step_printf(step, "%" PRId64 " attempts have crashed soon after resuming from %s%s",
                                     crashes, checkpoint, remedy));
}
