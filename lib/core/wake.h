/* Which jobs a step visits. A job sleeps until there is news of it, of its pods or of its slices, until a
 * time that it asked for, or until there is room for a write that it wished for. Whatever else a visit
 * depends on must call core_stay_awake(). The simulation checks this against steps that skip nothing. */
#pragma once

#include "core/model.h"

typedef void visit_fn(struct core *core, struct job *job);

/* The next step visits it, or what is left of the present one does. Its record may then be edited. */
void wake_job(struct core *core, struct job *job);

/* The same, because something that its status may tell of has changed. */
void wake_with_news(struct core *core, struct job *job);

/* For what changes seldom and may concern anyone: the next step is a full pass. */
void wake_everything(struct core *core);

/* The slice is shown anew, and its holders are visited. */
void wake_slice(struct core *core, struct slice *slice);

/* At once, whoever holds any of its hosts. */
void wake_holders(struct core *core, const struct slice *slice);

void wake_forget(struct core *core, struct job *job);

/* A step calls these in order, and wake_each() once for each of its phases. `prepare` starts every visit,
 * also of jobs that are woken later. */
void wake_those_due(struct core *core);
void wake_begin(struct core *core, visit_fn *prepare);
void wake_each_party(struct core *core, visit_fn *visit);
void wake_each(struct core *core, visit_fn *visit);
void wake_end(struct core *core);

/* When the first sleeping job is due. */
int64_t wake_next_ms(const struct core *core);

/* By serial. */
vec_order_fn wake_order;

void wake_fini(struct core *core);
