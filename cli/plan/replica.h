/* A copy of the cluster in memory, which takes the controller's requests as the API server would and tells a
 * core of each change. Pods stop the moment that they are deleted, and no new ones are made. */
#pragma once

#include "api/request.h"
#include "util/map.h"
#include "util/vec.h"

struct replica {
    struct core *core;
    struct map objects[KIND_COUNT]; /* by key, as compact JSON: trees of a large fleet would be too heavy */
    bool absent[KIND_COUNT];        /* optional kinds that could not be listed */
    int64_t version, now_ms;
};

void replica_fini(struct replica *replica);

/* Adds an object as the cluster has it. Call replica_start() after the last. */
void replica_load(struct replica *replica, enum kind kind, const cJSON *object);

/* Hands all that was loaded to the core. */
void replica_start(struct replica *replica);

/* Stores an object under a new version. */
void replica_put(struct replica *replica, enum kind kind, cJSON *object);

/* A copy for the caller to delete, or NULL. */
cJSON *replica_get(const struct replica *replica, enum kind kind, const char *namespace, const char *name);

/* Adds every object of that kind, decoded. The caller frees them and the list. */
void replica_decode(const struct replica *replica, enum kind kind, struct vec *objects);

/* Returns the HTTP status, and in `*reply` NULL or a body for the caller to delete. */
int replica_serve(struct replica *replica, const struct api_request *request, const char *namespace,
                  const char *name, cJSON **reply);
