#include "core/job/resume.h"

#include <inttypes.h>
#include <string.h>

static const char *digest_of_dir(struct core *core, const struct job *job)
{
    return say(core, "%016" PRIx64, str_hash(0, str_or(job->spec->checkpoint_dir, "")));
}

bool resume_dir_has_changed(struct core *core, const struct job *job)
{
    return job->record.checkpoint_dir && !str_eq(job->record.checkpoint_dir, digest_of_dir(core, job));
}

void resume_note_claim(struct core *core, struct job *job)
{
    if (resume_dir_has_changed(core, job))
        job->record.checkpoint_dir_from = job->record.attempt;
    job->record.checkpoint_dir = digest_of_dir(core, job);
}

void resume_complete_record(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    if (record->attempt && !record->checkpoint_dir && record->phase != PHASE_SUCCEEDED)
        record->checkpoint_dir = digest_of_dir(core, job);
}

static bool is_under(const char *path, const char *dir)
{
    return dir && str_starts(path, dir) && (str_ends(dir, "/") || strchr("/", path[strlen(dir)]));
}

const char *resume_checkpoint(const struct tpu_job *spec, const struct record *record)
{
    const struct progress *progress = &record->progress;
    bool belongs = progress->checkpoint_attempt >= record->checkpoint_dir_from ||
                   is_under(progress->checkpoint, spec->checkpoint_dir);
    return belongs ? progress->checkpoint : NULL;
}
