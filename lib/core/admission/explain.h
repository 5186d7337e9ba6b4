/* Turns each job's obstacle into its Admitted condition, with numbers and blockers. */
#pragma once

#include "core/model.h"

void explain_waits(struct core *core);
