/* One copy of bytes that many objects hold, such as a label of every host. Loop thread only. */
#pragma once

#include "util/mem.h"

/* Equal bytes give the same pointer, aligned for a pointer. Each result must be released once. */
const char *shared_take(const char *bytes, size_t count) NEVER_NULL;
size_t shared_size(const char *copy);
void shared_release(const char *copy); /* accepts NULL */

/* One that is released with the arena. */
const char *shared_text(struct arena *arena, const char *text) NEVER_NULL;
