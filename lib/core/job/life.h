/* Moves a job through its stages, up to where admission takes over. */
#pragma once

#include "core/model.h"

void life_advance(struct core *core, struct job *job);

/* Holds other writes back while the job recovers. */
void life_make_way(struct core *core, const struct job *job);
