/* The Slices of an attempt on cubes. The claim is stored first, then they are formed, and then pods start.
 * For a job on fixed slices there is nothing to do. */
#pragma once

#include "core/workload/job.h"

/* For a claim that has no runner yet: says what it waits for, and returns why it must end, if it must. The
 * job then keeps off the cubes that have failed. */
struct ending formation_review(struct fleet *fleet, struct job *job);

bool formation_is_complete(struct fleet *fleet, const struct job *job);

/* For a claim that is stored. */
void formation_converge(struct drivers *drivers, const struct job *job);

/* For an attempt that has a runner: why one of its Slices is lost, or NULL. */
const char *formation_fault(struct fleet *fleet, const struct job *job);

/* Reads its Slices past the watch, for the job's present verification. Returns whether that is done. */
bool formation_verify(struct workloads *workloads, const struct job *job);

/* A broken link crashes workers before GKE reports it. Whether it would have by now, since the ending began.
 */
bool formation_has_been_probed(struct step *step, const struct job *job);
