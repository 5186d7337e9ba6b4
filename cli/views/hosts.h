/* Both take a list of struct node. */
#pragma once

#include "ui/page.h"
#include "util/json.h"
#include "util/vec.h"

void hosts_draw(struct page *page, const struct vec *hosts);
cJSON *hosts_to_json(const struct vec *hosts) NEVER_NULL;
