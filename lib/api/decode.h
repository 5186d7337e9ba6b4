/* Kubernetes objects into the core's structs. */
#pragma once

#include "core/types/objects.h"
#include "util/json.h"

enum { MOST_SLICES = 1024, MOST_TEMPLATE_BYTES = 256 * 1024 };

/* The caller owns the result. It is NULL for what has no name, and for a pod that neither requests TPUs nor
 * carries our labels. A malformed field is described in `invalid`, and the others are still read. */
struct object *api_decode(enum kind kind, const cJSON *json);

/* The same in the least memory, for an object that is kept. It is read twice, first to measure it. */
struct object *api_decode_compact(enum kind kind, const cJSON *json);
