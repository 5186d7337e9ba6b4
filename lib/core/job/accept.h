/* Resolves a job's shape, names, queue and priority, and says what is wrong with them. */
#pragma once

#include "core/model.h"

/* Fills in job->request, job->problem and the record's description of the request. */
void accept_job(struct core *core, struct job *job);
void accept_forget(struct core *core, struct job *job);

/* Both wake the jobs whose verdict may have changed: with the fleet, and with a JobSet, Job or Service. */
void accept_refresh(struct core *core);
void accept_name_changed(struct core *core, const char *key);
