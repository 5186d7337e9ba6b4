/* Slices for one job. */
#pragma once

#include "core/scheduler/scheduler.h"

/* Whether a suitable slice is healthy, free of foreign pods, and lasts as long as the job may run. */
bool place_is_sound(struct step *step, const struct job *job, const struct unit *unit);

/* Whether the job could have it once its holder, if any, had left. */
bool place_is_open(struct scheduler *scheduler, const struct job *job, const struct unit *unit);

/* Whether a slice that nobody holds can be claimed now, and not only after writes that are under way. */
bool place_is_ready(const struct job *job, const struct unit *unit);

/* The units of the group that the job holds or could take, by name, until they make `most` slices. */
struct vec place_vacancies(struct scheduler *scheduler, const struct job *job, struct group *group,
                           size_t most);

/* A job that holds slices preempts or provisions only to complete the set that it has. Without a group, the
 * rest would be provisioned. */
bool place_may_complete_in(const struct job *job, const char *flavor, const struct group *group);

/* Whether the job holds the slice, or ran on it in its last attempt. */
bool place_is_familiar(const struct job *job, const struct unit *unit);

/* The chips of all the vacant units that overlap this sub-slice; 0 for a parent. */
int64_t place_waste(const struct unit *unit);
