/* A side request is made for a job, but has another target than the job's own object: it creates something,
 * tries a dry run, or reads past the watches. */
#pragma once

#include "core/workload/job.h"

/* All of a side request but its write. */
struct pending_write side_request_for(struct job *job);

void side_request_add(struct outbox *outbox, enum urgency urgency, struct job *job, struct write write);
void side_request_done(struct job *job, const struct in_flight *sent, const struct outcome *outcome);
