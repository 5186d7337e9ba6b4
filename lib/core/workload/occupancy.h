/* What the ledger and the pods on a unit together say of it. */
#pragma once

#include "core/fleet/health.h"
#include "core/workload/job.h"

/* A TPU pod on the unit, or elsewhere on its parent, that belongs neither to `job` nor to its host's holder.
 */
const struct worker *occupancy_foreign_pod(const struct unit *unit, const struct job *job);

/* Whether a TPU pod on the unit is there to stay: one of none of our jobs, or a placeholder that another job
 * needs. */
bool occupancy_is_lasting(const struct unit *unit, const struct job *job);

/* The state that its hosts show unless they carry a claim, and the state that its TpuSlice shows. */
struct verdict occupancy_unclaimed_state(struct step *step, const struct unit *unit);
struct verdict occupancy_state(struct step *step, const struct unit *unit);
