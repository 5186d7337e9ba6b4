/* What the API server does with each type of write. */
#pragma once

#include "request.h"

/* Performs the request, and sets its result and reply. */
void handlers_serve(struct world *world, struct request *request);

/* The job that a launch or an owner names, even if it is gone. */
struct job *handlers_job(const struct world *world, const struct tpu_job *identity) NEVER_NULL;
