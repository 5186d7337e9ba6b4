/* The API server's storage: UIDs, resource versions, graceful deletion, and a log of changes for watches. */
#pragma once

#include "core/types/objects.h"
#include "util/map.h"
#include "util/vec.h"

struct world;

/* One object through its life. After its deletion this holds its last state. */
struct stored {
    union {
        const struct object *object;
        const struct tpu_job *job;
        const struct tpu_queue *queue;
        const struct tpu_slice *slice;
        const struct node *node;
        const struct pod *pod;
        const struct child *child;
        const struct gke_slice *gke_slice;
        const struct priority_class *priority_class;
        const struct disruption_budget *budget;
    };
    bool gone;
    bool failing; /* a Job that has seen a pod fail */
    struct stored *owner;
    /* The ground truth behind a node, a job, a JobSet or Job, and a pod. NULL for foreign ones. */
    struct host *host;
    struct job *truth;
    struct run *run;
    struct worker *worker;
    struct gang *gang;         /* of a source, its Jobs and its pods */
    struct formed *formed;     /* of a Slice */
    struct scale_up *scale_up; /* of a request for slices */
};

struct change {
    const struct object *object;
    bool gone;
    int64_t time_ms;
};

struct server {
    struct map objects[KIND_COUNT]; /* struct stored, by key */
    struct vec changes[KIND_COUNT];
    int64_t version;
};

void server_fini(struct server *server);

/* NULL if there is none. The namespace may be NULL. */
struct stored *server_find(const struct world *world, enum kind kind, const char *namespace,
                           const char *name);

/* To create: fill in a blank object, then add it. `links` has the owner and the ground truth. */
void *server_blank(struct world *world, enum kind kind, const char *namespace, const char *name) NEVER_NULL;
struct stored *server_add(struct world *world, void *blank, struct stored links) NEVER_NULL;

/* To change: edit a draft, then commit it. */
void *server_draft(struct world *world, const struct stored *stored) NEVER_NULL;
void server_commit(struct world *world, struct stored *stored, void *draft);

/* A DELETE request, which honours finalizers and, unless it is forced, grace periods. */
void server_delete(struct world *world, struct stored *stored, bool force);

/* Takes it out of storage. */
void server_remove(struct world *world, struct stored *stored);

static inline bool is_present(const struct stored *stored)
{
    return stored && !stored->gone;
}

static inline bool pod_has_ended(const struct pod *pod)
{
    return pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
}

/* Whether the server still counts on it to run: it has neither ended nor been removed. */
static inline bool is_live_pod(const struct stored *stored)
{
    return is_present(stored) && !pod_has_ended(stored->pod);
}
