/* The JobSet controller serves one JobSet at a time, in order of arrival, so a restart would wait there
 * behind every start of a flood. Starts therefore wait here, and it gets only a few at a time. */
#pragma once

#include "core/workload/job.h"

/* Once in each visit: whether the job's runner still waits for its controller. */
void pace_review(struct workloads *workloads, struct job *job);

void pace_count(struct workloads *workloads, struct job *job, bool is_starting);

/* The controller has acted on some runner. Facts carry no time, so the next step dates that. */
void pace_note_answer(struct workloads *workloads);
void pace_begin_step(struct workloads *workloads);

/* Whether its runner may be created now. If not, the next jobs' hosts need not be pinned in a hurry. */
bool pace_allows(struct workloads *workloads, const struct job *job);
