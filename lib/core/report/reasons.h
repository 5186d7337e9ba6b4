/* Finds the pending jobs whose reason for waiting has probably changed, from their queue entries alone. They
 * are told first, while the sweep that renews positions and estimates pauses. */
#pragma once

#include "core/report/reporter.h"

/* The reasons of the jobs in that tree, or of those shapes, may have changed. The first accepts NULL. */
void reasons_outdate_tree(struct reporter *reporter, struct quota_node *node);
void reasons_outdate_shapes(struct reporter *reporter, shape_set shapes);

/* Ends a step: looks at a bounded number of entries, and queues the jobs that it finds for the next step. */
void reasons_scan(struct reporter *reporter);
