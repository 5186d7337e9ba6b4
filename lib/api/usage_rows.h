/* The rows of the usage history: docs/usage.md. All lists are of struct usage_row, and live in the arena. */
#pragma once

#include "core/types/objects.h"
#include "core/types/period.h"
#include "util/map.h"
#include "util/vec.h"

#define FLEET_ID "fleet" /* in place of a job's */
#define MIXED "*"        /* the value of a label that was given up in a roll-up */

/* In a row of the fleet, the queue is what its chips did. */
enum fleet_use { FLEET_USED, FLEET_IDLE, FLEET_BROKEN, FLEET_HELD, FLEET_OCCUPIED, FLEET_USE_COUNT };
extern const char *const fleet_use_names[FLEET_USE_COUNT];

struct usage_row {
    struct period period;
    const char *job, *id;      /* its name and the start of its UID; both NULL once it is rolled up */
    const char *user, *labels; /* "key=value,key=value" */
    bool fills_gap;            /* it counts only if it follows a row that is stored */
};

struct usage_row *usage_row_clone(struct arena *arena, const struct usage_row *row) NEVER_NULL;

/* NULL if the row has no such label. */
const char *usage_row_label(struct arena *arena, const struct usage_row *row, const char *key);

/* The periods that the job's status has for the history. With `now_ms`, also all that it has used since. */
struct vec usage_rows_of_job(struct arena *arena, const struct tpu_job *job, int64_t now_ms);

/* One millisecond of these TpuSlices, in order: `chip_ms` is a number of chips. */
struct vec usage_rates_of_fleet(struct arena *arena, const struct vec *slices);
struct vec usage_rows_at_rates(struct arena *arena, const struct vec *rates, int64_t from_ms,
                               int64_t until_ms);

/* The same for the day before `now_ms`, to fill the time since the last row that is stored. */
struct vec usage_rows_for_gap(struct arena *arena, const struct vec *rates, int64_t now_ms);

/* How far the stored rows of each job reach. A job's rows are stored in order, so this is what makes each
 * chip-second count once. A zeroed one is empty, and needs map_fini(). */
struct usage_ends {
    struct map by_job;
};
void usage_ends_note(struct usage_ends *ends, struct arena *arena, const struct usage_row *stored);

/* Cuts off what is stored already. Returns whether anything is left. */
bool usage_ends_trim(const struct usage_ends *ends, struct arena *arena, struct usage_row *row);
