/* Whose turn it is among the heads of the pending queues. */
#pragma once

#include "core/scheduler/fair.h"

/* Trees share no quota, so the one with the most urgent head goes first. NULL if no queue has a head. */
struct quota_node *heads_most_urgent_tree(const struct vec *queues);

/* The head to serve next in that tree, all of whose heads have plans. */
struct head *heads_winner(struct ledger *ledger, const struct vec *queues, struct quota_node *root);

/* A job fares no better than one ahead of it that asks for the same, so only the first needs a plan. */
void head_note_inadmissible(struct scheduler *scheduler, struct head *head, struct job *job);
const struct job *head_inadmissible_twin(const struct scheduler *scheduler, const struct head *head,
                                         const struct job *job);
