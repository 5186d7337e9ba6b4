#include "core/workload/resume.h"

#include "core/workload/record.h"
#include <inttypes.h>

#include "util/str.h"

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
