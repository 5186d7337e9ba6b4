/* A pod that loses its template hash leaves its ReplicaSet, and stays in its Services. */
#include "core/drivers/surge.h"

#include "core/drivers/gang.h"
#include "core/types/keys.h"
#include "core/types/match.h"
#include "util/str.h"

static const struct replica_set *find_replica_set(const struct cache *cache, const char *uid)
{
    MAP_EACH(struct entry, entry, &cache->tables[KIND_REPLICA_SET].entries)
        if (str_eq(entry->object->uid, uid) && !entry_is_leaving(entry))
            return (const struct replica_set *)entry->object;
    return NULL;
}

/* Its own status may still count the pod that has left. */
static int64_t count_ready(const struct cache *cache, const struct replica_set *set)
{
    int64_t count = 0;
    MAP_EACH(struct worker, worker, &cache->tables[KIND_POD].entries)
        count += worker->pod->ready && !entry_is_leaving(&worker->entry) &&
                 str_eq(worker->pod->ownership.owner_uid, set->object.uid) &&
                 !label_value(worker->pod->labels, LABEL_LEFT_REPLICA_SET);
    return count;
}

bool surge_awaits_replacement(struct drivers *drivers, const struct driver_job *job)
{
    const struct pod *pod = job->source ? (const struct pod *)job->source->object : NULL;
    const char *left = pod ? label_value(pod->labels, LABEL_LEFT_REPLICA_SET) : NULL;
    if (!pod || !pod->ready ||
        !(left ||
          (str_eq(pod->ownership.owner_kind, "ReplicaSet") && label_value(pod->labels, LABEL_TEMPLATE_HASH))))
        return false;
    drivers->needs_replica_sets = true;
    if (!drivers->cache->tables[KIND_REPLICA_SET].has_answered)
        return true;
    const struct replica_set *set = find_replica_set(drivers->cache, str_or(left, pod->ownership.owner_uid));
    if (left)
        return set && count_ready(drivers->cache, set) < set->replicas;
    if (!set || !set->may_surge || job->source->backoff.refused)
        return false;
    gang_write(drivers, URGENCY_START, job->source, WRITE_DETACH, (struct source_write){0});
    return true;
}
