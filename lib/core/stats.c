#include "core/stats.h"

#include <stdlib.h>
#include <string.h>

#include "core/job/record.h"
#include "util/buf.h"

enum { LONGEST_LABEL = 253 };

const struct metric_info metric_infos[METRIC_COUNT] = {
    [METRIC_BUILD] = {TYPE_GAUGE, "build_info", "Always 1.", .labels = {"version"}},
    [METRIC_LEADER] = {TYPE_GAUGE, "leader", .help = "1 if this replica decides and writes."},
    [METRIC_READY] = {TYPE_GAUGE, "ready", .help = "1 if this replica's view is complete and live."},
    [METRIC_API_REQUESTS] = {TYPE_COUNTER, "api_requests_total",
                             "Requests to the API server that have ended. Code 0 means no reply.",
                             .labels = {"verb", "code"}},
    [METRIC_LONGEST_TURN] = {TYPE_GAUGE, "longest_turn_seconds",
                             .help = "The longest time that the loop has spent between two polls."},
    [METRIC_STEP] = {TYPE_HISTOGRAM, "step_seconds", "The leader's passes over all jobs and slices.",
                     .bounds = {0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10}},
    [METRIC_JOBS] = {TYPE_GAUGE, "jobs", "TpuSliceJobs.", .labels = {"queue", "phase"}},
    [METRIC_WAITING_JOBS] = {TYPE_GAUGE, "waiting_jobs", "Queued jobs, by why they are not admitted.",
                             .labels = {"queue", "reason"}},
    [METRIC_SLICES] = {TYPE_GAUGE, "slices", "TpuSlices.", .labels = {"flavor", "topology", "state"}},
    [METRIC_QUEUE_CHIPS] = {TYPE_GAUGE, "queue_chips", "A queue's nominal, used and borrowed chips.",
                            .labels = {"queue", "flavor", "kind"}},
    [METRIC_ATTEMPTS_ENDED] = {TYPE_COUNTER, "attempts_ended_total", "Attempts that have ended.",
                               .labels = {"queue", "cause"}},
    [METRIC_CHIP_SECONDS] = {TYPE_COUNTER, "chip_seconds_total", "Chips held by jobs, over time.",
                             .labels = {"namespace", "queue", "flavor", "phase"}},
    [METRIC_QUEUE_WAIT] = {TYPE_HISTOGRAM, "queue_wait_seconds", "From joining the queue until admission.",
                           .bounds = {1, 10, 30, 60, 300, 900, 1800, 3600, 14400, 43200, 86400, 604800}},
    [METRIC_START] = {TYPE_HISTOGRAM, "start_seconds", "From claiming slices until every worker is ready.",
                      .bounds = {1, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600}},
    [METRIC_RECOVERY] = {TYPE_HISTOGRAM, "recovery_seconds", "From noticing a fault until running again.",
                         .bounds = {1, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 14400, 86400}},
};

static const char *label_value(const char *text)
{
    text = str_or(text, "");
    return strlen(text) <= LONGEST_LABEL && str_is_printable(text) ? text : LABEL_OTHER;
}

static struct series *series_of(struct stats *stats, enum metric metric, const char *const *labels)
{
    static const char *const others[MOST_LABELS] = {LABEL_OTHER, LABEL_OTHER, LABEL_OTHER, LABEL_OTHER};
    struct map *all = &stats->series[metric];
    struct buf key = {0};
    size_t count = 0;
    for (; count < MOST_LABELS && metric_infos[metric].labels[count]; count++) {
        buf_puts(&key, label_value(labels[count]));
        buf_puts(&key, "\n");
    }
    struct series *series = map_get(all, buf_text(&key));
    if (!series && (map_len(all) < MOST_SERIES || labels == others)) {
        series = xcalloc(1, sizeof *series);
        for (size_t i = 0; i < count; i++)
            series->labels[i] = xstrdup(label_value(labels[i]));
        map_put(all, buf_text(&key), series);
    }
    buf_fini(&key);
    return series ? series : series_of(stats, metric, others);
}

void stats_add(struct stats *stats, enum metric metric, double amount, const char *const *labels)
{
    const double *bounds = metric_infos[metric].bounds;
    struct series *series = series_of(stats, metric, labels);
    series->sum += MAX(amount, 0);
    series->count++;
    for (size_t i = 0; i < MOST_BUCKETS && bounds[i] > 0; i++)
        series->buckets[i] += amount <= bounds[i];
}

static void forget(struct map *all)
{
    MAP_EACH(struct series, series, all) {
        for (size_t i = 0; i < MOST_LABELS; i++)
            free(series->labels[i]);
        free(series);
    }
    map_fini(all);
}

void stats_fini(struct stats *stats)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        forget(&stats->series[metric]);
}

void stats_lead(struct stats *stats, int64_t now_ms)
{
    stats->metered_ms = now_ms;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_infos[metric].type == TYPE_HISTOGRAM)
            series_of(stats, metric, (const char *const[MOST_LABELS]){NULL});
}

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
        if (job->interrupted_ms)
            STATS_ADD(stats, METRIC_RECOVERY, seconds(job->interrupted_ms, record->ready_ms), NULL);
    }
    if (record->meter.spent != SPENT_RECOVERING)
        job->interrupted_ms = 0;
    else if (old->meter.spent != SPENT_RECOVERING)
        job->interrupted_ms = record->accounting.through_ms;
}

void stats_note_change(struct stats *stats, struct job *job, const struct record *old, enum cause ended)
{
    if (ended)
        STATS_ADD(stats, METRIC_ATTEMPTS_ENDED, 1, old->queue, cause_names[ended]);
    meter_chips(stats, job, old, record_stored(job)->accounting.through_ms);
    time_change(stats, job, old);
}

/* Series start at 0, or Prometheus would miss their first rise. */
static void survey_queue(struct stats *stats, const struct tpu_queue *queue)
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

static void survey_job(struct stats *stats, const struct job *job, int64_t now_ms)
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

static void survey_slice(struct stats *stats, const struct slice_status *status)
{
    for (enum slice_state state = STATE_FREE; status->state && state < STATE_COUNT; state++)
        STATS_ADD(stats, METRIC_SLICES, state == status->state, status->flavor, status->topology,
                  state_names[state]);
}

void stats_survey(struct stats *stats, const struct core *core, int64_t now_ms)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_infos[metric].type == TYPE_GAUGE)
            forget(&stats->series[metric]);
    if (!core || !core->leading || !core_is_synced(core))
        return;
    /* Queues come first, so that jobs that name many missing ones cannot crowd them out. */
    MAP_EACH(struct entry, entry, &core->tables[KIND_QUEUE].entries)
        survey_queue(stats, (const struct tpu_queue *)entry->object);
    MAP_EACH(struct job, job, JOBS(core))
        survey_job(stats, job, now_ms);
    MAP_EACH(struct entry, entry, &core->tables[KIND_SLICE].entries)
        survey_slice(stats, &((const struct tpu_slice *)entry->object)->status);
    stats->metered_ms = now_ms;
}
