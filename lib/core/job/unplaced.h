/* What follows when the scheduler refuses pods for a reason that admission did not foresee: the job tries
 * other slices, and nobody is evicted for it a second time. */
#pragma once

#include "core/model.h"

bool unplaced_lacks_workers(const struct job *job, const struct slice *slice);

/* For an attempt that has not started in time: notes what the scheduler has refused, if anything. */
void unplaced_note(struct core *core, struct job *job);

bool unplaced_avoids(const struct job *job, const struct slice *slice);

/* Whether the fleet has a set of slices for it that it does not avoid, free or not. */
bool unplaced_has_alternative(struct core *core, const struct job *job);

/* An edit may have mended the job, and in time the cluster may have changed. */
void unplaced_review(struct core *core, struct job *job);

/* To end a waiting job's message with; "" if nothing was refused. */
const char *unplaced_explain(struct core *core, const struct job *job);
