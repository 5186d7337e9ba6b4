/* Makes host labels, TpuSlices and the status of TpuFlavors show what the records say. */
#pragma once

#include "core/model.h"

void publish_fleet(struct core *core);

/* These two hold only after publish_fleet(). Whether every host of the job's slices carries its current
 * claim, and whether any host at all still carries one of its claims. */
bool publish_is_pinned(struct core *core, const struct job *job);
bool publish_has_claims(struct core *core, const struct job *job);
