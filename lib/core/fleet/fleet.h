/* Groups hosts into units, and keeps what is known of each up to date. It knows nothing of jobs. */
#pragma once

#include "core/fleet/unit.h"
#include "core/writes/outbox.h"

struct core;

typedef void unit_visit_fn(struct core *core, struct unit *parent);

struct fleet_listener {
    struct core *core;
    struct unit *(*allocate)(void);                          /* with the parts that higher layers keep */
    bool (*is_in_use)(const struct unit *unit);              /* by any job */
    void (*release)(struct core *core, struct unit *unit);   /* frees it */
    void (*changed)(struct core *core, struct unit *parent); /* in a way that admission depends on */
    void (*tell_holders)(struct core *core, struct unit *parent);
};

struct fleet {
    struct step *step;
    const struct cache *cache;
    struct outbox *outbox;
    struct fleet_listener listener;

    struct map units;
    struct vec active;     /* parents */
    struct map unselected; /* hosts without a unit that may still have our labels */
    size_t selected_hosts;
    uint64_t last_serial;
    uint64_t revision;               /* moves whenever any template might suit other units */
    uint64_t flavors_revision;       /* moves whenever the flavor of any unit may have changed */
    struct unit *by_traits_revision; /* a list of parents, latest first */
    bool has_subslices;              /* only once some job can use them */
    int64_t trust_silence_ms;        /* before then, the control plane may be to blame for silent hosts */
    bool has_cubes;
    struct map partitions, gke_slices, due_gke_slices; /* see cubes.h */
    bool lacks_slice_api;
    struct map demands;
    size_t demands_kept;
};

/* `old` is the previous version, or NULL for a new one. */
void fleet_host_changed(struct fleet *fleet, struct host *host, const struct node *old);
void fleet_host_gone(struct fleet *fleet, struct host *host);

/* Its TpuSlice is now `entry`, which may be NULL. */
void fleet_published_changed(struct fleet *fleet, const char *name, struct entry *entry, bool is_respecified);

/* What our own requests have done to a host. */
void fleet_note_patch(struct host *host, const struct managed_labels *sent);
void fleet_note_read(struct host *host, uint64_t verification /* or 0 */, int64_t sent_ms);

/* The outcome of creating its TpuSlice. */
void fleet_note_creation(struct fleet *fleet, struct unit *unit, const struct outcome *outcome);

/* A host outside the node selector has none of our labels left. */
void fleet_forget_unselected(struct fleet *fleet, const struct host *host);

/* Forgets which host came or went, which is told only to the job that held the unit then. */
void fleet_note_new_claim(struct unit *unit);

/* The next step makes its summary anew, or that of every unit. */
void fleet_outdate(struct fleet *fleet, struct unit *unit);
void fleet_outdate_all(struct fleet *fleet);
void fleet_enable_subslices(struct fleet *fleet);

/* Has its labels and its TpuSlice looked at again. The second also tells the listener. */
void fleet_requeue(struct fleet *fleet, struct unit *unit);
void fleet_requeue_changed(struct fleet *fleet, struct unit *unit);

/* Made without hosts if there is none of that name. */
struct unit *fleet_unit(struct fleet *fleet, const char *name) NEVER_NULL;

/* NULL if there is no such host, or the node selector leaves it out. */
struct unit *fleet_unit_of_host(const struct fleet *fleet, const char *node_name);

/* A step calls these in order: it summarises the units that have changed, visits the parents that are due,
 * and forgets units that nothing refers to any more. */
void fleet_refresh(struct fleet *fleet);
void fleet_visit_due(struct fleet *fleet, unit_visit_fn *visit);
void fleet_tidy(struct fleet *fleet);

/* Summarises changed units with about that many hosts, ahead of fleet_refresh(). Returns whether more are
 * left. */
bool fleet_refresh_part(struct fleet *fleet, size_t hosts);

void fleet_fini(struct fleet *fleet);
