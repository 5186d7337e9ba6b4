#include "core/scheduler/admit.h"

#include "core/scheduler/backfill.h"
#include "core/scheduler/fair.h"
#include "core/scheduler/feasibility.h"
#include "core/scheduler/heads.h"
#include "core/scheduler/new_units.h"
#include "core/scheduler/pending.h"
#include "core/scheduler/place.h"
#include "core/scheduler/plan.h"
#include "core/scheduler/preempt.h"
#include "core/scheduler/reservation.h"
#include "core/scheduler/retry.h"
#include "core/workload/attempt.h"
#include "core/workload/dry_run.h"
#include "core/workload/provisioning.h"
#include "core/workload/record.h"

/* Each decision goes through the pending jobs once more, so the more there are, the fewer a step makes. */
enum { ENTRIES_PER_CLAIM = 1000 };

struct pass {
    struct scheduler *scheduler;
    struct vec queues;  /* that have a head */
    struct vec holders; /* that have their quota and lack part of their set, in order */
    size_t served_holders;
    shape_set due_shapes;
    uint64_t decisions;
    size_t grants, claims; /* those of them that give something out: sooner or later, and at once */
    bool has_touched_ledger;
    bool has_held_quota; /* since the backfill reservations were last made */
};

static void note_decision(struct pass *pass)
{
    pass->decisions++;
    pass->has_touched_ledger = true;
}

static void move_charge(struct ledger *ledger, struct job *job, struct account *account)
{
    ledger_allocate(ledger, &job->allocation, account, job->record.chips);
}

/* Keeps what the job will get from being given to those behind it in this pass. */
static void defer(struct ledger *ledger, struct job *job, const struct plan *plan)
{
    job_defer(job);
    VEC_EACH(struct unit, unit, &plan->units)
        ledger_set_next_holder(ledger, unit, job);
    if (!job->allocation.account)
        move_charge(ledger, job, plan->account);
}

/* Whether its quota is there once its victims have left, even if no release that is under way is ever stored.
 */
static bool has_confirmed_quota(struct ledger *ledger, const struct job *job, const struct plan *plan)
{
    if (job->record.stage == STAGE_HOLDING && job->allocation.account == plan->account)
        return true;
    int64_t own = job->allocation.account == plan->account ? job->record.chips : 0;
    size_t mark = ledger_begin(ledger);
    ledger_charge(ledger, plan->account, -own);
    jobs_release(ledger, &plan->victims);
    bool confirmed = job->record.chips <= quota_available(plan->account, VIEW_CONFIRMED);
    ledger_rollback(ledger, mark);
    return confirmed;
}

static bool can_claim_now(struct ledger *ledger, const struct job *job, const struct plan *plan)
{
    VEC_EACH(struct unit, unit, &plan->units)
        if (!place_is_ready(job, unit))
            return false;
    return has_confirmed_quota(ledger, job, plan);
}

static void claim(struct scheduler *scheduler, struct job *job, const struct plan *plan)
{
    retry_rivals(scheduler, job);
    bool is_checked = job->record.stage != STAGE_IDLE || dry_run_has_passed(scheduler->fleet, job);
    if (!is_checked || !can_claim_now(scheduler->ledger, job, plan) ||
        !new_units_are_confirmed(scheduler->step, job, &plan->units)) {
        defer(scheduler->ledger, job, plan);
        return;
    }
    struct record *record = &job->record;
    if (!job->allocation.account)
        attempt_set_backfill_deadline(job, backfill_deadline_ms(scheduler, job, plan));
    if (!record_is_admitted(record))
        ledger_add_admitted(scheduler->ledger, job, job->queue, ADMISSION_NEW);
    provisioning_note_claim(scheduler->step, job, &plan->units);
    attempt_assign(scheduler->ledger, job, plan->account ? plan->account->flavor : record->flavor,
                   &plan->units);
    attempt_claim(scheduler->step, job);
    move_charge(scheduler->ledger, job, plan->account);
}

/* A victim's claim must be stored before it is named. So must its ending: it might yet stay, and the
 * reservation would then evict it without any policy, or within its minRunSeconds. */
static bool has_unconfirmed_victim(const struct plan *plan)
{
    VEC_EACH(struct job, victim, &plan->victims) {
        const struct record *stored = record_stored(victim);
        if (!record_is_admitted(stored) || stored->attempt != victim->record.attempt ||
            stored->provisioning.serial != victim->record.provisioning.serial ||
            (record_is_live(stored) && !record_is_live(&victim->record)) ||
            (job_is_leaving(victim) && !job_is_departing(victim) && stored->stage != STAGE_ENDING))
            return true;
    }
    return false;
}

/* If this leader died now, the next would find such a unit held by a job that is no victim, and give up. */
static bool has_unconfirmed_vacancy(const struct job *job, const struct plan *plan)
{
    VEC_EACH(struct unit, unit, &plan->units)
        if (unit_previous_holder(unit, job))
            return true;
    return false;
}

static enum wait wait_for_reservation(struct scheduler *scheduler, const struct job *job)
{
    return reservation_evicts_nobody(scheduler, job) ? WAIT_DEPARTURES : WAIT_VICTIMS;
}

static void carry_out(struct pass *pass, struct job *job, const struct plan *outline)
{
    struct scheduler *scheduler = pass->scheduler;
    const struct plan complete = plan_with_units(scheduler, job, *outline), *plan = &complete;

    bool touches_backfills = backfill_is_touched(scheduler, job, plan);
    bool is_routine = plan->grade == GRADE_PROVISION && job->record.reservation.method;
    if (plan->grade == GRADE_FIT) {
        claim(scheduler, job, plan);
    } else if (plan->grade == GRADE_PROVISION &&
               (job->record.reservation.method || (dry_run_is_fresh(scheduler->fleet, job) &&
                                                   has_confirmed_quota(scheduler->ledger, job, plan)))) {
        provisioning_ask(scheduler->workloads, job, plan->account->flavor, &plan->units);
        move_charge(scheduler->ledger, job, plan->account);
        job->pending->obstacle.wait = WAIT_PROVIDER;
    } else if (plan->victims.len && dry_run_is_fresh(scheduler->fleet, job) &&
               !has_unconfirmed_victim(plan) && !has_unconfirmed_vacancy(job, plan) &&
               has_confirmed_quota(scheduler->ledger, job, plan)) {
        if (!job->allocation.account)
            attempt_set_backfill_deadline(job, backfill_deadline_ms(scheduler, job, plan));
        reservation_make(scheduler, job, plan);
        if (plan->provisions)
            provisioning_ask(scheduler->workloads, job, plan->account->flavor, &plan->units);
        move_charge(scheduler->ledger, job, plan->account);
        job->pending->obstacle.wait = plan->provisions ? WAIT_PROVIDER : wait_for_reservation(scheduler, job);
    } else {
        defer(scheduler->ledger, job, plan);
    }

    pass->grants += !is_routine;
    pass->claims += !is_routine && !job->deferred;
    bool is_same_as_last =
        is_routine && !plan->units.len && layout_equal(&record_layout, &job->record, record_latest(job));
    if (!is_same_as_last)
        retry_rivals(scheduler, job);
    if (scheduler->step->options.skip_nothing || pass->has_held_quota ||
        (touches_backfills && !is_same_as_last))
        backfill_renew(scheduler);
    pass->has_held_quota = false;
    note_decision(pass);
}

static void serve_reserver(struct scheduler *scheduler, struct job *job)
{
    struct plan plan = reservation_plan(scheduler, job);
    if (plan.grade != GRADE_NO_FIT) {
        job->pending->obstacle.wait = wait_for_reservation(scheduler, job);
        if (plan.grade == GRADE_FIT && !job->is_victim)
            claim(scheduler, job, &plan);
        return;
    }
    LIST_EACH(const char *, name, job->record.reservation.slices)
        if (fleet_unit(scheduler->fleet, *name)->use->reserver == job)
            ledger_set_reserver(scheduler->ledger, fleet_unit(scheduler->fleet, *name), NULL);
    attempt_drop_reservation(job);
    retry_rivals(scheduler, job);
    if (job->record.stage == STAGE_IDLE)
        move_charge(scheduler->ledger, job, NULL);
}

/* What it holds already. */
static struct plan plan_as_held(struct scheduler *scheduler, const struct job *job)
{
    struct plan plan = {.account = job->allocation.account};
    LIST_EACH(struct holding, holding, job->record.slices)
        step_push(scheduler->step, &plan.units, fleet_unit(scheduler->fleet, holding->name));
    return plan;
}

/* What it holds, and every vacancy beside it. */
static struct plan plan_in_place(struct scheduler *scheduler, const struct job *job)
{
    const struct record *record = &job->record;
    const struct group *group = demand_group(job_demand(scheduler->fleet, job), record->flavor, record->zone);
    struct plan plan = plan_as_held(scheduler, job);
    for (size_t i = 0; group && job_slices_missing(job) && i < group->units.len; i++) {
        struct unit *unit = group->units.at[i];
        if (!unit_holder(unit, NULL) && place_is_open(scheduler, job, unit))
            step_push(scheduler->step, &plan.units, unit);
    }
    place_choose(scheduler->step, job, &plan.units, (size_t)job->request.wanted.most);
    plan.grade = wanted_grant(job->request.wanted, (int64_t)plan.units.len) ? GRADE_FIT : GRADE_NO_FIT;
    return plan;
}

/* Jobs that hold part of a set would otherwise wait for each other. */
static bool take_from_behind(struct pass *pass, struct job *job, struct plan *plan)
{
    struct scheduler *scheduler = pass->scheduler;
    const struct group *group =
        demand_group(job_demand(scheduler->fleet, job), job->record.flavor, job->record.zone);
    size_t missing = (size_t)wanted_missing(job->request.wanted, (int64_t)plan->units.len);
    struct vec taken = {0};
    for (size_t i = pass->holders.len; group && pass->holders.at[i - 1] != job; i--) {
        VEC_EACH(struct unit, unit, &group->units)
            if (taken.len < missing && unit->use->holder == pass->holders.at[i - 1] &&
                place_is_open(scheduler, job, unit))
                step_push(scheduler->step, &taken, unit);
    }
    if (taken.len < missing)
        return false;
    VEC_EACH(struct unit, unit, &taken) {
        attempt_drop_unit(scheduler->step, unit->use->holder, unit->name);
        ledger_set_previous_holder(scheduler->ledger, unit, unit->use->holder);
        ledger_set_holder(scheduler->ledger, unit, NULL);
        step_push(scheduler->step, &plan->units, unit);
    }
    plan->grade = GRADE_FIT;
    return true;
}

/* A holder that cannot complete its set takes the units that are ready, and is promised the rest. */
static void keep_waiting(struct pass *pass, struct job *job, const struct plan *plan)
{
    struct scheduler *scheduler = pass->scheduler;
    struct vec ready = {0};
    if (plan->units.len > job->record.slices.len)
        retry_rivals(scheduler, job);
    VEC_EACH(struct unit, unit, &plan->units) {
        ledger_set_next_holder(scheduler->ledger, unit, job);
        if (place_is_ready(job, unit))
            step_push(scheduler->step, &ready, unit);
    }
    if (ready.len > job->record.slices.len)
        attempt_assign(scheduler->ledger, job, job->record.flavor, &ready);
    job->pending->obstacle =
        (struct obstacle){WAIT_SLICES, job->record.flavor, NULL, job->pending->protected_until_ms};
    note_decision(pass);
}

/* In order: vacancies beside its slices, a full set elsewhere, the slices of those behind it, a hot swap. */
static void serve_holder(struct pass *pass, struct job *job)
{
    struct scheduler *scheduler = pass->scheduler;
    if (job->pending->is_inadmissible && !retry_is_due(scheduler, job) &&
        !scheduler->step->options.skip_nothing) {
        struct plan held = plan_as_held(scheduler, job);
        keep_waiting(pass, job, &held);
        return;
    }
    job->pending->is_inadmissible = false;
    struct plan in_place = plan_in_place(scheduler, job), anywhere = {0};
    if (in_place.grade != GRADE_FIT && pending_obstacle(scheduler->step, job) == WAIT_NONE)
        anywhere = plan_for(scheduler, job, true);
    if (in_place.grade == GRADE_FIT ||
        (anywhere.grade != GRADE_FIT && take_from_behind(pass, job, &in_place))) {
        carry_out(pass, job, &in_place);
    } else if (anywhere.grade >= GRADE_PREEMPT) {
        carry_out(pass, job, &anywhere);
    } else {
        job->pending->is_inadmissible = true;
        job->pending->protected_until_ms = anywhere.obstacle.protected_until_ms;
        keep_waiting(pass, job, &in_place);
    }
}

static void serve_provisioner(struct pass *pass, struct job *job)
{
    struct plan plan = plan_for(pass->scheduler, job, true);
    job->pending->obstacle.wait = WAIT_PROVIDER;
    if (plan.grade >= GRADE_PROVISION)
        carry_out(pass, job, &plan);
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

static bool is_inadmissible(const struct pass *pass, const struct queue_entry *entry)
{
    /* Only a search for victims tells when minRunSeconds will let it preempt. */
    if (entry->is_due || (entry->needs_status && entry->queue->root->has_min_run))
        return false;
    return !pass->decisions && !(entry->demand->shape & pass->due_shapes) &&
           !entry->queue->pending->head->is_due;
}

/* Moves on to the next job for which something can be done. What fails now would fail later in the pass too.
 */
static void advance(struct pass *pass, struct quota_node *queue)
{
    struct scheduler *scheduler = pass->scheduler;
    struct head *head = queue->pending->head;
    bool strict = queue->spec->strategy == STRATEGY_STRICT_FIFO;
    while (head->next < queue->pending->entries.len) {
        const struct queue_entry *entry = &queue->pending->entries.at[head->next++];
        struct job *job = head->job = entry->job;
        bool is_feasible = ((strict || !is_inadmissible(pass, entry)) && is_worth_a_plan(scheduler, entry)) ||
                           (scheduler->step->options.skip_nothing && would_be_served(scheduler, job));
        if (!is_feasible && !strict && !entry->needs_status)
            continue;
        if (strict && job->record.reservation.victims.len) {
            block_queue(queue, job);
        } else if (!job->allocation.account && is_writable(scheduler->step, job)) {
            const struct job *twin = head_inadmissible_twin(scheduler, head, job);
            head->plan = twin ? (struct plan){.obstacle = twin->pending->obstacle}
                              : plan_for(scheduler, job, is_feasible);
            head->graded = pass->decisions;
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
            advance(pass, queue);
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
        unused = limit == UNSET ? job->record.chips : unused + limit;
    /* One that waits for its turn must not hold up the job whose turn it is. */
    if (job->queue->spec->reclaim != PREEMPT_ANY && plan->obstacle.wait != WAIT_TURN)
        ledger_charge(ledger, plan->account, MAX(MIN(job->record.chips, unused), 0));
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
        note_decision(pass);
    } else {
        workqueue_add(pass->scheduler->workqueue, &job->work);
        pending_request_try(job);
        job->pending->obstacle = (struct obstacle){0};
        carry_out(pass, job, &head->plan);
        if (head->plan.victims.len && queue->spec->strategy == STRATEGY_STRICT_FIFO)
            block_queue(queue, job);
    }
    advance(pass, queue);
}

/* Reservations and full sets are the jobs' own already, so their order does not matter. */
static void serve_entitled(struct pass *pass)
{
    struct scheduler *scheduler = pass->scheduler;
    VEC_EACH(struct job, job, &scheduler->workloads->active) {
        const struct reservation *reservation = &job->record.reservation;
        pass->has_touched_ledger |= reservation->flavor || job->record.stage == STAGE_HOLDING;
        if (reservation->flavor && !reservation->method)
            serve_reserver(scheduler, job);
        bool is_entitled =
            reservation->method || (job->record.stage == STAGE_HOLDING && !reservation->flavor);
        if (!is_entitled || job->is_victim)
            continue;
        if (job_slices_missing(job)) {
            step_push(scheduler->step, &pass->holders, job);
        } else {
            struct plan plan = plan_in_place(scheduler, job);
            claim(scheduler, job, &plan);
        }
    }
    vec_sort(&pass->holders, job_order);
}

static void serve_all(struct pass *pass)
{
    struct scheduler *scheduler = pass->scheduler;
    for (;;) {
        drop_losers(pass);
        struct head *head = heads_next(scheduler->ledger, &pass->queues);
        struct job *holder = vec_get(&pass->holders, pass->served_holders);
        if (!head && !holder)
            return;
        /* The loop has other work too. If all were deferred, the writes that they wait for bring a step. */
        size_t most_claims =
            MAX(MIN(step_batch(scheduler->step) * ENTRIES_PER_CLAIM / (scheduler->pending.len + 1),
                    step_batch(scheduler->step)),
                1);
        scheduler->cut_short = pass->grants == step_batch(scheduler->step) || pass->claims >= most_claims;
        if (scheduler->cut_short) {
            return;
        }
        if (holder && (!head || holder->record.priority >= head->job->record.priority)) {
            pass->served_holders++;
            if (!holder->is_victim)
                (holder->record.stage == STAGE_HOLDING ? serve_holder : serve_provisioner)(pass, holder);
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
            advance(pass, queue);
        }
        pending->is_due = false;
        pending->due_tree = 0;
    }
}

static void run_pass(struct pass *pass)
{
    struct scheduler *scheduler = pass->scheduler;
    scheduler->leaving_jobs = (struct vec){0};
    scheduler->cut_short = false;
    serve_entitled(pass);
    VEC_EACH(struct job, job, &scheduler->workloads->active)
        if (record_is_admitted(&job->record))
            preempt_note_leaving(scheduler, job);
    if (!workqueue_is_behind(scheduler->workqueue))
        backfill_begin_pass(scheduler);
    find_heads(pass);
    serve_all(pass);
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
    run_pass(&pass);
    step_visit(step, outer);
    scheduler->retry_all_ms = requeue.due_ms;
    due_or_requeue(step, scheduler->cut_short && pass.claims ? step->now_ms + 1 : requeue.due_ms);
    refresh_due_or_requeue(step, requeue.refresh_ms);
    if (!pass.due_shapes || !scheduler->busy_since_ms)
        scheduler->busy_since_ms = pass.due_shapes ? step->now_ms : 0;
    return pass.has_touched_ledger;
}
