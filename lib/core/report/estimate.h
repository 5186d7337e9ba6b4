/* When waiting jobs will start, as far as time limits tell: each takes, in order, what comes free soonest. */
#pragma once

#include "core/report/reporter.h"

/* For the first pending jobs, at a bounded rate. */
void estimate_starts(struct reporter *reporter);

/* 0 without one. */
int64_t estimate_of(const struct reporter *reporter, const struct job *job);

void estimate_fini(struct reporter *reporter);
