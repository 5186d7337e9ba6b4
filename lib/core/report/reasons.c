#include "core/report/reasons.h"

#include "core/report/explain.h"
#include "core/scheduler/feasibility.h"
#include "core/scheduler/pending.h"
#include "core/workload/record.h"
#include "util/str.h"

/* Between two scans, so that positions are renewed even while the fleet never rests. */
#define PAUSE_MS 200

static void outdate_subtree(struct quota_node *node)
{
    node->report->has_old_reasons = true;
    VEC_EACH(struct quota_node, child, &node->children)
        outdate_subtree(child);
}

void reasons_outdate_tree(struct reporter *reporter, struct quota_node *node)
{
    if (!node)
        return;
    reporter->scan.is_wanted = true;
    if (node->root->report->old_tree != reporter->ledger->tree_revision)
        outdate_subtree(node->root);
    node->root->report->old_tree = reporter->ledger->tree_revision;
}

void reasons_outdate_shapes(struct reporter *reporter, shape_set shapes)
{
    reporter->scan.is_wanted = true;
    reporter->scan.old_shapes |= shapes;
}

static void begin_scan(struct reporter *reporter)
{
    struct reason_scan *scan = &reporter->scan;
    VEC_EACH(struct quota_node, node, &reporter->ledger->nodes) {
        node->report->scanned_shapes = node->report->has_old_reasons ? ALL_SHAPES : scan->old_shapes;
        node->report->has_old_reasons = false;
        node->report->old_tree = 0;
    }
    *scan = (struct reason_scan){.is_under_way = true};
}

/* Returns whether it has queued the job. */
static bool scan_entry(struct reporter *reporter, struct quota_node *queue, size_t position)
{
    enum wait wait = pending_new_likely_wait(reporter->scheduler, queue, position);
    if (wait == WAIT_NONE)
        return false;
    struct job *job = queue->pending->entries.at[position].job;
    const struct condition *told = condition_find(record_latest(job)->conditions, ADMITTED);
    if (told && str_eq(told->reason, explain_reason(wait)))
        return false;
    pending_request_status(job);
    workqueue_add(reporter->workqueue, &job->work);
    return true;
}

static void continue_scan(struct reporter *reporter)
{
    struct reason_scan *scan = &reporter->scan;
    size_t jobs_left = step_batch(reporter->step), entries_left = jobs_left * jobs_left / 2 + 1;
    for (struct quota_node *queue; (queue = vec_get(&reporter->ledger->nodes, scan->queue));
         scan->queue++, scan->entry = 0) {
        const struct entries *entries = &queue->pending->entries;
        shape_set shapes = queue->report->scanned_shapes;
        for (; shapes && scan->entry < entries->len; scan->entry++) {
            if (!jobs_left || !entries_left--)
                return;
            if (entries->at[scan->entry].demand->shape & shapes)
                jobs_left -= scan_entry(reporter, queue, scan->entry);
        }
    }
    scan->is_under_way = false;
    scan->next_ms = reporter->step->now_ms + PAUSE_MS;
}

void reasons_scan(struct reporter *reporter)
{
    struct reason_scan *scan = &reporter->scan;
    struct step *step = reporter->step;
    if (!reporter->scheduler->pending.len)
        scan->is_under_way = false;
    /* Every outcome brings a step, so a backlog needs no time of its own. */
    if (!reporter->scheduler->pending.len || explain_is_silent(reporter) ||
        workqueue_is_behind(reporter->workqueue) ||
        reporter->workqueue->backlogs[URGENCY_LABELS].len > step_batch(step))
        return;
    if (!scan->is_under_way && scan->is_wanted && refresh_due_or_requeue(step, scan->next_ms))
        begin_scan(reporter);
    if (!scan->is_under_way)
        return;
    continue_scan(reporter);
    refresh_due_or_requeue(step, step->now_ms + 1);
}
