/* Tells the usage history what the fleet's chips have been doing, by the states of its TpuSlices. */
#include "controller.h"
#include "kube/timer.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

/* A few changes are stored at once, and a busy fleet's once a minute. */
enum {
    SAMPLE_DELAY_MS = 250,
    WRITE_INTERVAL_MS = MINUTE_MS,
    WRITE_BURST = 5,
    WRITE_DELAY_MS = 2 * SECOND_MS
};

static bool are_same(const struct vec *some, const struct vec *others)
{
    VEC_EACH(struct usage_row, row, some) {
        const struct usage_row *other = vec_get(others, row_index);
        if (!other || other->period.chip_ms != row->period.chip_ms ||
            !str_eq(other->period.queue, row->period.queue) ||
            !str_eq(other->period.flavor, row->period.flavor))
            return false;
    }
    return some->len == others->len;
}

static int64_t next_write_ms(struct fleet_meter *meter, int64_t now_ms)
{
    if (meter->write_ms <= now_ms) {
        meter->write_ms =
            MAX(now_ms + WRITE_DELAY_MS, meter->credit_spent_ms - (int64_t)WRITE_BURST * WRITE_INTERVAL_MS);
        meter->credit_spent_ms = MAX(meter->credit_spent_ms, now_ms) + WRITE_INTERVAL_MS;
    }
    return meter->write_ms;
}

static void sample(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct controller *controller = timer->data;
    struct fleet_meter *meter = &controller->fleet_meter;
    if (!controller_is_in_charge(controller)) {
        kube_timer_set(loop, timer, SAMPLE_DELAY_MS);
        return;
    }
    struct arena *arena = arena_new();
    int64_t now_ms = MAX(clock_now_ms(), meter->since_ms + 1);
    struct vec slices = core_objects(controller->core, arena, KIND_SLICE),
               rates = usage_rates_of_fleet(arena, &slices);
    if (!meter->arena || !are_same(&rates, &meter->rates) || now_ms >= meter->since_ms + HOUR_MS) {
        /* While nobody leads, the states stay as they are. */
        struct vec rows = meter->arena ? usage_rows_at_rates(arena, &meter->rates, meter->since_ms, now_ms)
                                       : usage_rows_for_gap(arena, &rates, now_ms);
        if (rows.len)
            usage_store_note_fleet(controller->usage_store, &rows, next_write_ms(meter, now_ms));
        struct arena *old = meter->arena;
        meter->arena = arena;
        meter->rates = rates;
        meter->since_ms = now_ms;
        arena = old;
    }
    arena_free(arena);
    meter->is_due = false;
    kube_timer_set(loop, timer, meter->since_ms + HOUR_MS - now_ms);
}

void fleet_meter_wake(struct controller *controller)
{
    struct fleet_meter *meter = &controller->fleet_meter;
    if (meter->is_due)
        return;
    meter->is_due = true;
    ev_timer_stop(controller->loop, &meter->timer);
    kube_timer_init(&meter->timer, sample, controller);
    kube_timer_set(controller->loop, &meter->timer, SAMPLE_DELAY_MS);
}

void fleet_meter_stop(struct controller *controller)
{
    ev_timer_stop(controller->loop, &controller->fleet_meter.timer);
    arena_free(controller->fleet_meter.arena);
    controller->fleet_meter = (struct fleet_meter){0};
}
