/* Slices for one job. */
#pragma once

#include "core/admission/demand.h"

/* Whether a suitable slice is healthy, free of strangers, and lasts as long as the job may run. */
bool place_is_sound(struct core *core, const struct job *job, const struct slice *slice);

/* Whether the job could have it once its holder, if any, had left. */
bool place_is_open(struct core *core, const struct job *job, const struct slice *slice);

/* Whether a slice that nobody holds can be claimed now, and not only after writes that are under way. */
bool place_is_ready(const struct job *job, const struct slice *slice);

/* The slices of the group that the job holds or could take: the first `most` by name. */
struct vec place_vacancies(struct core *core, const struct job *job, struct group *group, size_t most);

/* Cuts the list down to the `count` that suit the job best. */
void place_choose(struct core *core, const struct job *job, struct vec *slices, size_t count);

/* Whether the job holds the slice, or ran on it in its last attempt. */
bool place_is_familiar(const struct job *job, const struct slice *slice);

/* The chips of all the vacant slices and parts that taking this part would spoil; 0 for a whole slice. */
int64_t place_waste(const struct slice *slice);
