#pragma once

#include "ui/page.h"
#include "util/json.h"

/* A namespace's TpuQuota: its queues, their limits, and the slices that are free. */
void local_quota_draw(struct page *page, const cJSON *quota);
