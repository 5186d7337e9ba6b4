/* Brings the lower layers up to date. After a list that is much work, and is spread over several steps. */
#pragma once

#include "core/state.h"

/* Summarises the units that have changed, and builds the trees of cohorts anew if any queue has. */
void load_fleet_and_queues(struct core *core);

/* After a list, no decision is safe until every unit has its summary and every claim is in the ledger. On a
 * large fleet that takes several steps. Returns whether it has used up this one. */
bool load_part(struct core *core);

/* When all units are due at once, a step takes only so many more, and those that change hands. */
void load_next_units(struct core *core);
bool load_postpones(const struct core *core, const struct unit *parent);
