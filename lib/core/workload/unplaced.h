/* What follows when the scheduler refuses pods for a reason that admission did not foresee, or GKE fails to
 * form a slice: the job tries other slices, and nobody is evicted for it a second time. */
#pragma once

#include "core/workload/job.h"

bool unplaced_lacks_workers(const struct job *job, const struct unit *unit);

/* For an attempt that has not started in time: notes what the scheduler has refused, if anything. */
void unplaced_note(struct fleet *fleet, struct job *job);

/* The same for units from which GKE has not formed a slice. Returns the message. */
const char *unplaced_note_unformed(struct step *step, struct job *job, const struct vec *units,
                                   const char *why);

bool unplaced_avoids(const struct job *job, const struct unit *unit);

/* Whether the fleet has a set of slices for it that it does not avoid, free or not. */
bool unplaced_has_alternative(struct workloads *workloads, const struct job *job);

/* An edit may have mended the job, and in time the cluster may have changed. */
void unplaced_review(struct step *step, struct job *job);

/* To end a waiting job's message with; "" if nothing was refused. */
const char *unplaced_explain(struct step *step, const struct job *job);
