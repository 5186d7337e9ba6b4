#pragma once

#include "core/types/objects.h"

/* A copy for the core. What it may be tempted to keep a pointer to is copied too, so that AddressSanitizer
 * sees a use after the copy is freed. */
struct object *clone_object(const struct object *object) NEVER_NULL;

struct managed_labels clone_managed_labels(struct arena *arena, struct managed_labels managed);

/* Points it at copies of its own. */
void clone_gke_slice(struct arena *arena, struct gke_slice *slice);

/* These give a draft its own copy of a status, or of the one that it has, and return that for editing. */
void *clone_status_into(struct arena *arena, struct object *draft, const void *status) NEVER_NULL;
struct record *clone_record(struct arena *arena, struct tpu_job *draft) NEVER_NULL;
