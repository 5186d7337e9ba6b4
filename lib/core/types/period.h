/* A job's accounting over time. */
#pragma once

#include "core/types/status.h"

/* Counts the time up to `now_ms` at the meter's rate. */
void record_run_meter(struct arena *arena, struct record *record, int64_t now_ms);

/* Whether it has used chips under a release that kept no periods. */
bool record_predates_periods(const struct record *record);

/* What its accounting has beyond the periods that have ended: one period, which may have no chips, or for a
 * record that predates periods one for each queue and flavor. */
period_list record_open_periods(struct arena *arena, const struct record *record);

/* Ends those that have chips. */
void record_end_periods(struct arena *arena, struct record *record);

/* The part of a period between two times, if there is one. Parts that adjoin add up exactly. */
bool period_clip(struct period *period, int64_t from_ms, int64_t until_ms);

/* Adds the figures, and widens the times. Both must have a price, or neither. */
void period_add(struct period *sum, const struct period *part);
