#pragma once

#include "util/mem.h"

/* That many bytes that nobody can guess, in hexadecimal. At most 256. */
const char *random_hex(struct arena *arena, size_t bytes) NEVER_NULL;
