#include "core/scheduler/pending.h"

#include "core/scheduler/backfill.h"
#include "core/scheduler/feasibility.h"
#include "core/scheduler/job_limits.h"
#include "core/scheduler/retry.h"
#include "core/types/match.h"
#include "core/workload/dry_run.h"
#include "core/workload/record.h"

enum wait pending_obstacle(struct step *step, const struct job *job)
{
    if (job->request.suspend)
        return WAIT_SUSPENDED;
    if (job->problem.reason)
        return WAIT_NOT_ACCEPTED;
    if (!job->queue)
        return WAIT_NO_QUEUE;
    if (!quota_node_is_active(job->queue))
        return WAIT_QUEUE_STOPPED;
    if (!job->namespace || !requirements_hold(job->queue->spec->namespace_selector, job->namespace->labels))
        return WAIT_NAMESPACE;
    return due_or_requeue(step, job->record->not_before_ms) ? WAIT_NONE : WAIT_BACK_OFF;
}

static void recount(struct quota_node *queue, int change)
{
    if (!queue)
        return;
    queue->pending->pending_jobs += change;
    queue->root->pending->recounts++;
}

static void count_pending(struct job *job, struct quota_node *queue)
{
    if (job->pending->counted_in == queue)
        return;
    recount(job->pending->counted_in, -1);
    recount(queue, 1);
    job->pending->counted_in = queue;
}

static void count_waiting(struct scheduler *scheduler, struct job *job, bool waits)
{
    scheduler->waiting_jobs = scheduler->waiting_jobs + waits - job->pending->counts_as_waiting;
    job->pending->counts_as_waiting = waits;
    count_pending(job, waits && !job->request.suspend ? job->queue : NULL);
}

/* An entry that comes or goes matters to other jobs only if it may get a backfill reservation. */
static void note_new_terms(struct scheduler *scheduler, const struct queue_entry *old,
                           const struct queue_entry *new)
{
    if (old->overdue || new->overdue)
        scheduler->backfills_are_current = false;
    if (!new->needs_status)
        retry_queue(new->queue);
}

static void count_needing_status(const struct queue_entry *old, const struct queue_entry *new)
{
    if (old->queue)
        old->queue->pending->needing_status -= old->needs_status;
    if (new->queue)
        new->queue->pending->needing_status += new->needs_status;
}

/* Returns whether anything but its need for a status has changed. */
static bool replace_entry(struct scheduler *scheduler, struct job *job, struct queue_entry new)
{
    struct queue_entry *old = &job->pending->entry;
    bool same_place = old->queue == new.queue && rank_order(&old->rank, &new.rank) == 0;
    bool same_terms = same_place && old->demand == new.demand && old->slices == new.slices &&
                      old->stay_ms == new.stay_ms && old->overdue == new.overdue &&
                      old->is_limited == new.is_limited;
    bool moves_others = !same_terms || old->hardware != new.hardware || old->cannot_run != new.cannot_run;
    new.is_due |= new.needs_status && (!same_terms || old->is_due);
    if (!moves_others && old->needs_status == new.needs_status && old->is_due == new.is_due &&
        old->awaits_check == new.awaits_check)
        return false;
    if (!same_terms)
        note_new_terms(scheduler, old, &new);
    if (moves_others && old->queue)
        old->queue->pending->has_positions = false;
    if (moves_others && new.queue)
        new.queue->pending->has_positions = false;
    scheduler->overdue_jobs = scheduler->overdue_jobs + new.overdue - old->overdue;
    scheduler->unchecked_jobs = scheduler->unchecked_jobs + new.awaits_check - old->awaits_check;
    count_needing_status(old, &new);
    if (same_place && new.queue) {
        struct queue_entry *listed = entries_find(&new.queue->pending->entries, old);
        new.likely_wait = listed->likely_wait;
        new.position = listed->position;
        *listed = new;
        if (moves_others || old->awaits_check != new.awaits_check)
            *entries_find(&scheduler->pending, old) = new;
    } else if (old->queue) {
        entries_remove(&old->queue->pending->entries, old);
        entries_remove(&scheduler->pending, old);
    }
    if (!same_place && new.queue) {
        entries_add(&new.queue->pending->entries, &new);
        entries_add(&scheduler->pending, &new);
    }
    *old = new;
    return moves_others;
}

bool pending_is_special(const struct job *job)
{
    return job->record->reservation.flavor || job->entry.owned->workers.len || job->entry.owned->capacity.len;
}

/* Where slices are formed on demand, all shapes are made of the same cubes. */
static uint32_t hardware_of(const struct fleet *fleet, const struct shape *shape)
{
    bool is_formed = fleet->has_cubes && str_eq(shape->generation, CUBE_GENERATION);
    return (uint32_t)str_hash(str_hash(0, shape->generation), is_formed ? NULL : shape->topology);
}

static bool was_told_it_cannot_run(const struct job *job)
{
    static const char *const reasons[] = {NO_MATCHING_SLICES, EXCEEDS_QUOTA, JOB_LIMIT};
    const struct condition *told = condition_find(record_stored(job)->conditions, ADMITTED);
    return told && str_index(told->reason, reasons, ARRAY_LEN(reasons)) >= 0;
}

static struct queue_entry entry_for(struct scheduler *scheduler, struct job *job, bool awaits_check)
{
    struct step *step = scheduler->step;
    const struct tpu_queue *queue = job->queue->spec;
    bool is_special = pending_is_special(job);
    if (is_special)
        requeue_next_step(step);
    return (struct queue_entry){
        .job = job,
        .queue = job->queue,
        .demand = job->acceptance.demand,
        .rank = job_rank_of(job),
        .slices = job_size(job),
        .stay_ms = backfill_stay_ms(job),
        .overdue = queue->strategy == STRATEGY_BACKFILL &&
                   due_or_requeue(step, job->record->since_ms + queue->reserve_after_ms),
        .hardware =
            queue->strategy == STRATEGY_STRICT_FIFO ? 0 : hardware_of(scheduler->fleet, &job->request.shape),
        .is_limited = job_limits_apply(job),
        .cannot_run = queue->strategy != STRATEGY_STRICT_FIFO && was_told_it_cannot_run(job),
        .awaits_check = awaits_check,
        .needs_status = job->pending->needs_status || is_special,
        .is_due = job->pending->is_due || is_special,
    };
}

bool pending_update(struct scheduler *scheduler, struct job *job)
{
    bool waits = job_is_waiting(job);
    count_waiting(scheduler, job, waits);
    if (waits) {
        job->pending->obstacle.wait = pending_obstacle(scheduler->step, job);
        /* The watch of namespaces has yet to deliver it. */
        if (!job->namespace)
            job_defer(job);
    }
    bool stands = waits && job->pending->obstacle.wait == WAIT_NONE;
    bool awaits_check = dry_run_postpone(scheduler->workloads, job, stands);
    /* A status that is written anyway, as when its turn in a backlog has come, might as well be up to date.
     */
    const struct record *latest = record_latest(job);
    if (stands && (latest->phase == PHASE_NONE ? job->work.backlog != NULL
                                               : !layout_equal(&record_layout, job->record, latest)))
        pending_request_try(job);
    if (stands && job->record->unplaced.slices.len != latest->unplaced.slices.len)
        scheduler->backfills_are_current = false;
    return replace_entry(scheduler, job,
                         stands ? entry_for(scheduler, job, awaits_check) : (struct queue_entry){0});
}

bool pending_remove(struct scheduler *scheduler, struct job *job)
{
    count_waiting(scheduler, job, false);
    return replace_entry(scheduler, job, (struct queue_entry){0});
}

void pending_status_done(struct scheduler *scheduler, struct job *job)
{
    job->pending->needs_status = job->pending->is_due = false;
    struct queue_entry entry = job->pending->entry;
    entry.needs_status = entry.is_due = false;
    replace_entry(scheduler, job, entry);
}

void pending_sort(struct scheduler *scheduler)
{
    if (!scheduler->pending.holes && scheduler->pending.sorted == scheduler->pending.len)
        return;
    entries_sort(&scheduler->pending);
    VEC_EACH(struct quota_node, node, &scheduler->ledger->nodes)
        entries_sort(&node->pending->entries);
}

static void count_positions(struct step *step, struct entries *entries)
{
    struct line {
        uint32_t hardware, length;
    } *line = NULL;
    struct vec lines = {0};
    for (size_t i = 0; i < entries->len; i++) {
        struct queue_entry *entry = &entries->at[i];
        for (size_t next = 0; next <= lines.len && !(line && line->hardware == entry->hardware); next++)
            line = vec_get(&lines, next);
        if (!line) {
            line = arena_copy(step->scratch, &(struct line){.hardware = entry->hardware}, 1, sizeof *line);
            step_push(step, &lines, line);
        }
        entry->position = line->length + 1;
        line->length += !entry->cannot_run;
    }
}

int64_t pending_position(struct step *step, const struct job *job)
{
    struct pending_queue *queue = job->queue->pending;
    enum wait wait = job->pending->obstacle.wait;
    if (job->queue->spec->strategy != STRATEGY_STRICT_FIFO && wait >= WAIT_LIMIT && wait <= WAIT_CEILING)
        return 0;
    if (!queue->has_positions)
        count_positions(step, &queue->entries);
    queue->has_positions = true;
    return entries_find(&queue->entries, &job->pending->entry)->position;
}

enum wait pending_new_likely_wait(struct scheduler *scheduler, struct quota_node *queue, size_t position)
{
    struct queue_entry *entry = &queue->pending->entries.at[position];
    enum wait wait = entry_is_at_limit(scheduler, entry) ? WAIT_LIMIT
                     : position && queue->spec->strategy == STRATEGY_STRICT_FIFO
                         ? WAIT_TURN
                         : likely_wait(scheduler, entry);
    if (wait == entry->likely_wait)
        return WAIT_NONE;
    entry->likely_wait = (unsigned char)wait;
    return wait;
}

void pending_begin(struct job *job)
{
    job->pending->obstacle = (struct obstacle){0};
}

void pending_request_status(struct job *job)
{
    job->pending->needs_status = true;
}

void pending_request_try(struct job *job)
{
    job->pending->needs_status = job->pending->is_due = true;
}

void pending_check_next(struct scheduler *scheduler)
{
    const struct workqueue *workqueue = scheduler->workqueue;
    /* Every outcome brings a step, so a backlog needs no time of its own. */
    if (!scheduler->unchecked_jobs || workqueue_is_behind(workqueue) ||
        workqueue->backlogs[URGENCY_LABELS].len || !dry_run_has_free_turn(scheduler->workloads))
        return;
    const struct queue_entry *entry = scheduler->pending.at;
    while (!entry->awaits_check)
        entry++;
    dry_run_take_turn(scheduler->workloads, entry->job);
    refresh_due_or_requeue(scheduler->step, scheduler->step->now_ms + 1);
}
