/* Has GKE form one slice from cubes, through its Slice object. A Slice belongs to no job: it carries the
 * claim of the last attempt that had it, and the next one on the same cubes takes it over. */
#pragma once

#include "core/drivers/drivers.h"
#include "core/fleet/cubes.h"
#include "core/fleet/slice.h"

/* One slice of an attempt. */
struct formation {
    const struct slice *slice;
    const char *topology, *claim;
    int64_t since_ms; /* when the attempt began to need it */
};

struct formation_state {
    const char *delay; /* what it waits for; NULL once pods can start */
    bool has_failed;   /* it has waited for that long enough, or in vain */
};

struct formation_state gke_slice_observe(struct fleet *fleet, const struct formation *formation);

/* Takes its Slice over, or creates it once no other has any of its hosts. */
void gke_slice_form(struct drivers *drivers, const struct formation *formation, enum urgency urgency);

/* For an attempt that has started: what has become of its Slice, or NULL if that still stands. */
const char *gke_slice_fault(struct fleet *fleet, const char *name, const char *claim);

/* Finds out whether a creation has been applied. */
void gke_slice_look_for(struct drivers *drivers, struct known_slice *known);

/* Its finalizer is GKE's to remove. */
void gke_slice_delete(struct drivers *drivers, struct known_slice *known, enum urgency urgency);
