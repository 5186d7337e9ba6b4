#include "core/report/sweep.h"

#include "core/report/explain.h"
#include "core/scheduler/pending.h"

#define PAUSE_MS 50
enum { MESSAGES_PER_STEP = 8, SWEEPS_PER_INTERVAL = 4 };

/* When the next batch is due. Every outcome brings a step, so a backlog needs no time of its own. */
static int64_t next_batch_ms(const struct reporter *reporter)
{
    const struct sweep *sweep = &reporter->sweep;
    const struct backlog *backlogs = reporter->workqueue->backlogs;
    if (!reporter->scheduler->pending.len || reporter->scan.is_under_way ||
        workqueue_is_behind(reporter->workqueue) ||
        backlogs[URGENCY_LABELS].len + backlogs[URGENCY_DETAIL].len > step_batch(reporter->step))
        return NEVER_MS;
    if (sweep->is_under_way || sweep->changes != reporter->step->changes)
        return sweep->next_ms;
    return sweep->again_ms ? MAX(sweep->next_ms, sweep->again_ms) : NEVER_MS;
}

/* Queue by queue, since the jobs of one share most of the work. Returns whether any are left. */
static bool queue_batch(struct reporter *reporter)
{
    struct sweep *sweep = &reporter->sweep;
    size_t left = step_batch(reporter->step);
    for (struct quota_node *queue; (queue = vec_get(&reporter->ledger->nodes, sweep->queue));
         sweep->queue++, sweep->entry = 0) {
        for (; sweep->entry < queue->pending->entries.len; sweep->entry++) {
            if (!left--)
                return true;
            struct job *job = queue->pending->entries.at[sweep->entry].job;
            if (job) {
                pending_request_status(job);
                workqueue_add(reporter->workqueue, &job->work);
            }
        }
    }
    return false;
}

/* Among many pending jobs none of a batch is in the processor's cache. Each loop needs the one before. */
static void prefetch(const struct vec *batch)
{
    VEC_EACH(struct work_item, item, batch)
        mem_prefetch(job_of_item(item), sizeof(struct job));
    VEC_EACH(struct work_item, item, batch)
        mem_prefetch(job_of_item(item)->spec, sizeof(struct tpu_job));
    VEC_EACH(struct work_item, item, batch) {
        const struct tpu_job *spec = job_of_item(item)->spec;
        mem_prefetch(spec->status, sizeof *spec->status);
        mem_prefetch(spec->object.namespace, 1);
        mem_prefetch(spec->queue, 1);
    }
    VEC_EACH(struct work_item, item, batch) {
        const struct record *status = job_of_item(item)->spec->status;
        mem_prefetch(status->conditions.at, status->conditions.len * sizeof(struct condition));
        mem_prefetch(status->queue, 1);
    }
}

void sweep_begin(struct reporter *reporter)
{
    struct sweep *sweep = &reporter->sweep;
    sweep->messages_left = MESSAGES_PER_STEP;
    /* Those that wait for slices to change hands stay queued, and would pile up. */
    if (next_batch_ms(reporter) > reporter->step->now_ms || explain_is_silent(reporter))
        return;
    if (!sweep->is_under_way) {
        sweep->changes = reporter->step->changes;
        sweep->again_ms = 0;
        sweep->queue = sweep->entry = 0;
    }
    const struct vec *queued = &reporter->workqueue->queued;
    size_t others = queued->len;
    sweep->is_under_way = queue_batch(reporter);
    if (queued->len > others)
        prefetch(&(struct vec){.at = queued->at + others, .len = queued->len - others});
    sweep->next_ms = reporter->step->now_ms + PAUSE_MS;
}

void sweep_end(struct reporter *reporter)
{
    int64_t time_ms = next_batch_ms(reporter);
    if (time_ms != NEVER_MS && !explain_is_silent(reporter))
        refresh_due_or_requeue(reporter->step, MAX(time_ms, reporter->step->now_ms + 1));
}

bool sweep_allows_message(struct reporter *reporter, int64_t explained_ms, int64_t interval_ms)
{
    struct sweep *sweep = &reporter->sweep;
    bool is_due = explained_ms + interval_ms <= reporter->step->now_ms;
    if (is_due && sweep->messages_left) {
        sweep->messages_left--;
        return true;
    }
    int64_t again_ms =
        is_due ? reporter->step->now_ms
               : MAX(explained_ms + interval_ms, reporter->step->now_ms + interval_ms / SWEEPS_PER_INTERVAL);
    sweep->again_ms = sweep->again_ms ? MIN(sweep->again_ms, again_ms) : again_ms;
    return false;
}

void sweep_again(struct reporter *reporter)
{
    reporter->sweep.changes = 0;
}
