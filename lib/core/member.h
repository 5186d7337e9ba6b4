/* Which job a JobSet, Job, pod or order belongs to.
 *
 * An object belongs where its controller does: owner references are followed by UID, within one namespace.
 * Labels count only where the owner is missing, and only on an object that JobSet has named for that job.
 * Membership is decided once, and lasts whatever becomes of labels and references. */
#pragma once

#include "core/model.h"

/* The attempt of what an earlier job of the same name, or a restore from a backup, has left. It is stopped
 * like any attempt that is over. */
#define LEFT_OVER (-1)

/* For each new version of an entry. */
void member_review(struct core *core, struct entry *entry);

/* Begins a step: owners and jobs may have come since. */
void member_review_undecided(struct core *core);

/* For an entry that has left its table. Frees it, unless it is a pod that may be needed as evidence. */
void member_remove(struct core *core, struct entry *entry);

/* Lets go of all that belongs to a job that has gone. */
void member_dismiss(struct core *core, struct job *job);

/* Drops the evidence that no attempt needs any more. */
void member_tidy(struct brood *brood);

void member_fini(struct core *core);

/* For a JobSet that only a reply has shown. */
void member_note_jobset(struct job *job, const struct child *jobset);

/* The UIDs of pods that carry the job's label and are not its own. */
text_list member_lookalikes(struct core *core, const struct job *job);
