#include "core/report/metrics.h"

#include "core/report/reporter.h"
#include "core/workload/record.h"

static double seconds(int64_t from_ms, int64_t until_ms)
{
    return ((double)until_ms - (double)from_ms) / SECOND_MS;
}

/* A status is not rewritten while its job runs, so its meter is read here. */
static void meter_chips(struct stats *stats, const struct job *job, const struct record *record,
                        int64_t until_ms)
{
    double held = seconds(MAX(record->accounting.through_ms, stats->metered_ms), until_ms);
    if (record->meter.chips > 0)
        STATS_ADD(stats, METRIC_CHIP_SECONDS, held * (double)record->meter.chips, job->spec->object.namespace,
                  record->queue, record->meter.flavor, phase_names[record->phase]);
}

static void time_change(struct stats *stats, struct job *job, const struct record *old)
{
    const struct record *record = record_stored(job);
    if (old->stage == STAGE_IDLE && record->stage != STAGE_IDLE) {
        /* A job that is admitted at once is never stored as queued. */
        double waited = old->phase == PHASE_QUEUED ? seconds(old->since_ms, record->since_ms)
                                                   : seconds(old->accounting.spent_ms[SPENT_QUEUED],
                                                             record->accounting.spent_ms[SPENT_QUEUED]);
        STATS_ADD(stats, METRIC_QUEUE_WAIT, waited, NULL);
    }
    if (record->ready_ms && record->ready_ms != old->ready_ms) {
        STATS_ADD(stats, METRIC_START, seconds(record->since_ms, record->ready_ms), NULL);
        if (job->report->interrupted_ms)
            STATS_ADD(stats, METRIC_RECOVERY, seconds(job->report->interrupted_ms, record->ready_ms), NULL);
    }
    if (record->meter.spent != SPENT_RECOVERING)
        job->report->interrupted_ms = 0;
    else if (old->meter.spent != SPENT_RECOVERING)
        job->report->interrupted_ms = record->accounting.through_ms;
}

void metrics_note_change(struct stats *stats, struct job *job, const struct record *old, enum cause ended)
{
    if (ended)
        STATS_ADD(stats, METRIC_ATTEMPTS_ENDED, 1, old->queue, cause_names[ended]);
    meter_chips(stats, job, old, record_stored(job)->accounting.through_ms);
    time_change(stats, job, old);
}

/* Series start at 0, or Prometheus would miss their first rise. */
static void collect_queue(struct stats *stats, const struct tpu_queue *queue)
{
    const char *name = queue->object.name;
    for (enum phase phase = PHASE_QUEUED; phase < PHASE_COUNT; phase++)
        STATS_ADD(stats, METRIC_JOBS, 0, name, phase_names[phase]);
    for (enum cause cause = CAUSE_CRASHED; cause < CAUSE_COUNT; cause++)
        STATS_ADD(stats, METRIC_ATTEMPTS_ENDED, 0, name, cause_names[cause]);
    LIST_EACH(struct quota, quota, queue->quotas)
        STATS_ADD(stats, METRIC_QUEUE_CHIPS, (double)quota->nominal, name, quota->flavor, "nominal");
    LIST_EACH(struct flavor_usage, usage, queue->status.usage) {
        STATS_ADD(stats, METRIC_QUEUE_CHIPS, (double)usage->chips, name, usage->flavor, "used");
        STATS_ADD(stats, METRIC_QUEUE_CHIPS, (double)usage->borrowed, name, usage->flavor, "borrowed");
    }
}

static void collect_job(struct stats *stats, const struct job *job, int64_t now_ms)
{
    const struct record *record = record_stored(job);
    if (record->phase == PHASE_NONE)
        return;
    const struct condition *admitted = condition_find(record->conditions, ADMITTED);
    STATS_ADD(stats, METRIC_JOBS, 1, record->queue, phase_names[record->phase]);
    if (record->phase == PHASE_QUEUED && admitted)
        STATS_ADD(stats, METRIC_WAITING_JOBS, 1, record->queue, admitted->reason);
    meter_chips(stats, job, record, now_ms);
}

static void collect_slice(struct stats *stats, const struct slice_status *status)
{
    for (enum slice_state state = STATE_FREE; status->state && state < STATE_COUNT; state++)
        STATS_ADD(stats, METRIC_SLICES, state == status->state, status->flavor, status->topology,
                  state_names[state]);
}

void metrics_collect(struct stats *stats, const struct cache *cache, int64_t now_ms)
{
    /* Queues come first, so that jobs that name many missing ones cannot crowd them out. */
    MAP_EACH(struct entry, entry, &cache->tables[KIND_QUEUE].entries)
        collect_queue(stats, (const struct tpu_queue *)entry->object);
    MAP_EACH(struct job, job, &cache->tables[KIND_JOB].entries)
        collect_job(stats, job, now_ms);
    MAP_EACH(struct entry, entry, &cache->tables[KIND_SLICE].entries)
        collect_slice(stats, &((const struct tpu_slice *)entry->object)->status);
    stats->metered_ms = now_ms;
}
