/* Prometheus's text format. */
#pragma once

#include "core/types/stats.h"
#include "util/buf.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Appends every metric that has a series. */
void metrics_render(struct buf *page, const struct stats *stats);
