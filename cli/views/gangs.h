/* The gangs of one workload together. */
#pragma once

#include "cli.h"

/* "3 of 4 groups running; 1 waits for quota", of a list of struct tpu_job. */
const char *gangs_summary(struct arena *arena, const struct vec *jobs, const char *noun) NEVER_NULL;
