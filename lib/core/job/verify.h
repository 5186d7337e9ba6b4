/* Reads past the watches, where acting on a stale view would break an invariant. Each function that takes the
 * core asks for the reads that it still needs. */
#pragma once

#include "core/model.h"

/* The current attempt's JobSet, or NULL. */
const struct child *verify_jobset(const struct job *job);

/* Whether any Job or pod of the current attempt has been seen. */
bool verify_has_offspring(const struct job *job);

/* Whether the view can be trusted on whether that JobSet exists. */
bool verify_jobset_is_known(struct core *core, struct job *job);

/* Whether the ending is stored, nothing is left that could create pods, and no pod is seen to run. */
bool verify_all_seem_stopped(struct core *core, struct job *job);

/* Whether the server has confirmed that no pod runs. */
bool verify_pods_stopped(struct core *core, struct job *job);

/* Whether every host has been read since the first call for this attempt. */
bool verify_hosts(struct core *core, struct job *job);

/* Whether the watch shows a pod of the job, of any attempt, that has not stopped. */
bool verify_sees_live_pod(const struct job *job);

static inline bool entry_is_leaving(const struct entry *entry)
{
    return entry->doomed || entry->object->deleted_ms;
}
