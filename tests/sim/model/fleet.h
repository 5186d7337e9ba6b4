/* The machines as they really are, and the Nodes that stand for them. */
#pragma once

#include "world.h"

struct shape {
    const char *generation, *accelerator_label, *topology;
    int64_t hosts, host_chips;
};

enum host_state {
    HOST_UP,
    HOST_CUT_OFF, /* its programs run on, but its kubelet cannot reach the server */
    HOST_DOWN,
};

struct host {
    const char *name;
    struct slice *slice;
    struct stored *node;
    enum host_state state;
    struct vec workers;         /* those bound to it that have a pod or a process */
    struct stored *foreign_pod; /* a foreign pod */
    struct formed *formed;      /* the Slice that its links are switched for, or NULL */
    int64_t boots;
    int64_t renewed_ms;               /* its Lease, while it is not up */
    int64_t silenced_ms, labelled_ms; /* when it was last cut off, and last patched by the controller */
};

struct pool {
    const char *name, *zone;
    const struct shape *shape;
    bool spot, scalable;
    const struct shape *tiles; /* the two shapes of its labelled sub-slices, or NULL */
    const char *reservation;   /* the name of a TpuFlavor that selects it by LABEL_RESERVATION */
    const char *block;         /* NULL unless it is a cube */
};

struct slice {
    const char *name, *flavor;
    const char *partition; /* GKE's id, of a cube or a part of one */
    struct pool pool;
    const struct shape *shape;
    struct host *hosts;
    struct slice *parent; /* itself, unless it is a sub-slice; faults are noted there */
    bool dormant;         /* its pool is scaled to zero */
    /* When the last fault ended, and the last that may end an attempt. NEVER_MS while it is under way. */
    int64_t disturbed_ms, harmed_ms;
    int64_t
        jammed_ms; /* when a program on it last outlived SIGKILL, or was told to stop only after its time */
};

/* Call it once for a multi-host pool, and once for each node of a single-host pool. */
struct slice *fleet_add_slice(struct world *world, struct pool pool) NEVER_NULL;
struct slice *fleet_find_slice(const struct world *world, const char *name); /* sub-slices too */
struct host *fleet_cpu_host(struct world *world) NEVER_NULL;

/* A fresh machine and a fresh Node of the same name, without anything that was patched onto the last. */
void host_register(struct world *world, struct host *host);

/* Each does nothing if the host has no Node. A NULL value removes the label. */
void host_set_label(struct world *world, struct host *host, const char *key, const char *value);
void host_add_taint(struct world *world, struct host *host, const char *key, enum effect effect);
void host_remove_taint(struct world *world, struct host *host, const char *key);

static inline bool slice_has(const struct slice *slice, const struct host *host)
{
    return host->slice == slice->parent && host >= slice->hosts && host < slice->hosts + slice->shape->hosts;
}

static inline bool slices_overlap(const struct slice *a, const struct slice *b)
{
    return slice_has(a, b->hosts) || slice_has(b, a->hosts);
}

static inline int64_t shape_size(const struct shape *shape)
{
    return shape->hosts * shape->host_chips;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here.
#define HOST_EACH(item, slice)                                                                               \
    for (struct host *item = (slice)->hosts; item != (slice)->hosts + (slice)->shape->hosts; item++)
// NOLINTEND(bugprone-macro-parentheses)

/* When its kubelet last renewed its Lease. */
int64_t host_renewed_ms(const struct world *world, const struct host *host);
