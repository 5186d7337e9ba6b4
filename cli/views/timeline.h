#pragma once

#include "core/types/status.h"
#include "ui/page.h"
#include "util/json.h"

/* A bar for each attempt of the history, which must not be empty, all on one axis of time. */
void timeline_draw(struct page *page, const struct record *status, int64_t now_ms);

cJSON *timeline_to_json(struct arena *arena, const struct record *status) NEVER_NULL;
