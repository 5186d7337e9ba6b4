/* Which of the units that a job could have suit it best. */
#pragma once

#include "core/scheduler/scheduler.h"

/* Cuts the list, which is of one group, down to the units of the `count` best slices. If they make fewer, the
 * job keeps the cubes that it holds, with the vacancies that would join them. */
void choose_slices(struct step *step, const struct job *job, struct vec *units, size_t count);
