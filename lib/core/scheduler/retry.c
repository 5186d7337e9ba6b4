#include "core/scheduler/retry.h"

#include "core/workload/record.h"

void retry_queue(struct quota_node *queue)
{
    if (queue)
        queue->pending->is_due = true;
}

static void retry_subtree(struct quota_node *node)
{
    retry_queue(node);
    VEC_EACH(struct quota_node, child, &node->children)
        retry_subtree(child);
}

void retry_tree(struct scheduler *scheduler, struct quota_node *node)
{
    scheduler->backfills_are_current = false;
    if (node && node->root->pending->due_tree != scheduler->ledger->tree_revision) {
        node->root->pending->due_tree = scheduler->ledger->tree_revision;
        retry_subtree(node->root);
    }
}

void retry_shapes(struct scheduler *scheduler, shape_set shapes)
{
    scheduler->backfills_are_current = false;
    scheduler->due_shapes |= shapes;
}

void retry_all(struct scheduler *scheduler)
{
    retry_shapes(scheduler, ALL_SHAPES);
}

shape_set retry_shapes_of(const struct fleet *fleet, const struct job *job)
{
    return fleet->has_subslices || !job->acceptance.demand ? ALL_SHAPES : job->acceptance.demand->shape;
}

void retry_rivals(struct scheduler *scheduler, const struct job *job)
{
    retry_tree(scheduler, job->queue);
    retry_shapes(scheduler, retry_shapes_of(scheduler->fleet, job));
}

void retry_review_claim(struct scheduler *scheduler, struct job *job)
{
    struct pending_job *pending = job->pending;
    bool is_leaving = job->has_claim && job_is_leaving(job);
    bool has_changed = job->has_claim != pending->had_claim || is_leaving != pending->was_leaving ||
                       (job->has_claim && !layout_equal(&record_layout, job->record, record_latest(job)));
    pending->had_claim = job->has_claim;
    pending->was_leaving = is_leaving;
    if (!has_changed)
        return;
    retry_rivals(scheduler, job);
    /* Its own visit has yet to see what the pass has given it. */
    requeue_next_step(scheduler->step);
}

bool retry_is_due(const struct scheduler *scheduler, const struct job *job)
{
    return !job->queue || job->queue->pending->is_due ||
           scheduler->due_shapes & retry_shapes_of(scheduler->fleet, job);
}
