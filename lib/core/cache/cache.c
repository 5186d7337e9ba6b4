#include "core/cache/cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/cache/member.h"
#include "core/cache/pods.h"
#include "core/types/source.h"
#include "util/str.h"

void *cache_entry_named(const struct cache *cache, enum kind kind, const char *namespace, const char *name)
{
    enum { LONGEST_KEY = 63 + 1 + 253 };
    char key[LONGEST_KEY + 1];
    bool fits = name && snprintf(key, sizeof key, "%s/%s", namespace, name) <= LONGEST_KEY;
    return fits ? cache_entry(cache, kind, key) : NULL;
}

const void *cache_object(const struct cache *cache, enum kind kind, const char *key)
{
    const struct entry *entry = cache_entry(cache, kind, key);
    return entry ? entry->object : NULL;
}

void entry_free(struct entry *entry)
{
    backoff_reset(&entry->backoff);
    object_free(entry->object);
    free(entry);
}

static void remove_entry(struct cache *cache, struct entry *entry)
{
    enum kind kind = entry->object->kind;
    map_remove(&cache->tables[kind].entries, entry->object->key);
    if (kind == KIND_JOB) {
        member_release_all(cache, entry);
        map_remove(&cache->jobs_by_uid, entry->object->uid);
    } else if (kind == KIND_POD) {
        pods_note_gone(cache, (struct worker *)entry);
    }
    cache->listener.removed(cache->listener.core, entry);
    member_remove(cache, entry);
}

static struct entry *add_entry(struct cache *cache, const struct object *object)
{
    size_t size = object->kind == KIND_POD ? sizeof(struct worker) : cache->listener.entry_size(object->kind);
    struct entry *entry = xcalloc(1, size);
    entry->owned = &nothing_owned;
    map_put(&cache->tables[object->kind].entries, object->key, entry);
    if (object->kind == KIND_JOB)
        map_put(&cache->jobs_by_uid, object->uid, entry);
    return entry;
}

void cache_want(struct cache *cache, enum kind kind)
{
    cache->tables[kind].is_wanted = true;
}

static void want_what_explains(struct cache *cache, const struct object *object)
{
    const struct pod *pod = object->kind == KIND_POD ? (const struct pod *)object : NULL;
    const struct workload_ref *workload =
        object->kind == KIND_JOB ? ((const struct tpu_job *)object)->workload : NULL;
    enum kind owner = workload ? workload->kind : pod && pod->group ? pod->group->owner_kind : KIND_COUNT;
    if (owner == KIND_LEADER_WORKER_SET) {
        cache_want(cache, KIND_LEADER_WORKER_SET);
        cache_want(cache, KIND_STATEFUL_SET);
    } else if (kind_has_groups(owner)) {
        cache_want(cache, KIND_RAY_CLUSTER);
        cache_want(cache, KIND_RAY_JOB);
    }
    /* A RayJob that is held has no pod to tell of it. */
    if (object->kind == KIND_NAMESPACE && ((const struct namespace *)object)->is_managed)
        cache_want(cache, KIND_RAY_JOB);
    if (pod && pod->labels.len)
        cache_want(cache, KIND_BUDGET);
    if (object->kind == KIND_NODE && ((const struct node *)object)->is_in_cube)
        cache_want(cache, KIND_GKE_SLICE);
}

/* Returns its entry. */
static struct entry *take_object(struct cache *cache, struct object *object)
{
    struct table *table = &cache->tables[object->kind];
    struct entry *entry = map_get(&table->entries, object->key);
    if (entry && version_order(object->version, entry->object->version) <= 0) {
        entry->listing = table->listing;
        object_free(object);
        return entry;
    }
    if (entry && !str_eq(entry->object->uid, object->uid)) {
        remove_entry(cache, entry);
        entry = NULL;
    }
    entry = entry ? entry : add_entry(cache, object);
    struct object *old = entry->object;
    entry->object = object;
    entry->listing = table->listing;
    if (entry->backoff.awaits_watch)
        backoff_reset(&entry->backoff);
    if (object->kind == KIND_POD)
        pods_note_version(cache, (struct worker *)entry, (const struct pod *)old);
    want_what_explains(cache, object);
    member_review(cache, entry);
    cache->listener.changed(cache->listener.core, entry, old);
    object_free(old);
    return entry;
}

void cache_take_reply(struct cache *cache, struct object *object)
{
    cache->sequence += object->kind == KIND_POD && cache->tables[KIND_POD].listed;
    if (version_order(object->version, cache->tables[object->kind].horizon) > 0)
        take_object(cache, object);
    else
        object_free(object);
}

static void take_deletion(struct cache *cache, struct object *object)
{
    struct entry *entry = cache_entry(cache, object->kind, object->key);
    bool is_known = entry && str_eq(entry->object->uid, object->uid);
    /* Only a pod's last state matters: it may be the only sign of how it ended. */
    if (is_known && object->kind == KIND_POD)
        entry = take_object(cache, object);
    else
        object_free(object);
    if (is_known)
        remove_entry(cache, entry);
}

/* Whether the present list, which is at least as new as all that was known when it began, shows something
 * older. */
static bool is_behind(const struct table *table, const struct entry *entry, const char *version)
{
    return entry && entry->listing != table->listing && version_order(version, entry->object->version) < 0;
}

static void finish_list(struct cache *cache, struct table *table, const char *version)
{
    cache->is_rewound |= version_order(version, table->horizon) < 0;
    MAP_EACH(struct entry, entry, &table->entries) {
        cache->is_rewound |= is_behind(table, entry, version);
        if (entry->listing != table->listing)
            remove_entry(cache, entry);
    }
    str_set(&table->horizon, version);
    table->listed = true;
    table->interrupted = table->absent = false;
    cache->listener.listed(cache->listener.core);
}

static void note_absent(struct cache *cache, struct table *table)
{
    MAP_EACH(struct entry, entry, &table->entries)
        remove_entry(cache, entry);
    if (!table->absent)
        cache->listener.listed(cache->listener.core);
    table->listed = false;
    table->absent = true;
}

void cache_observe(struct cache *cache, const struct fact *fact)
{
    struct table *table = &cache->tables[fact->kind];
    cache->sequence += fact->kind == KIND_POD && table->listed;
    bool has_object = fact->type == FACT_SEEN || fact->type == FACT_GONE;
    if (has_object && table->listed && version_order(fact->object->version, table->horizon) > 0)
        str_set(&table->horizon, fact->object->version);

    switch (fact->type) {
    case FACT_SEEN:
        if (!table->listed)
            cache->is_rewound |=
                is_behind(table, map_get(&table->entries, fact->object->key), fact->object->version);
        take_object(cache, fact->object);
        break;
    case FACT_GONE:
        take_deletion(cache, fact->object);
        break;
    case FACT_LISTING:
        cache->sequence += fact->kind == KIND_POD;
        table->listing++;
        table->listed = false;
        break;
    case FACT_LISTED:
        finish_list(cache, table, fact->version);
        break;
    case FACT_ABSENT:
        note_absent(cache, table);
        break;
    case FACT_INTERRUPTED:
    case FACT_RESUMED:
        table->interrupted = fact->type == FACT_INTERRUPTED;
        break;
    }
    table->has_answered |= table->listed || table->absent || table->interrupted;
    if (!table->listed && fact->kind == KIND_POD)
        cache->pods_listed_ms = 0;
    if ((!table->listed || table->interrupted) && !kind_is_optional(fact->kind))
        cache->synced_ms = 0;
}

void cache_note_applied(struct entry *entry, enum write_type type, bool force)
{
    entry->is_deleted |= type == WRITE_DELETE || type == WRITE_DELETE_GKE_SLICE;
    if (entry->object->kind != KIND_POD)
        return;
    struct worker *worker = (struct worker *)entry;
    worker->forced |= force;
    worker->read |= type == WRITE_READ;
    worker->adopted |= type == WRITE_KEEP_POD;
}

void cache_lead(struct cache *cache)
{
    cache->is_leading = true;
    cache->synced_ms = 0;
    for (struct table *table = cache->tables; table < cache->tables + KIND_COUNT; table++)
        table->listed = false;
}

bool cache_is_synced(const struct cache *cache)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct table *table = &cache->tables[kind];
        bool is_needed = cache->is_leading ? !kind_is_optional(kind) : kind == KIND_JOB;
        if (is_needed && (!table->listed || table->interrupted))
            return false;
        /* A new leader gives each one chance, so that it does not take what exists for gone. */
        if (cache->is_leading && !cache->synced_ms && table->is_wanted && !table->has_answered)
            return false;
    }
    return !cache->is_rewound;
}

bool cache_begin_step(struct cache *cache, int64_t now_ms)
{
    bool is_first = !cache->synced_ms;
    cache->synced_ms = is_first ? now_ms : cache->synced_ms;
    cache->pods_listed_ms = cache->pods_listed_ms ? cache->pods_listed_ms : now_ms;
    return is_first;
}

void cache_fini(struct cache *cache)
{
    for (struct table *table = cache->tables; table < cache->tables + KIND_COUNT; table++) {
        MAP_EACH(struct entry, entry, &table->entries)
            remove_entry(cache, entry);
        free(table->horizon);
    }
    member_fini(cache);
}
