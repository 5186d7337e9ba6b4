/* The only changes of a job's stage and phase. */
#pragma once

#include "core/model.h"

/* Makes `slices` what the job holds, each at the index that it had before if it had one. */
void attempt_assign(struct core *core, struct job *job, const char *flavor, const struct vec *slices);

/* Opens the next attempt on a full set. */
void attempt_claim(struct core *core, struct job *job);

/* Whether a JobSet that is made from the present spec would not be the one that the claim describes. */
bool attempt_is_outdated(struct core *core, const struct job *job);

/* Takes back a claim for which no JobSet can exist. */
void attempt_withdraw(struct core *core, struct job *job);

void attempt_note_jobset(struct core *core, struct job *job);
void attempt_note_ready(struct core *core, struct job *job);
void attempt_note_first_step(struct core *core, struct job *job);

/* Starts to end the attempt, or changes why it is ending. */
void attempt_end(struct core *core, struct job *job, struct ending ending);

/* Enters the ending into the history. The job then holds its slices. */
void attempt_close(struct core *core, struct job *job);

void attempt_drop_slice(struct core *core, struct job *job, const char *slice_name);

/* Gives back all that the job holds or has reserved. */
void attempt_release(struct core *core, struct job *job, enum phase phase);

/* The same, for good. A failure has a reason, and success has none. */
void attempt_finish(struct core *core, struct job *job, const char *failure, const char *message);

/* Queues a failed job again, with a fresh budget. */
void attempt_revive(struct core *core, struct job *job);
