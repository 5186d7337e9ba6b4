/* The figures behind /metrics. They are kept outside the core, so that counters outlast it. Jobs are
 * counted when their status changes and by core_collect_stats(), never in a step. */
#pragma once

#include <stdint.h>

#include "util/map.h"
#include <stdbool.h>

enum metric {
    METRIC_BUILD,
    METRIC_LEADER,
    METRIC_READY,
    METRIC_API_REQUESTS,
    METRIC_LONGEST_TURN,
    METRIC_STEP,
    METRIC_JOBS,
    METRIC_WAITING_JOBS,
    METRIC_SLICES,
    METRIC_QUEUE_CHIPS,
    METRIC_ATTEMPTS_ENDED,
    METRIC_CHIP_SECONDS,
    METRIC_QUEUE_WAIT,
    METRIC_START,
    METRIC_RECOVERY,
    METRIC_COUNT
};

enum { MOST_LABELS = 4, MOST_BUCKETS = 12, MOST_SERIES = 20000 /* of one metric */ };

/* Stands for a value that is not a short line of text, and for every label past MOST_SERIES. */
#define LABEL_OTHER "_other"

extern const struct metric_info {
    enum metric_type { TYPE_GAUGE, TYPE_COUNTER, TYPE_HISTOGRAM } type;
    const char *name, *help;
    const char *labels[MOST_LABELS];
    double bounds[MOST_BUCKETS]; /* rising; a 0 ends them */
} metric_infos[METRIC_COUNT];

struct series {
    char *labels[MOST_LABELS];
    double sum;
    uint64_t count, buckets[MOST_BUCKETS]; /* how many additions were at most that bound */
};

/* A zeroed one is empty. */
struct stats {
    struct map series[METRIC_COUNT];
    int64_t metered_ms; /* chips have been counted up to here */
};

void stats_fini(struct stats *stats);

/* Adds to a counter or gauge, or observes into a histogram. A negative amount counts as 0. The labels'
 * values follow, or NULL. */
#define STATS_ADD(stats, metric, amount, ...)                                                                \
    stats_add(stats, metric, amount, (const char *const[MOST_LABELS]){__VA_ARGS__})
void stats_add(struct stats *stats, enum metric metric, double amount, const char *const *labels);

/* What jobs held before `now_ms` was another leader's to count. */
void stats_lead(struct stats *stats, int64_t now_ms);

void stats_clear_gauges(struct stats *stats);
