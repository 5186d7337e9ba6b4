/* The checkpoint that an attempt resumes from, which must belong to its spec.checkpoint.dir. */
#pragma once

#include "core/workload/job.h"

/* For the attempt that is being claimed. */
void resume_note_claim(struct step *step, struct job *job);

/* A record of an earlier release has no directory, and is taken to have had the present one. */
void resume_complete_record(struct step *step, struct job *job);

bool resume_dir_has_changed(struct step *step, const struct job *job);

/* Whether spec.restartRequest has yet to be acted on. */
bool resume_is_requested(const struct job *job);

/* Between attempts: notes that request as met, and rolls back if it says so. */
void resume_take_request(struct job *job);

/* Says so while attempts keep crashing soon after they resume from one checkpoint. */
void resume_review_checkpoint(struct step *step, struct job *job);
