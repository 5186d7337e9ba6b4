/* An administrator's hold on a slice or a queue. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/mem.h"

enum stop_policy { STOP_NONE, STOP_HOLD, STOP_HOLD_AND_DRAIN };

struct hold_terms {
    const char *reason;
    int64_t from_ms, until_ms; /* 0: at once, and for good */
};

/* STOP_NONE outside its times. */
enum stop_policy hold_in_force(enum stop_policy policy, const struct hold_terms *terms, int64_t now_ms);

/* Whether it has yet to end, though it may not have begun. */
bool hold_lies_ahead(enum stop_policy policy, const struct hold_terms *terms, int64_t now_ms);

/* When it next begins or ends, or NEVER_MS. */
int64_t hold_next_change_ms(const struct hold_terms *terms, int64_t now_ms);

/* " until 2027-01-05T12:00:00Z (new cables)", or as much of that as it has. */
const char *hold_text(struct arena *arena, const struct hold_terms *terms) NEVER_NULL;
