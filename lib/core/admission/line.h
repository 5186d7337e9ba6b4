/* Who may stand in line, and whose turn it is. */
#pragma once

#include "core/admission/fair.h"

/* What keeps the job out of its queue's line, whatever there is to give. */
enum wait line_obstacle(struct core *core, const struct job *job);

/* Whether the job holds nothing and still wants to run. */
bool line_is_waiting(const struct job *job);

/* Fills each queue's line, and gives every other waiting job its obstacle. */
void line_form(struct core *core);

/* The head to serve next among these queues, or NULL. */
struct head *line_next(struct core *core, const struct vec *queues);

/* A job fares no better than one ahead of it that asks for the same, so only the first need be graded. */
void line_park(struct core *core, struct head *head, struct job *job);
const struct job *line_parked_twin(const struct core *core, const struct head *head, const struct job *job);
