#include "util/heap.h"

static struct heap_timer *at(const struct heap *heap, size_t place)
{
    return heap->timers.at[place - 1];
}

static void put(struct heap *heap, size_t place, struct heap_timer *timer)
{
    heap->timers.at[place - 1] = timer;
    timer->place = place;
}

static void settle(struct heap *heap, size_t place, struct heap_timer *timer)
{
    for (; place > 1 && timer->time_ms < at(heap, place / 2)->time_ms; place /= 2)
        put(heap, place, at(heap, place / 2));
    for (size_t child; (child = 2 * place) <= heap->timers.len; place = child) {
        child += child < heap->timers.len && at(heap, child + 1)->time_ms < at(heap, child)->time_ms;
        if (at(heap, child)->time_ms >= timer->time_ms)
            break;
        put(heap, place, at(heap, child));
    }
    put(heap, place, timer);
}

void heap_set(struct heap *heap, struct heap_timer *timer, int64_t time_ms)
{
    if (timer->place && timer->time_ms == time_ms)
        return;
    if (!timer->place)
        vec_push(&heap->timers, timer);
    timer->time_ms = time_ms;
    settle(heap, timer->place ? timer->place : heap->timers.len, timer);
}

void heap_remove(struct heap *heap, struct heap_timer *timer)
{
    if (!timer->place)
        return;
    struct heap_timer *last = at(heap, heap->timers.len--);
    if (last != timer)
        settle(heap, timer->place, last);
    timer->place = 0;
}
