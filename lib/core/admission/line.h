/* Who may stand in line, and whose turn it is. */
#pragma once

#include "core/admission/fair.h"

/* What keeps the job out of its queue's line, whatever there is to give. */
enum wait line_obstacle(struct core *core, const struct job *job);

/* Whether the job holds nothing and still wants to run. */
bool line_is_waiting(const struct job *job);

/* Gives the job the ticket that it should have, or else its obstacle. line_settle() must follow these two. */
void line_join(struct core *core, struct job *job);
void line_leave(struct core *core, struct job *job);
void line_settle(struct core *core);

/* Whether it has what no ticket tells of: a reservation, or pods on some slice. It is then always attended
 * to. */
bool line_is_special(const struct job *job);

/* It has been told why it waits. */
void line_dismiss(struct core *core, struct job *job);

/* From 1, in its queue. */
int64_t line_position(const struct job *job);

/* Takes every ticket back, before the trees go. */
void line_dissolve(struct core *core);

/* The head to serve next among these queues, or NULL. */
struct head *line_next(struct core *core, const struct vec *queues);

/* A job fares no better than one ahead of it that asks for the same, so only the first need be graded. */
void line_park(struct core *core, struct head *head, struct job *job);
const struct job *line_parked_twin(const struct core *core, const struct head *head, const struct job *job);
