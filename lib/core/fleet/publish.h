/* Makes host labels, TpuSlices and the status of TpuFlavors show what the records say. */
#pragma once

#include "core/model.h"

void publish_fleet(struct core *core);

/* These two hold only after publish_fleet(). Whether every host of the job's slices carries its current
 * claim, and whether a host that has yet to be marked anew carries a claim that starts with `prefix`. */
bool publish_is_pinned(struct core *core, const struct job *job);
bool publish_has_stale_claim(const struct core *core, const char *prefix);
