/* How a gated pod of a LeaderWorkerSet or of Ray leads to its gang. */
#pragma once

#include "core/cache/cache.h"

struct group_ref {
    struct entry *source; /* NULL while the cache lacks one of the pod's owners */
    const char *group;    /* NULL for the gang of a RayJob */
    const char *gang_name;
};

struct group_ref groups_find(const struct cache *cache, struct arena *arena, const struct pod *pod);

/* Its job, if that exists. */
struct entry *groups_job_of(const struct cache *cache, const struct pod *pod);

/* The pod's StatefulSet or RayCluster, unless that is being deleted; or NULL. */
struct entry *groups_controller_of(const struct cache *cache, const struct pod *pod);

/* The gated pod that a group's request is read from, or NULL. Its owner's template may be newer. */
struct worker *groups_first_pod(const struct owned_objects *owned);

/* How many pods wait at their gate, without those that are being deleted. */
int64_t groups_count_gated(const struct owned_objects *owned);
