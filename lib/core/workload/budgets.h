/* PodDisruptionBudgets, which limit the preemption and the planned moves of servers. */
#pragma once

#include "core/workload/job.h"

/* Those that select a ready pod of the job, as struct disruption_budget. They last the step. */
struct vec budgets_of(const struct workloads *workloads, const struct job *job);

/* How many ready pods of the job the budget selects. None count in a job that is about to stop. */
int64_t budgets_count(const struct disruption_budget *budget, const struct job *job);

/* How many more pods may stop. Its own status would lag behind what has been decided. */
int64_t budgets_spare(const struct workloads *workloads, const struct disruption_budget *budget);
