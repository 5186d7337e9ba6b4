/* Sub-slices: the hosts of a slice that share a value of one of GKE's id labels. Each is a slice of its own,
 * named "whole/topology/id", that shares the health of its whole and overlaps other parts. */
#pragma once

#include "core/model.h"

/* Links a new slice to its whole, if its name is that of a part. */
void parts_link(struct core *core, struct slice *slice);
void parts_unlink(struct slice *part);

/* After the whole has been surveyed. Finds no parts unless some job allows them. */
void parts_survey(struct core *core, struct slice *whole);

static inline bool slice_is_part(const struct slice *slice)
{
    return slice != slice->whole;
}

/* A job other than `except` that holds, or is leaving, any of the slice's hosts; else NULL. */
struct job *parts_holder(const struct slice *slice, const struct job *except);
struct job *parts_leaver(const struct slice *slice, const struct job *except);

/* The part of `whole` that has that host and a holder or leaver, or NULL. */
const struct slice *parts_claiming(const struct slice *whole, const char *host_name);

/* Why larger slices of that generation cannot give a part of that shape, or NULL if there are none. */
const char *parts_explain_absence(struct core *core, const struct shape *shape);
