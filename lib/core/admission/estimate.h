/* When waiting jobs will start, as far as time limits tell: each takes, in order, what comes free soonest. */
#pragma once

#include "core/model.h"

/* Sets each job's estimate_ms, at a bounded rate. */
void estimate_starts(struct core *core);
