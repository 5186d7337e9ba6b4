/* Binds workers to hosts by the selectors that their JobSet gives them. */
#pragma once

#include "fleet.h"

void scheduler_wake(struct world *world);

/* Whether a pod that tolerates only the taints of the pool and of JobSet could be bound there now. */
bool scheduler_has_room(const struct host *host);
