/* The only changes of a job's stage and phase, and with assign.h of what it holds. */
#pragma once

#include "core/workload/job.h"

/* Opens the next attempt on a full set. */
void attempt_claim(struct step *step, struct job *job);

/* Whether a JobSet that is made from the present spec would not be the one that the claim describes. */
bool attempt_is_outdated(struct step *step, const struct job *job);

/* Takes back a claim for which no JobSet can exist. */
void attempt_withdraw(struct step *step, struct job *job);

void attempt_note_runner(struct step *step, struct job *job);
void attempt_note_ready(struct step *step, struct job *job);
void attempt_note_first_step(struct step *step, struct job *job);

/* Starts to end the attempt, or changes why it is ending. */
void attempt_end(struct step *step, struct job *job, struct ending ending);

/* Enters the ending into the history. The job then holds its slices. */
void attempt_close(struct step *step, struct job *job);

void attempt_drop_unit(struct step *step, struct job *job, const char *unit_name);

/* Changes the count that it has quota for, or waits for. */
void attempt_resize(struct job *job, int64_t slices);

/* The same between attempts, and gives back the slices of the higher indexes and all that it has reserved. */
void attempt_shrink(struct step *step, struct job *job, int64_t slices);

/* Forgets that the running attempt waits to be resized. */
void attempt_drop_resize(struct step *step, struct job *job);

/* Gives back all that the job holds or has reserved. */
void attempt_release(struct step *step, struct job *job, enum phase phase);

/* The same, for good. A failure has a reason, and success has none. */
void attempt_finish(struct step *step, struct job *job, const char *failure, const char *message);

/* Queues a failed job again, with a fresh budget. */
void attempt_revive(struct step *step, struct job *job);

/* Replaces its reservation, which gets those of `units` that it does not hold already. */
void attempt_reserve(struct ledger *ledger, struct job *job, struct reservation reservation,
                     const struct vec *units);
void attempt_drop_reservation(struct job *job);
void attempt_drop_victims(struct job *job);

/* From when a job with a backfill reservation may preempt it; 0 for never. */
void attempt_set_backfill_deadline(struct job *job, int64_t time_ms);
