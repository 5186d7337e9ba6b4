/* One table for each way to ask a provider for slices. Each time that a job asks it takes a new serial
 * number, which the objects that a driver creates for it carry. */
#pragma once

#include "core/drivers/drivers.h"

/* Of what the job's reservation asks for. */
struct capacity_progress {
    int64_t fulfilled; /* slices that the provider has delivered */
    bool expired;
    const char *failure, *delay; /* in the provider's words */
};

/* What the drivers keep for one job. */
struct capacity_state {
    int64_t created, expected; /* objects under the current serial; any more are replacements */
    uint64_t avoids;           /* a digest of what its placeholders should keep off */
    int64_t avoids_ms;         /* when that was worked out */
};

/* One job's asking, during one visit. */
struct capacity_call {
    const struct driver_job *job;
    struct capacity_state *state;
    struct capacity_request request; /* all but the names and what to avoid */
    struct pending_write pending;    /* all but the write */
};

struct capacity_driver {
    /* Why this cluster cannot be asked this way, or NULL. */
    const char *(*impediment)(const struct cache *cache);

    /* Creates the next missing object for one slice. Returns whether none is missing. */
    bool (*create)(struct drivers *drivers, const struct capacity_call *call, const char *name);

    struct capacity_progress (*progress)(struct step *step, const struct driver_job *job);

    /* Whether the provider has made VMs of which no Node has been seen yet. */
    bool (*awaits_nodes)(const struct fleet *fleet, const struct driver_job *job);

    /* Whether hosts with that booking label came for this job. */
    bool (*has_booked)(const struct driver_job *job, const char *booking);

    /* The provider says itself when a slice is the job's. Until then, hosts that have come are not ready. */
    bool confirms_slices;
};

extern const struct capacity_driver provisioning_request_driver, placeholder_pods_driver;

/* `method` is not PROVISION_NONE. */
const struct capacity_driver *capacity_driver_for(enum method method) NEVER_NULL;

/* Deletes the objects that the job no longer needs. */
void capacity_delete_unneeded(struct drivers *drivers, const struct driver_job *job,
                              struct capacity_state *state);

/* Creates the next object that the job's reservation calls for. */
void capacity_create_next(struct drivers *drivers, const struct capacity_call *call);

/* The job has asked under a new serial number. */
void capacity_start_over(struct capacity_state *state);

/* Counts an object that has been created. Returns whether it replaces one that something has deleted. */
bool capacity_note_created(struct capacity_state *state);

/* For the drivers themselves. Whether the object is of the job's present serial number. */
bool capacity_is_current(const struct record *record, const struct entry *entry);
bool capacity_exists(const struct drivers *drivers, const struct driver_job *job, enum kind kind,
                     const char *name);
void capacity_create(struct drivers *drivers, const struct capacity_call *call, enum kind kind,
                     const char *name, struct capacity_request request);
