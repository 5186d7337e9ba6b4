/* JobSets, TPU Jobs and Kueue's objects as Slicegate's. Nothing here does I/O. */
#pragma once

#include "util/json.h"
#include "util/vec.h"

/* Takes what yaml_to_json() gives, and returns the objects to apply, in an array that the caller deletes.
 * Whatever is dropped or changes its meaning adds one printable line to `notes`, which lives in the arena.
 * If any object cannot be converted, the result is NULL and `*error`, also in the arena, has a printable
 * line for each such object. */
cJSON *convert_documents(const cJSON *documents, struct arena *arena, struct vec *notes, const char **error);
