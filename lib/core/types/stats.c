#include "core/types/stats.h"

#include <stdlib.h>
#include <string.h>

#include "util/buf.h"
#include "util/str.h"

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

void stats_clear_gauges(struct stats *stats)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_infos[metric].type == TYPE_GAUGE)
            forget(&stats->series[metric]);
}
