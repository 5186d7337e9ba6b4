#include "core/workload/accounting.h"

#include <math.h>

#include "core/workload/record.h"
#include "util/str.h"

enum { WHOLE_IN_HUNDREDTHS_OF_A_PERCENT = 10000 };

void accounting_open(struct record *record)
{
    record->accounting.through_ms = record->since_ms;
    record->meter.spent = SPENT_QUEUED;
}

static struct flavor_use *use_of(struct step *step, struct accounting *accounting, const char *flavor)
{
    struct flavor_use *uses = LIST_EDIT(step->scratch, accounting->by_flavor);
    for (size_t i = 0; i < accounting->by_flavor.len; i++)
        if (str_eq(uses[i].flavor, flavor))
            return &uses[i];
    struct flavor_use *use = LIST_GROW(step->scratch, accounting->by_flavor);
    *use = (struct flavor_use){flavor, 0, UNSET};
    return use;
}

static void run_meter(struct step *step, struct record *record)
{
    struct accounting *accounting = &record->accounting;
    struct meter *meter = &record->meter;
    int64_t elapsed_ms = MAX(step->now_ms - accounting->through_ms, 0);
    /* It always moves, so that no draft equals the stored record and every write makes a new version. */
    accounting->through_ms = MAX(step->now_ms, accounting->through_ms + 1);
    if (meter->spent != SPENT_NOT)
        accounting->spent_ms[meter->spent] += elapsed_ms;
    if (!meter->chips)
        return;

    struct flavor_use *use = use_of(step, accounting, meter->flavor);
    int64_t chip_ms = meter->chips * elapsed_ms;
    use->chip_ms += chip_ms;
    meter->unbilled_chip_ms += chip_ms;
    if (meter->price_micros != UNSET) {
        int64_t cost_micros = llround((double)chip_ms * (double)meter->price_micros / HOUR_MS);
        use->cost_micros = MAX(use->cost_micros, 0) + cost_micros;
        meter->unbilled_cost_micros += cost_micros;
    }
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

void accounting_advance(struct workloads *workloads, struct job *job)
{
    struct record *record = record_edit(job);
    run_meter(workloads->step, record);
    if (!str_eq(record->queue, record_latest(job)->queue))
        leave_queue(workloads->step, record, record_latest(job)->queue);

    struct meter *meter = &record->meter;
    /* No attempt will follow to account for what it held, unless that is next to nothing. */
    if (record->stage == STAGE_IDLE && meter->unbilled_chip_ms >= record->chips * SECOND_MS)
        meter->unbilled_chip_ms = meter->unbilled_cost_micros = 0;
    const struct tpu_flavor *flavor = cache_object(workloads->cache, KIND_FLAVOR, record->flavor);
    meter->spent = spent_now(record);
    meter->flavor = record->flavor;
    int64_t slice_chips = record->chips / MAX(job_size(job), 1);
    meter->chips = (record_is_on_cubes(record) ? MIN(slice_chips, CUBE_CHIPS) : slice_chips) *
                   (int64_t)record->slices.len;
    meter->price_micros = flavor ? flavor->price_micros : UNSET;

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
    run_meter(step, record);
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
