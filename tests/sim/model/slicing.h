/* GKE's slice controller, which forms slices from cubes and takes them apart again. */
#pragma once

#include "fleet.h"

/* The truth behind a Slice. */
struct formed {
    struct stored *stored;
    struct vec parts;   /* of struct slice */
    bool is_unexpected; /* its creation landed after its sender had stopped waiting */
};

/* The cube, or part of one, with that partition id; else NULL. */
struct slice *slicing_partition(const struct world *world, const char *id);

/* `spec` gives its topology, partitions and claim. */
struct stored *slicing_create(struct world *world, const char *name, const struct gke_slice *spec) NEVER_NULL;

/* It stays, for its finalizer, until its hosts have been released. */
void slicing_delete(struct world *world, struct stored *stored);

/* The host's links are down. Its Slice, if it has one, shows that within 5 s. */
void slicing_break(struct world *world, const struct host *host);

/* For blame: whatever runs on the Slice's cubes has been harmed. */
void slicing_note_harm(struct world *world, const struct formed *formed);
