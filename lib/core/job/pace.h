/* The JobSet controller serves one JobSet at a time, in order of arrival, so a restart would wait there
 * behind every start of a flood. Starts therefore wait here, and it gets only a few at a time. */
#pragma once

#include "core/model.h"

/* Once in each visit: whether the job's JobSet still waits for its first Job. */
void pace_review(struct core *core, struct job *job);

void pace_count(struct core *core, struct job *job, bool is_pending);

/* Whether its JobSet may be created now. */
bool pace_allows(struct core *core, const struct job *job);
