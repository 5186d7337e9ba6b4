#include "core/types/period.h"

#include <math.h>

#include "core/types/record.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { MOST_UNSTORED = 100 }; /* a status must not grow without end while the history is refused */

static struct flavor_use *use_of(struct arena *arena, struct accounting *accounting, const char *flavor)
{
    struct flavor_use *uses = LIST_EDIT(arena, accounting->by_flavor);
    for (size_t i = 0; i < accounting->by_flavor.len; i++)
        if (str_eq(uses[i].flavor, flavor))
            return &uses[i];
    struct flavor_use *use = LIST_GROW(arena, accounting->by_flavor);
    *use = (struct flavor_use){flavor, 0, UNSET};
    return use;
}

void record_run_meter(struct arena *arena, struct record *record, int64_t now_ms)
{
    struct accounting *accounting = &record->accounting;
    struct meter *meter = &record->meter;
    int64_t elapsed_ms = MAX(now_ms - accounting->through_ms, 0);
    /* It always moves, so that no draft equals the stored record and every write makes a new version. */
    accounting->through_ms = MAX(now_ms, accounting->through_ms + 1);
    if (meter->spent != SPENT_NOT)
        accounting->spent_ms[meter->spent] += elapsed_ms;
    if (!meter->chips)
        return;

    struct flavor_use *use = use_of(arena, accounting, meter->flavor);
    int64_t chip_ms = meter->chips * elapsed_ms;
    use->chip_ms += chip_ms;
    meter->unbilled_chip_ms += chip_ms;
    if (meter->price_micros != UNSET) {
        int64_t cost_micros = llround((double)chip_ms * (double)meter->price_micros / HOUR_MS);
        use->cost_micros = MAX(use->cost_micros, 0) + cost_micros;
        meter->unbilled_cost_micros += cost_micros;
    }
}

static int64_t share(int64_t amount, int64_t part, int64_t whole)
{
    return part >= whole ? amount : llround((double)amount * ((double)part / (double)whole));
}

/* Keeps what lies between two marks on a scale from 0 to `whole`. */
static void keep_share(struct period *period, int64_t low, int64_t high, int64_t whole)
{
    period->chip_ms = share(period->chip_ms, high, whole) - share(period->chip_ms, low, whole);
    if (period->cost_micros != UNSET)
        period->cost_micros =
            share(period->cost_micros, high, whole) - share(period->cost_micros, low, whole);
    for (int64_t *ms = period->spent_ms; ms < period->spent_ms + SPENT_COUNT; ms++)
        *ms = share(*ms, high, whole) - share(*ms, low, whole);
    period->new_jobs = low ? 0 : period->new_jobs;
}

bool period_clip(struct period *period, int64_t from_ms, int64_t until_ms)
{
    int64_t start_ms = period->from_ms, length_ms = period->until_ms - start_ms;
    if (length_ms <= 0)
        return from_ms <= start_ms && start_ms < until_ms;
    from_ms = MAX(from_ms, start_ms);
    until_ms = MIN(until_ms, period->until_ms);
    if (from_ms >= until_ms)
        return false;
    keep_share(period, from_ms - start_ms, until_ms - start_ms, length_ms);
    period->from_ms = from_ms;
    period->until_ms = until_ms;
    return true;
}

void period_add(struct period *sum, const struct period *part)
{
    sum->from_ms = MIN(sum->from_ms, part->from_ms);
    sum->until_ms = MAX(sum->until_ms, part->until_ms);
    sum->chip_ms += part->chip_ms;
    sum->cost_micros += MAX(part->cost_micros, 0);
    sum->new_jobs += part->new_jobs;
    for (enum spent spent = 0; spent < SPENT_COUNT; spent++)
        sum->spent_ms[spent] += part->spent_ms[spent];
}

static struct period rest_of(const struct record *record)
{
    const struct periods *ended = &record->periods;
    struct period rest = {.from_ms = ended->since_ms,
                          .until_ms = record->accounting.through_ms,
                          .queue = str_or(ended->queue, record->queue),
                          .flavor = record->meter.flavor,
                          .chip_ms = -ended->chip_ms,
                          .cost_micros = -ended->cost_micros,
                          .new_jobs = !ended->chip_ms};
    LIST_EACH(struct flavor_use, use, record->accounting.by_flavor) {
        rest.chip_ms += use->chip_ms;
        rest.cost_micros += MAX(use->cost_micros, 0);
    }
    for (enum spent spent = 0; spent < SPENT_COUNT; spent++)
        rest.spent_ms[spent] = MAX(record->accounting.spent_ms[spent] - ended->spent_ms[spent], 0);
    return rest;
}

bool record_predates_periods(const struct record *record)
{
    return !record->periods.since_ms && !record->periods.chip_ms && rest_of(record).chip_ms > 0;
}

/* The totals tell neither when a flavor was used, nor in which queue. So queues and flavors are paired in the
 * order of their first use, within the admitted time that ended last. */
static period_list periods_from_totals(struct arena *arena, const struct record *record)
{
    const struct accounting *accounting = &record->accounting;
    const struct attempt *last = record_last_attempt(record);
    struct period all = rest_of(record);
    int64_t length_ms =
        MAX(all.spent_ms[SPENT_STARTING] + all.spent_ms[SPENT_RUNNING] + all.spent_ms[SPENT_RECOVERING],
            SECOND_MS);
    int64_t end_ms = !record->meter.chips && last && last->ended_ms
                         ? MIN(last->ended_ms + SECOND_MS, all.until_ms)
                         : all.until_ms;
    period_list periods = {0};
    int64_t queue_start = 0, from_ms = end_ms - length_ms; /* the first counts chip_ms */
    for (size_t i = 0; i <= accounting->earlier_queues.len; i++) {
        struct queue_use queue =
            i < accounting->earlier_queues.len ? accounting->earlier_queues.at[i] : record_queue_use(record);
        int64_t flavor_start = 0;
        LIST_EACH(struct flavor_use, use, accounting->by_flavor) {
            int64_t low = MAX(queue_start, flavor_start),
                    high = MIN(queue_start + queue.chip_ms, flavor_start + use->chip_ms);
            if (low < high) {
                struct period *period = LIST_GROW(arena, periods);
                *period = (struct period){.from_ms = from_ms,
                                          .queue = queue.queue,
                                          .flavor = use->flavor,
                                          .chip_ms = use->chip_ms,
                                          .cost_micros = use->cost_micros};
                keep_share(period, low - flavor_start, high - flavor_start, use->chip_ms);
                for (enum spent spent = 0; spent < SPENT_COUNT; spent++)
                    period->spent_ms[spent] = share(queue.spent_ms[spent], high - low, queue.chip_ms);
                period->new_jobs = !low;
                period->until_ms = from_ms =
                    MAX(end_ms - length_ms + share(length_ms, high, all.chip_ms), from_ms + 1);
            }
            flavor_start += use->chip_ms;
        }
        queue_start += queue.chip_ms;
    }
    return periods;
}

period_list record_open_periods(struct arena *arena, const struct record *record)
{
    if (record_predates_periods(record))
        return periods_from_totals(arena, record);
    struct period rest = rest_of(record);
    if (!rest.from_ms)
        rest.from_ms = rest.until_ms - rest.spent_ms[SPENT_QUEUED] - rest.spent_ms[SPENT_RECOVERING];
    if (!record->meter.chips || record->meter.price_micros == UNSET)
        rest.cost_micros = UNSET;
    return (period_list){arena_copy(arena, &rest, 1, sizeof rest), 1};
}

void record_end_periods(struct arena *arena, struct record *record)
{
    struct periods *ended = &record->periods;
    struct period rest = rest_of(record);
    if (rest.chip_ms <= 0)
        return;
    period_list open = record_open_periods(arena, record);
    LIST_EACH(struct period, period, open)
        *(struct period *)LIST_GROW(arena, ended->unstored) = *period;
    if (ended->unstored.len > MOST_UNSTORED)
        ended->unstored =
            (period_list){ended->unstored.at + ended->unstored.len - MOST_UNSTORED, MOST_UNSTORED};
    ended->chip_ms += rest.chip_ms;
    ended->cost_micros += rest.cost_micros;
    for (enum spent spent = 0; spent < SPENT_COUNT; spent++)
        ended->spent_ms[spent] += rest.spent_ms[spent];
}
