/* Which pending jobs are worth another try. As in Kueue, a job for which nothing could be done is
 * inadmissible until something changes that it depends on: the quota and the admitted jobs of its tree of
 * cohorts, or the units of its shape. A pass skips the inadmissible. */
#pragma once

#include "core/scheduler/scheduler.h"

/* Each makes some jobs worth a try in the next pass. The first two accept NULL. */
void retry_queue(struct quota_node *queue);
void retry_tree(struct scheduler *scheduler, struct quota_node *node);
void retry_shapes(struct scheduler *scheduler, shape_set shapes);
void retry_all(struct scheduler *scheduler);

/* The shapes of all the units that share hosts with those that the job could hold. */
shape_set retry_shapes_of(const struct fleet *fleet, const struct job *job);

/* All that compete with the job, for quota or for units. */
void retry_rivals(struct scheduler *scheduler, const struct job *job);

/* The same if this visit has changed what the job claims, or whether it is leaving. Before and after the
 * pass, since a job that one pass admits can be preempted only by the next. */
void retry_review_claim(struct scheduler *scheduler, struct job *job);

/* Whether a job that is served apart from the pending queues is worth a try. */
bool retry_is_due(const struct scheduler *scheduler, const struct job *job);
