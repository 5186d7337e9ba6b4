/* Which job a JobSet, Job, pod or capacity request belongs to.
 *
 * An object belongs where its controller does: owner references are followed by UID, within one namespace.
 * Labels count only where the owner is missing, and only on an object that JobSet has named for that job.
 * Membership is decided once, and lasts whatever becomes of labels and references. Only a group's gated pod
 * joins twice: its job, and then an attempt. */
#pragma once

#include "core/cache/cache.h"

/* The attempt of what an earlier job of the same name, or a restore from a backup, has left. It is stopped
 * like any attempt that is over. */
#define LEFT_OVER (-1)

extern const struct owned_objects nothing_owned;

/* For each new version of an entry. */
void member_review(struct cache *cache, struct entry *entry);

/* Begins a step: the owners of undecided objects may have come since. */
void member_review_undecided(struct cache *cache);

/* For an entry that has left its table. Frees it, unless it is a pod that may be needed as evidence. */
void member_remove(struct cache *cache, struct entry *entry);

/* Lets go of all that belongs to a job that has gone. */
void member_release_all(struct cache *cache, struct entry *job);

/* Forgets the job's pods that have gone, once no attempt needs them as evidence. */
void member_drop_evidence(struct entry *job);

/* For a JobSet that only a reply has shown. */
void member_note_jobset(struct entry *job, const struct child *jobset);

/* For each version of a gang's source, and of its job. A source that was started for an attempt is its
 * runner. */
void member_note_source(struct entry *job, const struct object *source);

/* The UIDs of pods that carry the job's label and are not its own. */
text_list member_lookalikes(const struct cache *cache, struct arena *arena, const struct entry *job);

void member_fini(struct cache *cache);
