/* Kubernetes' Job controller notes the pods that it is waiting to see under a Job's name, and in some
 * versions a new Job inherits that note from a namesake that was deleted a moment before. It then gets no
 * pods for five minutes or more. Attempts reuse their Jobs' names, so a quick restart can meet this.
 *
 * Deleting the Job while the controller is at rest clears the note, and JobSet makes the Job again. */
#pragma once

#include "core/model.h"

/* For an attempt that lacks pods. */
void unstick_jobs(struct core *core, struct job *job);

/* `reply` is what a read of the Job showed, or NULL. */
void unstick_read(struct batch_job *batch_job, const struct object *reply);
