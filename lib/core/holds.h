/* Holds that begin or end at a set time. */
#pragma once

#include "core/state.h"

/* Begins a step: marks the slices and queues whose holds may have begun or ended. */
void holds_review(struct core *core);
