#pragma once

#include <stdint.h>

/* Folds a number into a running digest, for telling within one process whether anything has changed. */
static inline uint64_t hash_fold(uint64_t digest, uint64_t number)
{
    digest = (digest + 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
    digest = ((digest ^ digest >> 29) + number) * 0x94d049bb133111ebU;
    return digest ^ digest >> 32;
}
