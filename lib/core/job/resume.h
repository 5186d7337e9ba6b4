/* The checkpoint that an attempt resumes from, which must belong to its spec.checkpoint.dir. */
#pragma once

#include "core/model.h"

/* For the attempt that is being claimed. */
void resume_note_claim(struct core *core, struct job *job);

/* A record of an earlier release has no directory, and is taken to have had the present one. */
void resume_complete_record(struct core *core, struct job *job);

bool resume_dir_has_changed(struct core *core, const struct job *job);

/* NULL if there is none. */
const char *resume_checkpoint(const struct tpu_job *spec, const struct record *record);
