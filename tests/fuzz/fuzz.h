/* What every fuzz target shares. */
#pragma once

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "util/mem.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input with a NUL after it. The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    return memcpy(xcalloc(size + 1, 1), data, size);
}
