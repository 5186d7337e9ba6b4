#include "core/types/backoff.h"

#include <stdlib.h>

#include "util/str.h"

#define FIRST_RETRY_MS 50
#define FIRST_REFUSED_RETRY_MS SECOND_MS
#define LONGEST_RETRY_MS (5 * SECOND_MS)
#define LONGEST_REFUSED_RETRY_MS (30 * SECOND_MS)

bool backoff_allows(struct step *step, struct backoff *backoff)
{
    if (backoff->pause_ms) {
        backoff->until_ms = step->now_ms + backoff->pause_ms;
        backoff->pause_ms = 0;
    }
    return !backoff->in_flight && due_or_requeue(step, backoff->until_ms);
}

void backoff_set_in_flight(struct backoff *backoff, bool in_flight)
{
    backoff->in_flight = in_flight;
}

void backoff_pause(struct backoff *backoff, int64_t pause_ms)
{
    backoff->pause_ms = pause_ms;
}

void backoff_fail(struct backoff *backoff, const struct outcome *outcome)
{
    backoff->refused = outcome->result == RESULT_REFUSED || outcome->result == RESULT_INVALID;
    backoff->invalid = outcome->result == RESULT_INVALID;
    backoff->awaits_watch = false;
    int64_t first_ms = backoff->refused ? FIRST_REFUSED_RETRY_MS : FIRST_RETRY_MS;
    int64_t longest_ms = backoff->refused ? LONGEST_REFUSED_RETRY_MS : LONGEST_RETRY_MS;
    backoff->pause_ms = MAX(MIN(first_ms << MIN(backoff->failures, 10), longest_ms), outcome->retry_after_ms);
    backoff->failures++;
    str_set(&backoff->error, outcome->message);
}

void backoff_await_watch(struct backoff *backoff)
{
    backoff->awaits_watch = true;
    backoff->pause_ms = LONGEST_RETRY_MS;
}

void backoff_reset(struct backoff *backoff)
{
    free(backoff->error);
    *backoff = (struct backoff){.in_flight = backoff->in_flight};
}
