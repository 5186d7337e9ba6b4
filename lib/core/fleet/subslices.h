/* Sub-slices: the hosts of a pool that share a value of one of GKE's id labels. Each is a unit of its own,
 * named "parent/topology/id", that shares the health of its parent and overlaps other sub-slices. */
#pragma once

#include "core/fleet/fleet.h"

/* Links a new unit to its parent, if its name is that of a sub-slice. */
void subslices_link(struct fleet *fleet, struct unit *unit);
void subslices_unlink(struct unit *subslice);

/* After the parent has been summarised. Finds none unless some job can use them. */
void subslices_summarise(struct fleet *fleet, struct unit *parent);

/* Why larger units of that generation have no sub-slice of that shape, or NULL if there are none. */
const char *subslices_explain_absence(struct fleet *fleet, const struct shape *shape);
