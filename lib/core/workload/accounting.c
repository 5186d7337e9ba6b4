#include "core/workload/accounting.h"

#include <math.h>

#include "core/types/period.h"
#include "core/workload/record.h"
#include "util/str.h"

enum { WHOLE_IN_HUNDREDTHS_OF_A_PERCENT = 10000 };

void accounting_open(struct record *record)
{
    record->accounting.through_ms = record->since_ms;
    record->meter.spent = SPENT_QUEUED;
}

static enum spent spent_now(const struct record *record)
{
    const struct attempt *last = record_last_attempt(record);
    /* Recovery lasts from a fault until the job runs again, even by way of the queue. */
    bool recovering = record->meter.spent == SPENT_RECOVERING && last && !cause_is_deliberate(last->cause);
    switch (record->phase) {
    case PHASE_QUEUED:
        return recovering ? SPENT_RECOVERING : SPENT_QUEUED;
    case PHASE_STARTING:
        return recovering ? SPENT_RECOVERING : SPENT_STARTING;
    case PHASE_RUNNING:
        return SPENT_RUNNING;
    case PHASE_RESTARTING:
        return SPENT_RECOVERING;
    default:
        return SPENT_NOT;
    }
}

static int64_t percentage(int64_t part, int64_t whole)
{
    return whole ? llround((double)MAX(part, 0) * WHOLE_IN_HUNDREDTHS_OF_A_PERCENT / (double)whole) : UNSET;
}

static void leave_queue(struct step *step, struct record *record, const char *queue)
{
    struct accounting *accounting = &record->accounting;
    struct queue_use use = record_queue_use(record);
    if (use.chip_ms <= 0)
        return;
    struct queue_use *uses = LIST_EDIT(step->scratch, accounting->earlier_queues), *sum = NULL;
    for (size_t i = 0; i < accounting->earlier_queues.len; i++)
        sum = str_eq(uses[i].queue, queue) ? &uses[i] : sum;
    if (!sum)
        *(sum = LIST_GROW(step->scratch, accounting->earlier_queues)) = (struct queue_use){.queue = queue};
    sum->chip_ms += use.chip_ms;
    sum->unpriced_chip_ms += use.unpriced_chip_ms;
    sum->cost_micros += use.cost_micros;
    for (enum spent spent = 0; spent < SPENT_COUNT; spent++)
        sum->spent_ms[spent] += use.spent_ms[spent];
}

static int64_t price_of(const struct cache *cache, const struct record *record)
{
    const struct tpu_flavor *flavor = cache_object(cache, KIND_FLAVOR, record->flavor);
    return flavor ? flavor->price_micros : UNSET;
}

/* A period lasts a day at most, so that a long run reaches the history as it goes. */
static bool period_is_due(struct step *step, const struct record *record)
{
    return record->periods.since_ms ? due_or_requeue(step, record->periods.since_ms + DAY_MS)
                                    : record->meter.chips || record_predates_periods(record);
}

static void set_rate(struct step *step, struct record *record, int64_t chips, int64_t price_micros)
{
    struct meter *meter = &record->meter;
    if (step->options.stores_usage &&
        (chips != meter->chips || price_micros != meter->price_micros ||
         !str_eq(meter->flavor, record->flavor) || period_is_due(step, record))) {
        record_end_periods(step->scratch, record);
        record->periods.since_ms = chips ? record->accounting.through_ms : 0;
        record->periods.queue = chips ? record->queue : NULL;
    }
    meter->flavor = record->flavor;
    meter->chips = chips;
    meter->price_micros = price_micros;
}

bool accounting_review(struct workloads *workloads, struct job *job)
{
    period_list unstored = job->record->periods.unstored;
    while (unstored.len && unstored.at->until_ms <= job->usage_stored_ms)
        record_edit(job)->periods.unstored = unstored = (period_list){unstored.at + 1, unstored.len - 1};
    const struct record *record = job->record;
    return (record->meter.chips && record->meter.price_micros != price_of(workloads->cache, record)) ||
           (workloads->step->options.stores_usage && period_is_due(workloads->step, record));
}

bool accounting_is_stored(const struct workloads *workloads, const struct job *job)
{
    return !job->record->periods.unstored.len || workloads->is_usage_refused;
}

void accounting_advance(struct workloads *workloads, struct job *job)
{
    struct record *record = record_edit(job);
    record_run_meter(workloads->step->scratch, record, workloads->step->now_ms);
    if (!str_eq(record->queue, record_latest(job)->queue))
        leave_queue(workloads->step, record, record_latest(job)->queue);

    struct meter *meter = &record->meter;
    /* No attempt will follow to account for what it held, unless that is next to nothing. */
    if (record->stage == STAGE_IDLE && meter->unbilled_chip_ms >= record->chips * SECOND_MS)
        meter->unbilled_chip_ms = meter->unbilled_cost_micros = 0;
    meter->spent = spent_now(record);
    int64_t slice_chips = record->chips / MAX(job_size(job), 1);
    int64_t unit_chips = record_is_on_cubes(record) ? MIN(slice_chips, CUBE_CHIPS) : slice_chips;
    set_rate(workloads->step, record, unit_chips * (int64_t)record->slices.len,
             price_of(workloads->cache, record));

    struct accounting *accounting = &record->accounting;
    int64_t running_ms = accounting->spent_ms[SPENT_RUNNING];
    int64_t total_ms =
        running_ms + accounting->spent_ms[SPENT_STARTING] + accounting->spent_ms[SPENT_RECOVERING];
    accounting->availability = percentage(running_ms, total_ms);
    accounting->goodput = record->progress.step == UNSET
                              ? UNSET
                              : percentage(running_ms - accounting->rolled_back_ms, total_ms);
}

void accounting_close_attempt(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    record_run_meter(step->scratch, record, step->now_ms);
    record->meter.unbilled_chip_ms = record->meter.unbilled_cost_micros = 0;

    /* A job that reports nothing may well save its work, so nothing is assumed lost. */
    const struct progress *progress = &record->progress;
    bool reports = progress->attempt == record->attempt || progress->checkpoint;
    if (!reports || !record->ready_ms || record->ending.cause == CAUSE_COMPLETED)
        return;
    int64_t saved_ms = progress->checkpoint_attempt == record->attempt ? progress->checkpoint_ms : 0;
    if (saved_ms >= whole_seconds(record->ending.since_ms))
        return;
    record->accounting.rolled_back_ms += MAX(record->ending.since_ms - MAX(saved_ms, record->ready_ms), 0);
}
