/* The jobs whose progress is read from their logs: which they are, which of their pods can be read, and what
 * the reader has said of it. */
#pragma once

#include "core/workload/job.h"

/* At the end of each visit: lists the job or takes it off, and says in its status if its logs cannot be read.
 */
void log_jobs_review(struct workloads *workloads, struct job *job);
void log_jobs_forget(struct workloads *workloads, struct job *job);

struct log_job log_jobs_describe(const struct job *job);

/* Of the pods that may print its progress, the next by name after that one, or the first after NULL. */
const struct pod *log_jobs_next_pod(const struct job *job, const char *after);

void log_jobs_note(struct workloads *workloads, struct job *job, const struct log_state *state);

/* Whether it is certain that no step lies unread in its logs from before that time. If not, asks for a read.
 */
bool log_jobs_confirm_silence(const struct workloads *workloads, struct job *job, int64_t time_ms);
