/* Which of GKE's Slices each cube is in. A Slice names cubes, or one part of a cube, by their partition ids.
 */
#pragma once

#include "core/fleet/fleet.h"

/* A Slice that exists, or that we are asking for. */
struct known_slice {
    char *name;
    struct entry *entry;   /* NULL until it has been seen */
    struct vec partitions; /* private to cubes.c */
    struct backoff creation;
    bool may_exist;    /* its creation was sent, and has been neither seen nor ruled out */
    bool may_go;       /* its deletion was sent under its present version */
    uint64_t read_for; /* the last verification that read it past the watch */
};

static inline struct known_slice *cubes_slice_named(const struct fleet *fleet, const char *name)
{
    return map_get(&fleet->gke_slices, name);
}

/* Both accept NULL. The first gives NULL until it has been seen. */
static inline const struct gke_slice *known_slice_object(const struct known_slice *known)
{
    return known && known->entry ? (const struct gke_slice *)known->entry->object : NULL;
}

static inline bool known_slice_is_leaving(const struct known_slice *known)
{
    return known && known->entry && (known->may_go || entry_is_leaving(known->entry));
}

vec_order_fn known_slice_order; /* by name */

/* Whether it is ours, is ready and has labelled its hosts, so that another attempt could start on it. */
bool known_slice_is_reusable(const struct known_slice *known);

/* The units that it is made of, as far as they are known. They last until the next step. */
struct vec cubes_units_of(struct fleet *fleet, const struct known_slice *known);

/* A Slice that has any host of the unit, or may have; else NULL. */
const struct known_slice *cubes_slice_on(const struct unit *unit);
bool cubes_host_is_in_slice(const struct host *host);

/* The Slice of that shape that the unit could stay in, or NULL. */
const struct known_slice *cubes_reusable_slice(const struct unit *unit, const struct shape *shape);

/* Whether the watch of Slices is complete and live. If not, what is being visited is requeued. */
bool cubes_are_watched(struct fleet *fleet);

/* For a Slice that is about to be created. Forgetting one takes that it cannot exist. */
struct known_slice *cubes_expect_slice(struct fleet *fleet, const char *name,
                                       text_list partitions) NEVER_NULL;
void cubes_forget_slice(struct fleet *fleet, struct known_slice *known);

/* Lists the cube's Slices in the fleet's `due_gke_slices`, and takes one off that list. */
void cubes_requeue_slices(struct fleet *fleet, const struct unit *cube);
void cubes_settle_slice(struct fleet *fleet, const struct known_slice *known);

/* What the cache shows. */
void cubes_note_host(struct fleet *fleet, const struct host *host);
void cubes_slice_changed(struct fleet *fleet, struct entry *entry);
void cubes_slice_gone(struct fleet *fleet, const char *name);
void cubes_review_api(struct fleet *fleet);

/* What our own requests about Slices have done. */
void cubes_note_sent(struct fleet *fleet, const struct write *write);
void cubes_note_outcome(struct fleet *fleet, const struct in_flight *sent, const struct outcome *outcome);

void cubes_forget_unit(struct fleet *fleet, struct unit *unit);
void cubes_fini(struct fleet *fleet);
