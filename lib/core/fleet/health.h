/* Whether a slice may be given out, and quarantine for those with a bad record. */
#pragma once

#include "core/model.h"

struct verdict {
    enum slice_state state;
    const char *reason;
};

/* The state of a slice apart from who holds it or runs on it: free, unhealthy, held or quarantined.
 * `margin_ms` is how much earlier than others this job must leave before a known end. */
struct verdict health_of(struct core *core, const struct slice *slice, int64_t margin_ms);

/* The state that its hosts show unless they carry a claim, and the state that its TpuSlice shows. */
struct verdict health_unclaimed(struct core *core, const struct slice *slice);
struct verdict health_state(struct core *core, const struct slice *slice);

enum stop_policy health_hold(const struct slice *slice);

/* Whether a job with that margin has to be off the slice by now. */
bool health_is_ending(struct core *core, const struct slice *slice, int64_t margin_ms);

void health_quarantine(struct core *core, struct slice *slice, const char *reason);

/* Counts a loss once, however often it is told of the same time. */
void health_note_loss(struct core *core, struct slice *slice, int64_t time_ms);

/* That job crashed first on this slice, and has since run well elsewhere. */
void health_accuse(struct core *core, struct slice *slice, const char *job_uid);

/* What has gone silent lately. */
struct heartbeats {
    size_t slices, hosts;
};

/* Once a step: recalls the stored record, ends what has expired or been lifted, and counts silent hosts. */
void health_review(struct core *core, struct slice *slice, struct heartbeats *heartbeats);

/* Whether it has a record that should outlast its hosts. */
bool health_remembers(const struct slice *slice);

/* Once a step: suspects the control plane if most hosts, of several slices, have just gone silent. */
void health_review_heartbeats(struct core *core, struct heartbeats lost);

/* Whether a host of the slice has been NotReady for too long to be a blip. */
bool health_is_silent(struct core *core, const struct slice *slice);

/* A TPU pod on the slice, or on the rest of its whole, that belongs neither to `job` nor to its host's
 * holder. */
const struct worker *health_stranger(const struct slice *slice, const struct job *job);

/* Whether a TPU pod on the slice is there to stay: one of none of our jobs, or a placeholder that another
 * needs. */
bool health_has_foreign_pod(const struct slice *slice, const struct job *job);
