/* SplitMix64. C leaves the order of arguments and initialisers open, so draw once in each statement: a seed
 * must replay under any compiler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/mem.h"

struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30U)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27U)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31U);
}

/* Both ends are included. */
static inline int64_t random_between(struct random *random, int64_t low, int64_t high)
{
    return high <= low ? low : low + (int64_t)(random_next(random) % (uint64_t)(high - low + 1));
}

static inline size_t random_index(struct random *random, size_t count)
{
    return (size_t)random_between(random, 0, (int64_t)count - 1);
}

static inline bool random_chance(struct random *random, int64_t thousandths)
{
    return thousandths && random_between(random, 0, 999) < thousandths;
}

#define RANDOM_ITEM(random, array) ((array)[random_index(random, ARRAY_LEN(array))])
#define RANDOM_OF(random, ...) RANDOM_ITEM(random, ((const int64_t[]){__VA_ARGS__}))
