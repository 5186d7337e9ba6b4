/* The last observed version of every object, as in an informer's store. It decides nothing: it tells its
 * listener what has changed. */
#pragma once

#include "core/types/backoff.h"
#include "core/types/fact.h"

struct core;

/* The job that an object belongs to, if any, and as what. See member.h. */
struct membership {
    struct entry *owner;      /* the job's */
    int64_t attempt, request; /* one of them */
    bool leads;
    bool is_gated; /* a group's pod that is of no attempt yet */
};

/* The objects that belong to one job. */
struct owned_objects {
    struct vec workers;     /* with those that are gone, while they are evidence */
    struct vec gated;       /* of struct worker: a group's pods that wait for an attempt */
    struct vec children;    /* of struct entry: JobSets and Jobs */
    struct vec capacity;    /* of struct entry: placeholders, ProvisioningRequests and PodTemplates */
    int64_t jobset_attempt; /* of the last JobSet that was seen, even if it has gone since */
    char *jobset_uid;
    int64_t latest_attempt, latest_request; /* that any of them has had */
};

/* Higher layers keep what they know of an object in a larger struct that starts with this one. */
struct entry {
    struct object *object;
    struct membership member;
    const struct owned_objects *owned; /* never NULL; empty unless it is a job */
    struct backoff backoff;            /* of writes to it */
    unsigned listing;                  /* the last list during which it was seen */
    bool is_deleted;                   /* the server has confirmed our deletion */
    bool has_warned;                   /* an Event has said why this source has no job */
    bool is_undecided;                 /* it may yet turn out to be some job's */
};

/* When something happened to a pod: by the order of the watch, and within one list by the clock. */
struct moment {
    uint64_t sequence; /* 0: it has not happened */
    int64_t time_ms;
};

/* The entry of a pod. */
struct worker {
    struct entry entry;
    const struct pod *pod;
    struct moment failed, succeeded, deleted, disrupted;
    bool gone;                  /* no longer on the server, but kept as evidence */
    bool is_on_node;            /* it is listed in `pods_on_node` */
    bool adopted, forced, read; /* those writes are confirmed */
};

struct table {
    struct map entries;
    char *horizon; /* the watch has delivered everything up to this version */
    unsigned listing;
    bool listed, interrupted, absent;
    bool is_wanted, has_answered; /* of an optional kind */
};

struct cache_listener {
    struct core *core;
    size_t (*entry_size)(enum kind kind);
    void (*changed)(struct core *core, struct entry *entry, const struct object *old /* NULL if it is new */);
    void (*removed)(struct core *core, struct entry *entry);
    void (*joined)(struct core *core,
                   struct entry *entry); /* it has been found to be some job's, or leaves its gate */
    void (*pods_changed)(struct core *core, const char *node_name); /* its TPU pods, or whose they are */
    void (*listed)(struct core *core);                              /* a kind is complete, or absent */
};

struct cache {
    struct cache_listener listener;
    struct table tables[KIND_COUNT];
    struct map jobs_by_uid;
    struct map pods_on_node; /* a node's name to a vec of its TPU pods that have not stopped */
    struct map undecided;    /* see member.h */
    uint64_t sequence;       /* counts changes of pods; the items of one list share a number */
    bool is_leading;         /* a standby watches only jobs */
    bool is_rewound;         /* a list has shown the cluster's store to have gone back in time */
    int64_t synced_ms;       /* since when it has been complete and live, or 0 */
    int64_t pods_listed_ms;  /* what pods did before then may have gone unseen */
};

void cache_observe(struct cache *cache, const struct fact *fact);

/* Takes over an object from a reply, unless the watch has already told more. */
void cache_take_reply(struct cache *cache, struct object *object);

/* A write to the entry has been applied, which the watch may show only later, or never. */
void cache_note_applied(struct entry *entry, enum write_type type, bool force);

/* From now on that optional kind has to be watched. */
void cache_want(struct cache *cache, enum kind kind);

/* From now on it needs every kind, each listed afresh. */
void cache_lead(struct cache *cache);
bool cache_is_synced(const struct cache *cache);

/* Begins a step of a cache that is synced. Returns whether it is the first since it was not. */
bool cache_begin_step(struct cache *cache, int64_t now_ms);

void cache_fini(struct cache *cache);

static inline void *cache_entry(const struct cache *cache, enum kind kind, const char *key)
{
    return map_get(&cache->tables[kind].entries, key);
}

/* The same by its two names. `name` may be NULL. */
void *cache_entry_named(const struct cache *cache, enum kind kind, const char *namespace, const char *name);

/* The object, of the kind's own type, or NULL. */
const void *cache_object(const struct cache *cache, enum kind kind, const char *key);

/* For an entry that is in no table. */
void entry_free(struct entry *entry);

static inline bool entry_is_leaving(const struct entry *entry)
{
    return entry->is_deleted || entry->object->deleted_ms;
}

static inline bool worker_has_stopped(const struct worker *worker)
{
    return worker->gone || pod_has_stopped(worker->pod);
}
