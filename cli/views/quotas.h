#pragma once

#include "ui/page.h"
#include "util/json.h"
#include "util/vec.h"

/* The tree of cohorts and queues, with each flavor's usage. Both lists are of struct tpu_queue. */
void quotas_draw(struct page *page, const struct vec *cohorts, const struct vec *queues);
cJSON *quotas_to_json(struct arena *arena, const struct vec *cohorts, const struct vec *queues) NEVER_NULL;
