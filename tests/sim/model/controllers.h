/* The JobSet controller, the Job controller and the garbage collector. */
#pragma once

#include "workload.h"

void controllers_notice(struct world *world, struct stored *stored, const struct object *before);

/* Stores the JobSet of a new run. */
void controllers_create_jobset(struct world *world, struct run *run, const char *name);
