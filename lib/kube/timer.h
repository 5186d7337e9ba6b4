#pragma once

#include <ev.h>
#include <stdint.h>

typedef void kube_timer_fn(struct ev_loop *loop, ev_timer *timer, int events);

/* After the loop was held up, what has arrived meanwhile is read before anything counts as timed out. */
static inline void kube_timer_init(ev_timer *timer, kube_timer_fn *expired, void *data)
{
    ev_timer_init(timer, expired, 0, 0);
    ev_set_priority(timer, EV_MINPRI);
    timer->data = data;
}

/* Fires once. The delay counts from now, not from the start of this turn of the loop. */
static inline void kube_timer_set(struct ev_loop *loop, ev_timer *timer, int64_t delay_ms)
{
    ev_timer_stop(loop, timer);
    ev_now_update(loop);
    ev_timer_set(timer, delay_ms > 0 ? (double)delay_ms / 1000 : 0, 0);
    ev_timer_start(loop, timer);
}
