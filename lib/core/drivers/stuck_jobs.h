/* Kubernetes' Job controller notes the pods that it is waiting to see under a Job's name, and in some
 * versions a new Job inherits that note from one of the same name that was deleted a moment before. It then
 * gets no pods for five minutes or more. Attempts reuse their Jobs' names, so a quick restart can meet this.
 *
 * Deleting the Job while the controller is at rest clears the note, and JobSet makes the Job again. */
#pragma once

#include "core/drivers/drivers.h"

/* The entry of a Job, with what is known of it under its present version. */
struct batch_job {
    struct entry entry;
    int64_t due_ms; /* when to look at it, if it has no pod by then; 0 until that is set */
    enum { FOUND_NOTHING, FOUND_SOUND, FOUND_IDLE, FOUND_AND_TOLD } finding;
};

/* For an attempt that lacks pods. */
void stuck_jobs_repair(struct drivers *drivers, const struct driver_job *job);

void stuck_jobs_note_version(struct batch_job *batch_job);

/* `reply` is what a read of the Job showed, or NULL. */
void stuck_jobs_note_read(struct batch_job *batch_job, const struct object *reply);
