/* Timers by their time, soonest first. A timer is a member of whatever it is for. Zeroed ones are empty. */
#pragma once

#include <stdint.h>

#include "util/vec.h"

struct heap_timer {
    int64_t time_ms;
    size_t place; /* from 1; 0 while it is not in the heap */
};

struct heap {
    struct vec timers;
};

/* Adds the timer or moves it. */
void heap_set(struct heap *heap, struct heap_timer *timer, int64_t time_ms);
void heap_remove(struct heap *heap, struct heap_timer *timer); /* it may be absent */

static inline struct heap_timer *heap_first(const struct heap *heap)
{
    return vec_get(&heap->timers, 0);
}
