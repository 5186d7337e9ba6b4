/* Gives each gang in a managed namespace its TpuSliceJob, and hands back what we hold for no reason. */
#pragma once

#include "core/workload/job.h"

/* For each new version of an entry, and for its removal. */
void intake_note(struct workloads *workloads, struct entry *entry);
void intake_forget(struct workloads *workloads, const struct entry *entry);

/* The job has changed or gone. */
void intake_note_job(struct workloads *workloads, const struct job *changed, bool is_gone);

/* It has become managed, or is so no longer. */
void intake_note_namespace(struct workloads *workloads, const char *name);

void intake_converge(struct workloads *workloads);
