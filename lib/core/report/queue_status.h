/* The status of queues and cohorts. */
#pragma once

#include "core/report/reporter.h"

void queue_status_publish(struct reporter *reporter);

/* Its stored status or its spec has changed. Accepts NULL. */
void queue_status_outdate(struct quota_node *node);
