/* The next write that brings a job's own object, and its runner, in line with its record. */
#pragma once

#include "core/workload/job.h"

/* In order: the finalizer, the status, and once node_labels_converge() has labelled the hosts, the runner. */
void converge_job(struct workloads *workloads, struct job *job);

/* For a standby, which may write nothing but the reports that it has taken. */
void converge_progress(struct outbox *outbox, struct job *job);
