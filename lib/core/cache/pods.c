#include "core/cache/pods.h"

#include <stdlib.h>

static void note(struct moment *moment, bool happened, uint64_t sequence, int64_t time_ms)
{
    if (happened && !moment->sequence)
        *moment = (struct moment){sequence, time_ms};
}

static int64_t earliest_failure_ms(const struct pod *pod)
{
    int64_t time_ms = pod->failures.len ? NEVER_MS : pod->finished_ms;
    LIST_EACH(struct failure, failure, pod->failures)
        time_ms = MIN(time_ms, failure->finished_ms);
    return time_ms;
}

static void index_by_node(struct cache *cache, struct worker *worker, const struct pod *old)
{
    const struct pod *pod = worker->pod;
    bool is_on_node = pod->node && pod->wants_chips && !worker_has_stopped(worker);
    if (is_on_node == worker->is_on_node)
        return;
    worker->is_on_node = is_on_node;
    const char *node_name = is_on_node || !old ? pod->node : old->node;
    struct vec *pods = map_get(&cache->pods_on_node, node_name);
    if (!pods) {
        pods = xcalloc(1, sizeof *pods);
        map_put(&cache->pods_on_node, node_name, pods);
    }
    if (is_on_node)
        vec_push(pods, worker);
    else
        vec_remove(pods, worker);
    if (!pods->len) {
        vec_fini(pods);
        free(map_remove(&cache->pods_on_node, node_name));
    }
    cache->listener.pods_changed(cache->listener.core, node_name);
}

void pods_note_version(struct cache *cache, struct worker *worker, const struct pod *old)
{
    const struct pod *pod = worker->pod = (const struct pod *)worker->entry.object;
    uint64_t sequence = cache->sequence;
    note(&worker->failed, pod->failures.len || pod->phase == POD_FAILED, sequence, earliest_failure_ms(pod));
    note(&worker->succeeded, pod->phase == POD_SUCCEEDED || (pod->done && !pod->wants_chips), sequence,
         pod->finished_ms);
    note(&worker->deleted, pod->object.deleted_ms, sequence, pod->object.deleted_ms - pod->grace_ms);
    note(&worker->disrupted, pod->disruption, sequence, pod->disrupted_ms);
    index_by_node(cache, worker, old);
}

void pods_note_gone(struct cache *cache, struct worker *worker)
{
    worker->gone = true;
    note(&worker->deleted, true, cache->sequence, NEVER_MS);
    index_by_node(cache, worker, worker->pod);
}

bool moment_precedes(struct moment a, struct moment b)
{
    if (!a.sequence || !b.sequence)
        return a.sequence != 0;
    return a.sequence != b.sequence ? a.sequence < b.sequence : a.time_ms < b.time_ms;
}

bool worker_has_finished(const struct worker *worker)
{
    return moment_precedes(worker->succeeded, worker->deleted) &&
           moment_precedes(worker->succeeded, worker->disrupted);
}
