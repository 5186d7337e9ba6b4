/* Enters what the jobs' records claim into the ledger. The record of an idle holder stands still, so it is
 * entered once, and taken out again when the job is next visited. */
#pragma once

#include "core/workload/job.h"

/* Starts from the idle holders each time, and so also drops what the admission pass has only promised. */
void claims_enter(struct workloads *workloads);

/* The same, if any job's claim has changed since the last time in this step. */
void claims_update(struct workloads *workloads);

/* Takes an idle holder out of the ledger, to be entered like any other job. */
void claims_activate(struct workloads *workloads, struct job *job);

void claims_forget(struct workloads *workloads, struct job *job);
