/* What the API server does with each type of write. */
#pragma once

#include "request.h"
#include "server.h"

/* Performs the request, and sets its result and reply. */
void handlers_serve(struct world *world, struct request *request);

/* The job that a launch or an owner names, even if it is gone. */
struct job *handlers_job(const struct world *world, const struct tpu_job *identity) NEVER_NULL;

/* For gang_handlers.c. */
typedef enum result handler_fn(struct world *world, struct request *request, struct stored *target);
handler_fn gang_handle_job, gang_handle_start, gang_handle_change;
enum result handlers_commit(struct world *world, struct request *request, struct stored *target, void *draft);
struct run *handlers_add_run(struct world *world, const struct request *request, const struct launch *launch);
