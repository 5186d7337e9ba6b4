/* One copy of bytes that many objects hold, such as a label of every host. Loop thread only. */
#pragma once

#include "util/mem.h"

/* Equal bytes give the same pointer. Each result must be released once. */
const char *shared_take(const char *bytes, size_t count) NEVER_NULL;
void shared_release(const char *copy);
