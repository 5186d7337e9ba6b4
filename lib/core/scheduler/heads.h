/* Whose turn it is among the heads of the pending queues. */
#pragma once

#include "core/scheduler/fair.h"

/* The head to serve next among these queues, or NULL. */
struct head *heads_next(struct ledger *ledger, const struct vec *queues);

/* A job fares no better than one ahead of it that asks for the same, so only the first needs a plan. */
void head_note_inadmissible(struct scheduler *scheduler, struct head *head, struct job *job);
const struct job *head_inadmissible_twin(const struct scheduler *scheduler, const struct head *head,
                                         const struct job *job);
