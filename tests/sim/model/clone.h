#pragma once

#include "core/objects.h"

/* A copy for the core. What it may be tempted to keep a pointer to is copied too, so that AddressSanitizer
 * sees a use after the copy is freed. */
struct object *clone_object(const struct object *object) NEVER_NULL;

struct marks clone_marks(struct arena *arena, struct marks marks);
