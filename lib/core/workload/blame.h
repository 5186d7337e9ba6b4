/* Turns what hosts and pods show into the cause that ends an attempt. A cause of CAUSE_NONE means none. */
#pragma once

#include "core/workload/pod_summary.h"

/* How long a host may be NotReady before it is at fault. */
enum patience { PATIENCE_NONE, PATIENCE_GRACE, PATIENCE_ENDLESS };

/* The first fault of its hosts. Marks each slice that has one as lost. */
struct ending blame_hosts(struct fleet *fleet, struct job *job, enum patience patience);

struct ending blame_pods(struct workloads *workloads, const struct job *job, const struct pod_summary *seen);

/* The cause of an attempt that is already ending, in the light of all that is known by now. */
struct ending blame_anew(struct workloads *workloads, struct job *job, const struct pod_summary *seen);

/* "pod a on host b" */
const char *blame_pod_text(struct step *step, const struct pod *pod);
