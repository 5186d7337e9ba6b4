/* The slices that a job's placeholders keep off. They would settle on any idle slice of their shape, and then
 * nothing new would come. */
#pragma once

#include "core/model.h"

/* Fills in what a new placeholder is to avoid. */
void avoid_fill(struct core *core, struct job *job, struct order *order);

/* Whether a placeholder waits with a list that no longer holds. A pod's affinity cannot be edited. */
bool avoid_is_outdated(struct core *core, struct job *job, const struct pod *placeholder);
