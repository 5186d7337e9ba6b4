/* Whether a unit may be given out, and quarantine for those that fail too often. */
#pragma once

#include "core/fleet/fleet.h"

struct verdict {
    enum slice_state state;
    const char *reason;
};

/* The state of a unit apart from who holds it or runs on it. It is occupied only by someone else's Slice.
 * `margin_ms` is how much earlier than others the job in question must leave before a known end. */
struct verdict health_of(struct step *step, const struct unit *unit, int64_t margin_ms);

/* How long a cube is waited for while its Slice is being deleted. */
static inline int64_t health_teardown_timeout_ms(const struct step *step)
{
    return 3 * step->options.formation_timeout_ms;
}

/* What an administrator has set on its TpuSlice. */
enum stop_policy health_hold(const struct unit *unit);

/* Whether a job with that margin has to be off the unit by now. */
bool health_is_ending(struct step *step, const struct unit *unit, int64_t margin_ms);

void health_quarantine(struct fleet *fleet, struct unit *unit, const char *reason);

#define STOPPED_RENEWING "has stopped renewing its Lease"

/* The outcome of a read of its Lease that was sent at `read_ms`. */
void health_note_lease(struct host *host, int64_t read_ms, int64_t renewed_ms);

/* The last read of its Lease, zeroed if there has been none. */
struct lease_reading *health_lease(struct host *host) NEVER_NULL;

static inline bool health_has_stale_lease(const struct host *host)
{
    return host->lease && host->lease->is_stale;
}

/* Keeps jobs off the host's unit until Kubernetes has had the time to judge it. Nothing of this is stored. */
void health_suspect(struct fleet *fleet, struct host *host);
const struct host *health_stale_host(const struct unit *unit);

/* Counts a loss once, however often it is told of the same time. */
void health_note_loss(struct fleet *fleet, struct unit *unit, int64_t time_ms);

/* That job crashed first on this unit, and has since run well elsewhere. */
void health_accuse(struct fleet *fleet, struct unit *unit, const char *job_uid);

/* How much of the fleet has gone NotReady lately. */
struct heartbeats {
    size_t units, hosts;
};

/* Once a step: reads past faults back, ends what has expired or been lifted, and counts silent hosts. */
void health_review(struct fleet *fleet, struct unit *unit, struct heartbeats *heartbeats);

/* Whether it has past faults that should outlast its hosts. */
bool health_remembers(const struct unit *unit);

/* Once a step: suspects the control plane if most hosts, of several units, have just gone silent. */
void health_review_heartbeats(struct fleet *fleet, struct heartbeats lost);

/* Whether a host of the unit has been NotReady for longer than its grace period. */
bool health_is_silent(struct fleet *fleet, const struct unit *unit);
