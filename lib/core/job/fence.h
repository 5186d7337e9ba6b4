/* Stops what belongs to attempts that are over, by force where a host cannot confirm it. */
#pragma once

#include "core/model.h"

/* Follows the stored record only: stopping destroys the evidence. */
void fence_job(struct core *core, struct job *job);
