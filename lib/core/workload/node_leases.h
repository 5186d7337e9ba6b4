/* Kubernetes takes most of a minute to call a dead host NotReady. Its Lease shows it in half that time, so
 * the Leases of a job's hosts are read before a failure is held against the job. */
#pragma once

#include "core/workload/job.h"

/* For an attempt that is ending. Asks for the reads that it needs, and puts the units of stale hosts under
 * suspicion. Returns whether no host is in doubt. */
bool node_leases_review(struct fleet *fleet, const struct job *job);
