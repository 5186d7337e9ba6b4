/* Keeps one write in flight for its target, and delays the next after a failure. */
#pragma once

#include "core/types/step.h"
#include "core/types/write.h"

struct backoff {
    bool in_flight;
    bool awaits_watch; /* the server has a version that the watch has not delivered yet */
    bool refused;      /* the last failure was a definite no */
    bool invalid;      /* and one to the content, so that sending the same again will not help */
    int failures;      /* in a row */
    int64_t pause_ms;  /* starts at the next step, since outcomes carry no time */
    int64_t until_ms;
    char *error; /* the last failure's message */
};

/* Whether a write may be sent now. If a pause is in the way, what is being visited is requeued for its end.
 */
bool backoff_allows(struct step *step, struct backoff *backoff);

void backoff_set_in_flight(struct backoff *backoff, bool in_flight);
void backoff_pause(struct backoff *backoff, int64_t pause_ms);
void backoff_fail(struct backoff *backoff, const struct outcome *outcome);

/* After a conflict: pauses until the watch delivers the newer version. */
void backoff_await_watch(struct backoff *backoff);

/* Forgets failures and pauses, but not a write in flight. */
void backoff_reset(struct backoff *backoff);
