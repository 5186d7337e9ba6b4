#include "core/scheduler/admit.h"

#include "core/scheduler/backfill.h"
#include "core/scheduler/feasibility.h"
#include "core/scheduler/heads.h"
#include "core/scheduler/holders.h"
#include "core/scheduler/job_limits.h"
#include "core/scheduler/pending.h"
#include "core/scheduler/plan.h"
#include "core/scheduler/preempt.h"
#include "core/scheduler/resize.h"
#include "core/scheduler/retry.h"

enum { MOST_PREFETCHED = 64 }; /* entries of a queue; the processor itself keeps ahead in a longer one */

static void serve_provisioner(struct pass *pass, struct job *job)
{
    struct plan plan = plan_for(pass->scheduler, job, true);
    job->pending->obstacle.wait = WAIT_PROVIDER;
    if (plan.grade >= GRADE_PROVISION)
        grant_carry_out(pass, job, &plan);
}

/* A job whose status cannot be written must not keep others from what it cannot take. */
static bool is_writable(struct step *step, struct job *job)
{
    return !job->entry.backoff.refused || backoff_allows(step, &job->entry.backoff) ||
           job->entry.backoff.in_flight;
}

static void block_queue(struct quota_node *queue, const struct job *blocker)
{
    for (; queue->pending->head->next < queue->pending->entries.len; queue->pending->head->next++) {
        const struct queue_entry *entry = &queue->pending->entries.at[queue->pending->head->next];
        if (entry->needs_status && !entry->job->allocation.account)
            entry->job->pending->obstacle = (struct obstacle){.wait = WAIT_TURN, .ahead = blocker};
    }
    queue->pending->head->job = NULL;
}

static bool is_worth_a_plan(struct scheduler *scheduler, const struct queue_entry *entry)
{
    return (entry->needs_status && pending_is_special(entry->job)) || may_be_feasible(scheduler, entry);
}

static bool would_be_served(struct scheduler *scheduler, struct job *job)
{
    struct requeue requeue = *scheduler->step->requeue;
    bool is_served = !job->allocation.account && is_writable(scheduler->step, job) &&
                     plan_for(scheduler, job, true).grade >= GRADE_PREEMPT;
    *scheduler->step->requeue = requeue;
    return is_served;
}

/* Only a search for victims tells a job that minRunSeconds or a PodDisruptionBudget keeps it from preempting.
 */
static bool may_meet_protection(const struct scheduler *scheduler, const struct queue_entry *entry)
{
    return entry->queue->root->has_min_run || map_len(&scheduler->cache->tables[KIND_BUDGET].entries);
}

static bool is_inadmissible(const struct pass *pass, const struct queue_entry *entry)
{
    if (entry->is_due || (entry->needs_status && may_meet_protection(pass->scheduler, entry)))
        return false;
    return !pass->decisions && !(entry->demand->shape & pass->due_shapes) &&
           !entry->queue->pending->head->is_due;
}

/* A plan costs far more than the bound, and most heads lose their slices before their tree's turn. */
enum effort { UNTIL_FEASIBLE, UNTIL_PLANNED };

/* Moves on to the next job for which something can be done. What fails now would fail later in the pass too.
 */
static void advance(struct pass *pass, struct quota_node *queue, enum effort effort)
{
    struct scheduler *scheduler = pass->scheduler;
    struct head *head = queue->pending->head;
    bool strict = queue->spec->strategy == STRATEGY_STRICT_FIFO;
    while (head->next < queue->pending->entries.len) {
        const struct queue_entry *entry = &queue->pending->entries.at[head->next++];
        struct job *job = head->job = entry->job;
        if (entry_is_at_limit(scheduler, entry)) {
            job->pending->obstacle = (struct obstacle){.wait = WAIT_LIMIT};
            continue;
        }
        bool is_feasible = ((strict || !is_inadmissible(pass, entry)) && is_worth_a_plan(scheduler, entry)) ||
                           (scheduler->step->options.skip_nothing && would_be_served(scheduler, job));
        if (!is_feasible && !strict && !entry->needs_status)
            continue;
        head->graded = pass->decisions;
        head->lacks_plan = is_feasible && !strict && effort == UNTIL_FEASIBLE;
        if (head->lacks_plan)
            return;
        if (strict && job->record->reservation.victims.len) {
            block_queue(queue, job);
        } else if (!job->allocation.account && is_writable(scheduler->step, job)) {
            const struct job *twin = head_inadmissible_twin(scheduler, head, job);
            head->plan = twin ? (struct plan){.obstacle = twin->pending->obstacle}
                              : plan_for(scheduler, job, is_feasible);
            job->pending->obstacle = head->plan.obstacle;
            if (head->plan.grade >= (strict ? GRADE_NO_VICTIMS : GRADE_PREEMPT))
                return;
            if (strict)
                block_queue(queue, job);
            else if (!twin)
                head_note_inadmissible(scheduler, head, job);
        }
    }
    head->job = NULL;
}

/* When one slice comes free, every queue may have a job for it. Those that lose need no turn to find that
 * out. */
static void drop_losers(struct pass *pass)
{
    size_t kept = 0;
    VEC_EACH(struct quota_node, queue, &pass->queues) {
        struct head *head = queue->pending->head;
        if (head->job && head->graded != pass->decisions && queue->spec->strategy != STRATEGY_STRICT_FIFO &&
            !is_worth_a_plan(pass->scheduler, &queue->pending->entries.at[head->next - 1])) {
            head->next--;
            advance(pass, queue, UNTIL_FEASIBLE);
        }
        head->competes = false;
        if (head->job)
            pass->queues.at[kept++] = queue;
    }
    pass->queues.len = kept;
}

/* A stuck head that could not take its quota back from borrowers keeps them out instead. */
static void hold_quota(struct ledger *ledger, const struct job *job, const struct plan *plan)
{
    const struct account *account = plan->account;
    int64_t limit = account->borrowing_limit;
    int64_t unused = account->total - account->used[VIEW_DECIDED];
    if (plan->level > 0)
        unused = limit == UNSET ? job->record->chips : unused + limit;
    /* One that waits for its turn must not hold up the job whose turn it is. */
    if (job->queue->spec->reclaim != PREEMPT_ANY && plan->obstacle.wait != WAIT_TURN)
        ledger_charge(ledger, plan->account, MAX(MIN(job->record->chips, unused), 0));
}

static void serve_head(struct pass *pass, struct head *head)
{
    struct job *job = head->job;
    struct quota_node *queue = job->queue;
    if (head->graded != pass->decisions) {
        head->next--;
    } else if (head->plan.grade == GRADE_NO_VICTIMS) {
        hold_quota(pass->scheduler->ledger, job, &head->plan);
        block_queue(queue, job);
        retry_tree(pass->scheduler, queue);
        pass->has_held_quota = true;
        pass_note_decision(pass);
    } else {
        workqueue_add(pass->scheduler->workqueue, &job->work);
        pending_request_try(job);
        job->pending->obstacle = (struct obstacle){0};
        grant_carry_out(pass, job, &head->plan);
        if (head->plan.victims.len && queue->spec->strategy == STRATEGY_STRICT_FIFO)
            block_queue(queue, job);
    }
    if (!pass_has_claimed_enough(pass))
        advance(pass, queue, UNTIL_PLANNED);
}

/* Returns whether any head of that tree lacked a plan. */
static bool plan_heads(struct pass *pass, const struct quota_node *root)
{
    bool any = false;
    VEC_EACH(struct quota_node, queue, &pass->queues) {
        struct head *head = queue->pending->head;
        if (queue->root != root || !head->job || !head->lacks_plan)
            continue;
        head->next--;
        advance(pass, queue, UNTIL_PLANNED);
        any = true;
    }
    return any;
}

static struct head *next_head(struct pass *pass)
{
    drop_losers(pass);
    struct quota_node *root = heads_most_urgent_tree(&pass->queues);
    while (root && plan_heads(pass, root))
        root = heads_most_urgent_tree(&pass->queues);
    return root ? heads_winner(pass->scheduler->ledger, &pass->queues, root) : NULL;
}

/* Reservations and full sets are the jobs' own already, so their order does not matter. */
static void serve_entitled(struct pass *pass)
{
    struct scheduler *scheduler = pass->scheduler;
    VEC_EACH(struct job, job, &scheduler->workloads->active) {
        const struct reservation *reservation = &job->record->reservation;
        pass->has_touched_ledger |= reservation->flavor || job->record->stage == STAGE_HOLDING;
        if (reservation->flavor && !reservation->method && !record_is_open(job->record))
            grant_reserved(scheduler, job);
        bool is_entitled =
            reservation->method || (job->record->stage == STAGE_HOLDING && !reservation->flavor);
        if (!is_entitled || job->is_victim)
            continue;
        if (job_slices_missing(job)) {
            step_push(scheduler->step, &pass->holders, job);
        } else {
            struct plan plan = holders_plan_in_place(scheduler, job);
            grant_claim(scheduler, job, &plan);
        }
    }
    vec_sort(&pass->holders, job_order);
}

static void serve_all(struct pass *pass)
{
    struct scheduler *scheduler = pass->scheduler;
    while (!(scheduler->cut_short = pass_has_claimed_enough(pass))) {
        struct head *head = next_head(pass);
        struct job *holder = vec_get(&pass->holders, pass->served_holders);
        if (!head && !holder)
            return;
        /* If all were deferred, the writes that they wait for bring a step. */
        scheduler->cut_short = pass->grants == step_batch(scheduler->step);
        if (scheduler->cut_short)
            return;
        if (holder && (!head || holder->record->priority >= head->job->record->priority)) {
            pass->served_holders++;
            if (!holder->is_victim)
                (holder->record->stage == STAGE_HOLDING ? holders_serve : serve_provisioner)(pass, holder);
        } else {
            serve_head(pass, head);
        }
    }
}

static bool is_worth_a_look(const struct pass *pass, const struct quota_node *queue)
{
    const struct pending_queue *pending = queue->pending;
    return pending->entries.len &&
           (pending->is_due || pending->needing_status || pass->due_shapes ||
            queue->spec->strategy == STRATEGY_STRICT_FIFO || pass->scheduler->step->options.skip_nothing);
}

/* Takes over what has been marked for a retry. From here on, marks are for the next pass. */
static void find_heads(struct pass *pass)
{
    struct scheduler *scheduler = pass->scheduler;
    VEC_EACH(struct job, holder, &pass->holders)
        holder->pending->is_inadmissible &= !retry_is_due(scheduler, holder);
    pass->due_shapes = scheduler->due_shapes;
    scheduler->due_shapes = 0;
    VEC_EACH(struct quota_node, queue, &scheduler->ledger->nodes) {
        struct pending_queue *pending = queue->pending;
        pending->head = NULL;
        if (is_worth_a_look(pass, queue) && !workqueue_is_behind(scheduler->workqueue)) {
            pending->head = arena_alloc(scheduler->step->scratch, 1, sizeof *pending->head);
            pending->head->is_due = pending->is_due;
            step_push(scheduler->step, &pass->queues, queue);
            mem_prefetch(pending->entries.at,
                         MIN(pending->entries.len, MOST_PREFETCHED) * sizeof *pending->entries.at);
            advance(pass, queue, UNTIL_FEASIBLE);
        }
        pending->is_due = false;
        pending->due_tree = 0;
    }
}

static void run_pass(struct pass *pass)
{
    struct scheduler *scheduler = pass->scheduler;
    scheduler->leaving_jobs = scheduler->next_victims = (struct vec){0};
    scheduler->cut_short = false;
    serve_entitled(pass);
    VEC_EACH(struct job, job, &scheduler->workloads->active)
        if (record_is_admitted(job->record))
            preempt_note_leaving(scheduler, job);
    if (!workqueue_is_behind(scheduler->workqueue))
        backfill_begin_pass(scheduler);
    find_heads(pass);
    serve_all(pass);
    if (!scheduler->cut_short)
        pass->has_touched_ledger |= resize_running_jobs(scheduler);
    for (size_t i = 0; scheduler->cut_short && i < pass->queues.len; i++)
        retry_queue(pass->queues.at[i]);
    /* Until every job is in its pending queue, the order is not known, and only recoveries are served. */
    if (workqueue_is_behind(scheduler->workqueue)) {
        scheduler->cut_short = true;
        retry_all(scheduler);
    }
}

bool admit_pass(struct scheduler *scheduler)
{
    struct step *step = scheduler->step;
    struct pass pass = {.scheduler = scheduler};
    if (scheduler->retry_all_ms <= step->now_ms)
        retry_all(scheduler);
    /* The jobs that are skipped still wait for the times that they asked for. */
    struct requeue requeue = NO_REQUEUE, *outer = step_visit(step, &requeue);
    requeue.due_ms = scheduler->due_shapes == ALL_SHAPES ? NEVER_MS : scheduler->retry_all_ms;
    bool is_busy = backfill_will_try_all(scheduler);
    run_pass(&pass);
    step_visit(step, outer);
    scheduler->retry_all_ms = requeue.due_ms;
    due_or_requeue(step, scheduler->cut_short && pass.claims ? step->now_ms + 1 : requeue.due_ms);
    refresh_due_or_requeue(step, requeue.refresh_ms);
    is_busy |= pass.due_shapes != 0;
    if (!is_busy || !scheduler->busy_since_ms)
        scheduler->busy_since_ms = is_busy ? step->now_ms : 0;
    return pass.has_touched_ledger;
}
