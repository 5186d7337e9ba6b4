/* The next write that brings a job's own object, and its JobSet, in line with its record. */
#pragma once

#include "core/model.h"

/* In order: the finalizer, the status, and once the hosts are marked the JobSet. Needs publish_fleet(). */
void converge_job(struct core *core, struct job *job);

/* For a standby, which may write nothing but the reports that it has taken. */
void converge_progress(struct core *core, struct job *job);
