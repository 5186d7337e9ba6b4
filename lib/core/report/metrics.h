/* What the core counts for core/stats.h. */
#pragma once

#include "core/workload/job.h"

/* A status that we wrote has replaced `old`, and may have `ended` an attempt. */
void metrics_note_change(struct stats *stats, struct job *job, const struct record *old, enum cause ended);

/* Fills the gauges about the cluster, and counts chips up to `now_ms`. */
void metrics_collect(struct stats *stats, const struct cache *cache, int64_t now_ms);
