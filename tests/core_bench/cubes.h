#pragma once

#include "core/core.h"

/* Admits jobs of 144 cubes onto that many free ones, and prints how long the steps take. Returns whether each
 * got a Slice. */
bool cubes_measure(const struct core_options *options, int64_t cubes);
