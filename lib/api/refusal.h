/* The server judges the objects that we make, but users have to mend the job that they wrote. */
#pragma once

#include "api/request.h"

/* The server's message about a JobSet, Job or pod of ours, with paths into the job's own templates. */
const char *refusal_reword(struct arena *arena, const struct api_request *request,
                           const char *message) NEVER_NULL;
