#pragma once

#include "util/vec.h"

/* Like qsort(), but only the `wanted` smallest end up in order, at the front. The rest are lost. */
void sort_first(void *items, size_t count, size_t size, size_t wanted, vec_order_fn *order);
