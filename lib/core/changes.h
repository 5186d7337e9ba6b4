/* The one place that knows what depends on what. The lower layers tell it of each change, and it marks the
 * jobs, units and queues that the next step must look at. */
#pragma once

#include "core/state.h"

/* Sets the listeners of the lower layers. */
void changes_listen(struct core *core);

/* Begins a step. After a change that may concern any job, it has them all visited in parts and returns true.
 */
bool changes_requeue_everything(struct core *core);

/* After the trees of cohorts have been built anew, and after the units have been brought up to date. */
void changes_note_new_trees(struct core *core);
void changes_note_fleet(struct core *core);

/* What a job claims has changed. */
void changes_note_claim(struct core *core, const struct job *job);
/* Something that only messages, positions and estimates depend on: the order of pending jobs, or the time. */
void changes_note_detail(struct core *core);

/* A write to the entry has had its outcome. */
void changes_note_outcome(struct core *core, struct entry *entry);

/* The view is live again. What was decided before it went stale, and has not been sent, is decided again. */
void changes_resume(struct core *core);

/* For a queue or cohort that is new, edited or deleted. The tree that it joins is marked once it is built. */
void changes_note_policy(struct core *core, const struct object *object);
