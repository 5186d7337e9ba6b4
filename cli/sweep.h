/* The variants that --sweep flags stand for: every combination of their values. */
#pragma once

#include "core/types/objects.h"
#include "util/vec.h"

enum { MOST_VARIANTS = 5000 };

struct sweep {
    struct vec variables;
    size_t count; /* 0 without any flag */
};

/* Each flag is NAME=A,B,C, where a value may be a range such as 1..100. Returns NULL, or what is wrong. */
const char *sweep_read(struct arena *arena, text_list flags, struct sweep *sweep);

/* The names and values of one variant, from 0. The last variable changes fastest. */
label_list sweep_variant(struct arena *arena, const struct sweep *sweep, size_t index);
