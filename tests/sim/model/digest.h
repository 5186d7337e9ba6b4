/* Digests of writes, by which two runs are compared. */
#pragma once

#include "core/core.h"

/* Of every field that the write's type uses, and of what those point to. */
uint64_t digest_of_write(const struct write *write);
