/* Resolves a job's shape, names, queue and priority, and says what is wrong with them. */
#pragma once

#include "core/model.h"

/* Fills in job->request, job->problem and the record's description of the request. */
void accept_job(struct core *core, struct job *job);
