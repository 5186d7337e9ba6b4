/* Blocks of cubes, and the Slices that have been formed in them. */
#pragma once

#include "ui/page.h"
#include "util/vec.h"

/* Of those TpuSlices that are cubes; draws nothing without any. */
void cubes_draw(struct page *page, const struct vec *slices);
