/* Objects as users submit them, with the defaults of the CRDs. Edit a blank one, then add it. */
#pragma once

#include "workload.h"

void manifest_add_namespace(struct world *world, const char *name);
void manifest_add_priority_class(struct world *world, const char *name, int64_t value);

/* A TpuFlavor for the pools of that reservation, which provisions that pool's shape if it is scalable. */
void manifest_add_reservation(struct world *world, const struct pool *pool);

/* KIND_QUEUE or KIND_COHORT, to be added with server_add(). */
struct tpu_queue *manifest_queue(struct world *world, enum kind kind, const char *name) NEVER_NULL;

struct tpu_job *manifest_job(struct world *world, const char *namespace, const char *name,
                             const struct shape *shape) NEVER_NULL;

/* `truth` needs its shape and program. */
struct job *manifest_submit(struct world *world, struct tpu_job *spec, struct job truth) NEVER_NULL;

/* Applies an edited draft of its spec, unless the CRD's rules forbid the change. */
bool manifest_edit(struct world *world, struct job *job, struct tpu_job *draft);

/* Deletes a job as its user would: for a gang, its source. */
void manifest_delete(struct world *world, struct job *job);
