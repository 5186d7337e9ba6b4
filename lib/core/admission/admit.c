#include "core/admission/admit.h"

#include "core/admission/backfill.h"
#include "core/admission/hope.h"
#include "core/admission/line.h"
#include "core/admission/place.h"
#include "core/admission/preempt.h"
#include "core/admission/provision.h"
#include "core/admission/reservation.h"
#include "core/fleet/fleet.h"
#include "core/fleet/parts.h"
#include "core/job/attempt.h"
#include "core/job/check.h"
#include "core/job/record.h"
#include "core/outbox.h"
#include "core/wake.h"

/* Each decision goes through the line once more, so a longer one allows a step fewer of them. */
enum { TICKETS_PER_CLAIM = 1000 };

struct pass {
    struct core *core;
    struct vec queues;  /* that have a line */
    struct vec holders; /* that have their quota and lack part of their set, in order */
    bool is_rerun;      /* nothing has changed since a pass that could do nothing */
    uint64_t decisions;
    size_t grants, claims; /* those of them that give something out: sooner or later, and at once */
};

static void note_decision(struct pass *pass)
{
    pass->decisions++;
    pass->core->books++;
    VEC_EACH(struct saving, saving, &pass->core->savings)
        saving->job->queue->saved_for = pass->core->books;
}

static void move_charge(struct job *job, struct account *account)
{
    if (job->charged == account)
        return;
    quota_charge_view(job->charged, -job->record.chips, VIEW_DECIDED);
    quota_charge(account, job->record.chips);
    job->charged = account;
}

/* So that what the pass writes on them is taken back. */
static void activate_slices(struct core *core, const struct plan *plan)
{
    VEC_EACH(struct slice, slice, &plan->slices)
        fleet_activate(core, slice);
}

/* Keeps what the job will get from being given to those behind it in this pass. */
static void defer(struct job *job, const struct plan *plan)
{
    job->deferred = true;
    VEC_EACH(struct slice, slice, &plan->slices)
        slice->taker = job;
    if (!job->charged)
        move_charge(job, plan->account);
}

/* Whether its quota is there once its victims have left, even if no release that is under way is ever stored.
 */
static bool has_confirmed_quota(const struct job *job, const struct plan *plan)
{
    if (job->record.stage == STAGE_HOLDING && job->charged == plan->account)
        return true;
    int64_t own = job->charged == plan->account ? job->record.chips : 0;
    quota_charge(plan->account, -own);
    quota_charge_jobs(&plan->victims, -1);
    bool confirmed = job->record.chips <= quota_available(plan->account, VIEW_CONFIRMED);
    quota_charge_jobs(&plan->victims, 1);
    quota_charge(plan->account, own);
    return confirmed;
}

static bool can_claim_now(const struct job *job, const struct plan *plan)
{
    VEC_EACH(struct slice, slice, &plan->slices)
        if (!place_is_ready(job, slice))
            return false;
    return has_confirmed_quota(job, plan);
}

static void claim(struct core *core, struct job *job, const struct plan *plan)
{
    activate_slices(core, plan);
    bool is_checked = job->record.stage != STAGE_IDLE || check_has_passed(core, job);
    if (!is_checked || !can_claim_now(job, plan) || !provision_has_confirmed(core, job, plan)) {
        defer(job, plan);
        return;
    }
    struct record *record = &job->record;
    if (!job->charged)
        record->borrowed_until_ms = backfill_deadline_ms(core, job, plan);
    if (!record_has_stake(record))
        quota_add_tenant(job, false);
    provision_note_claim(core, job, plan);
    attempt_assign(core, job, plan->account ? plan->account->flavor : record->flavor, &plan->slices);
    attempt_claim(core, job);
    move_charge(job, plan->account);
}

/* A victim's claim must be stored before it is named. So must its ending: it might yet stay, and the
 * reservation would then evict it without any policy, or within its minRunSeconds. */
static bool has_unconfirmed_victim(const struct plan *plan)
{
    VEC_EACH(struct job, victim, &plan->victims) {
        const struct record *stored = record_stored(victim);
        if (!record_has_stake(stored) || stored->attempt != victim->record.attempt ||
            stored->provisioning.serial != victim->record.provisioning.serial ||
            (record_is_live(stored) && !record_is_live(&victim->record)) ||
            (preempt_is_leaving(victim) && !job_is_departing(victim) && stored->stage != STAGE_ENDING))
            return true;
    }
    return false;
}

static void carry_out(struct pass *pass, struct job *job, const struct plan *outline)
{
    struct core *core = pass->core;
    const struct plan whole = plan_with_slices(core, job, *outline), *plan = &whole;

    activate_slices(core, plan);
    bool touches_savings = core->options.skip_nothing || backfill_is_touched(core, job, plan);
    bool is_routine = plan->grade == GRADE_PROVISION && job->record.reservation.method;
    if (plan->grade == GRADE_FIT) {
        claim(core, job, plan);
    } else if (plan->grade == GRADE_PROVISION &&
               (job->record.reservation.method ||
                (check_is_fresh(core, job) && has_confirmed_quota(job, plan)))) {
        provision_reserve(core, job, plan);
        move_charge(job, plan->account);
        job->obstacle.wait = WAIT_PROVIDER;
    } else if (plan->victims.len && check_is_fresh(core, job) && !has_unconfirmed_victim(plan) &&
               has_confirmed_quota(job, plan)) {
        if (!job->charged)
            job->record.borrowed_until_ms = backfill_deadline_ms(core, job, plan);
        reservation_make(core, job, plan);
        if (plan->provisions)
            provision_reserve(core, job, plan);
        move_charge(job, plan->account);
        job->obstacle.wait = plan->provisions ? WAIT_PROVIDER : WAIT_VICTIMS;
    } else {
        defer(job, plan);
    }

    pass->grants += !is_routine;
    pass->claims += !is_routine && !job->deferred;
    if (touches_savings)
        backfill_save(core);
    note_decision(pass);
}

static void serve_reserver(struct core *core, struct job *job)
{
    struct plan plan = reservation_plan(core, job);
    if (plan.grade != GRADE_NO_FIT) {
        job->obstacle.wait = WAIT_VICTIMS;
        if (plan.grade == GRADE_FIT && !job->wanted)
            claim(core, job, &plan);
        return;
    }
    LIST_EACH(const char *, name, job->record.reservation.slices)
        if (fleet_slice(core, *name)->reserver == job)
            fleet_slice(core, *name)->reserver = NULL;
    job->record.reservation = (struct reservation){0};
    if (job->record.stage == STAGE_IDLE)
        move_charge(job, NULL);
}

/* What it holds, and every vacancy beside it. */
static struct plan plan_in_place(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    const struct group *group = demand_group(core, job, record->flavor, record->zone);
    struct plan plan = {.account = job->charged};
    LIST_EACH(struct holding, holding, record->slices)
        keep(core, &plan.slices, fleet_slice(core, holding->name));
    for (size_t i = 0; group && (int64_t)record->slices.len < job->spec->slices && i < group->slices.len;
         i++) {
        struct slice *slice = group->slices.at[i];
        if (!parts_holder(slice, NULL) && place_is_open(core, job, slice))
            keep(core, &plan.slices, slice);
    }
    place_choose(core, job, &plan.slices, (size_t)job->spec->slices);
    plan.grade = (int64_t)plan.slices.len == job->spec->slices ? GRADE_FIT : GRADE_NO_FIT;
    return plan;
}

/* Jobs that hold part of a set would otherwise wait for each other. */
static bool take_from_behind(struct pass *pass, struct job *job, struct plan *plan)
{
    struct core *core = pass->core;
    const struct group *group = demand_group(core, job, job->record.flavor, job->record.zone);
    size_t missing = (size_t)job->spec->slices - plan->slices.len;
    struct vec taken = {0};
    for (size_t i = pass->holders.len; group && pass->holders.at[i - 1] != job; i--) {
        VEC_EACH(struct slice, slice, &group->slices)
            if (taken.len < missing && slice->holder == pass->holders.at[i - 1] &&
                place_is_open(core, job, slice))
                keep(core, &taken, slice);
    }
    if (taken.len < missing)
        return false;
    VEC_EACH(struct slice, slice, &taken) {
        attempt_drop_slice(core, slice->holder, slice->name);
        slice->leaver = slice->holder;
        slice->holder = NULL;
        keep(core, &plan->slices, slice);
    }
    plan->grade = GRADE_FIT;
    return true;
}

static void keep_what_is_ready(struct core *core, struct job *job, const struct plan *plan)
{
    struct vec ready = {0};
    activate_slices(core, plan);
    VEC_EACH(struct slice, slice, &plan->slices) {
        slice->taker = job;
        if (place_is_ready(job, slice))
            keep(core, &ready, slice);
    }
    if (ready.len > job->record.slices.len)
        attempt_assign(core, job, job->record.flavor, &ready);
}

/* In order: vacancies beside its slices, a full set elsewhere, the slices of those behind it, a hot swap. */
static void serve_holder(struct pass *pass, struct job *job)
{
    struct core *core = pass->core;
    struct plan in_place = plan_in_place(core, job), anywhere = {0};
    if (in_place.grade != GRADE_FIT && line_obstacle(core, job) == WAIT_NONE)
        anywhere = plan_for(core, job, true);
    if (in_place.grade == GRADE_FIT ||
        (anywhere.grade != GRADE_FIT && take_from_behind(pass, job, &in_place))) {
        carry_out(pass, job, &in_place);
    } else if (anywhere.grade >= GRADE_PREEMPT) {
        carry_out(pass, job, &anywhere);
    } else {
        keep_what_is_ready(core, job, &in_place);
        job->obstacle =
            (struct obstacle){WAIT_SLICES, job->record.flavor, NULL, anywhere.obstacle.protected_until_ms};
        note_decision(pass);
    }
}

static void serve_provisioner(struct pass *pass, struct job *job)
{
    struct plan plan = plan_for(pass->core, job, true);
    job->obstacle.wait = WAIT_PROVIDER;
    if (plan.grade >= GRADE_PROVISION)
        carry_out(pass, job, &plan);
}

/* A job whose status cannot be written must not keep others from what it cannot take. */
static bool is_writable(struct core *core, struct job *job)
{
    return !job->entry.gate.refused || gate_is_open(core, &job->entry.gate) || job->entry.gate.busy;
}

static void block_line(struct branch *queue, const struct job *blocker)
{
    for (; queue->head->next < queue->line.len; queue->head->next++) {
        const struct ticket *ticket = &queue->line.at[queue->head->next];
        if (ticket->attended && !ticket->job->charged)
            ticket->job->obstacle = (struct obstacle){.wait = WAIT_TURN, .ahead = blocker};
    }
    queue->head->job = NULL;
}

static bool has_hope(struct core *core, const struct ticket *ticket)
{
    return (ticket->attended && line_is_special(ticket->job)) || hope_remains(core, ticket);
}

static bool would_be_served(struct core *core, struct job *job)
{
    struct needs needs = *core->needs;
    bool is_served =
        !job->charged && is_writable(core, job) && plan_for(core, job, true).grade >= GRADE_PREEMPT;
    *core->needs = needs;
    return is_served;
}

/* Moves on to the next job for which something can be done. What fails now would fail later in the pass too.
 */
static void advance(struct pass *pass, struct branch *queue)
{
    struct core *core = pass->core;
    struct head *head = queue->head;
    bool strict = queue->spec->strategy == STRATEGY_STRICT_FIFO;
    while (head->next < queue->line.len) {
        const struct ticket *ticket = &queue->line.at[head->next++];
        struct job *job = head->job = ticket->job;
        bool was_tried = pass->is_rerun && !pass->decisions && !ticket->attended && !strict;
        bool hopes = (!was_tried && has_hope(core, ticket)) ||
                     (core->options.skip_nothing && would_be_served(core, job));
        if (!hopes && !strict && !ticket->attended)
            continue;
        if (strict && job->record.reservation.victims.len) {
            block_line(queue, job);
        } else if (!job->charged && is_writable(core, job)) {
            const struct job *twin = line_parked_twin(core, head, job);
            head->plan = twin ? (struct plan){.obstacle = twin->obstacle} : plan_for(core, job, hopes);
            head->graded = pass->decisions;
            job->obstacle = head->plan.obstacle;
            if (head->plan.grade >= (strict ? GRADE_NO_VICTIMS : GRADE_PREEMPT))
                return;
            if (strict)
                block_line(queue, job);
            else if (!twin)
                line_park(core, head, job);
        }
    }
    head->job = NULL;
}

/* When one slice comes free, every queue may have a job for it. Those that lose need no turn to find that
 * out. */
static void drop_losers(struct pass *pass)
{
    size_t kept = 0;
    VEC_EACH(struct branch, queue, &pass->queues) {
        struct head *head = queue->head;
        if (head->job && head->graded != pass->decisions && queue->spec->strategy != STRATEGY_STRICT_FIFO &&
            !has_hope(pass->core, &queue->line.at[head->next - 1])) {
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
static void hold_quota(const struct job *job, const struct plan *plan)
{
    const struct account *account = plan->account;
    int64_t limit = account->quota ? account->quota->borrowing_limit : UNSET;
    int64_t room = account->total - account->used[VIEW_DECIDED];
    if (plan->level > 0)
        room = limit == UNSET ? job->record.chips : room + limit;
    /* One that waits for its turn must not hold up the job whose turn it is. */
    if (job->queue->spec->reclaim != PREEMPT_ANY && plan->obstacle.wait != WAIT_TURN)
        quota_charge(plan->account, MAX(MIN(job->record.chips, room), 0));
}

static void serve_head(struct pass *pass, struct head *head)
{
    struct job *job = head->job;
    struct branch *queue = job->queue;
    if (head->graded != pass->decisions) {
        head->next--;
    } else if (head->plan.grade == GRADE_NO_VICTIMS) {
        hold_quota(job, &head->plan);
        block_line(queue, job);
        note_decision(pass);
    } else {
        wake_job(pass->core, job);
        job->attended = true;
        job->obstacle = (struct obstacle){0};
        carry_out(pass, job, &head->plan);
        if (head->plan.victims.len && queue->spec->strategy == STRATEGY_STRICT_FIFO)
            block_line(queue, job);
    }
    advance(pass, queue);
}

/* Reservations and full sets are the jobs' own already, so their order does not matter. */
static void serve_entitled(struct pass *pass)
{
    struct core *core = pass->core;
    VEC_EACH(struct job, job, &core->unsettled) {
        const struct reservation *reservation = &job->record.reservation;
        pass->decisions += reservation->flavor || job->record.stage == STAGE_HOLDING;
        if (reservation->flavor && !reservation->method)
            serve_reserver(core, job);
        bool is_entitled =
            reservation->method || (job->record.stage == STAGE_HOLDING && !reservation->flavor);
        if (!is_entitled || job->wanted)
            continue;
        if ((int64_t)job->record.slices.len < job->spec->slices) {
            keep(core, &pass->holders, job);
        } else {
            struct plan plan = plan_in_place(core, job);
            claim(core, job, &plan);
        }
    }
    vec_sort(&pass->holders, job_order);
}

static void serve_all(struct pass *pass)
{
    struct core *core = pass->core;
    for (size_t served = 0;;) {
        drop_losers(pass);
        struct head *head = line_next(core, &pass->queues);
        struct job *holder = vec_get(&pass->holders, served);
        if (!head && !holder)
            return;
        /* The loop has other work too. If all were deferred, the writes that they wait for bring a step. */
        size_t most_claims =
            MAX(MIN(core_batch(core) * TICKETS_PER_CLAIM / (core->line.len + 1), core_batch(core)), 1);
        core->cut_short = pass->grants == core_batch(core) || pass->claims >= most_claims;
        if (core->cut_short) {
            core_due(core, pass->claims ? core->now_ms + 1 : NEVER_MS);
            return;
        }
        if (holder && (!head || holder->record.priority >= head->job->record.priority)) {
            served++;
            if (!holder->wanted)
                (holder->record.stage == STAGE_HOLDING ? serve_holder : serve_provisioner)(pass, holder);
        } else {
            serve_head(pass, head);
        }
    }
}

static bool has_nothing_new(const struct pass *pass, const struct branch *queue)
{
    return pass->is_rerun && !pass->decisions && !queue->attended_jobs &&
           queue->spec->strategy != STRATEGY_STRICT_FIFO && !pass->core->options.skip_nothing;
}

bool admit_pass(struct core *core)
{
    struct pass pass = {.core = core, .is_rerun = core->barren_epoch == core->epoch};
    core->leavers = (struct vec){0};
    core->cut_short = false;
    serve_entitled(&pass);
    VEC_EACH(struct job, job, &core->unsettled)
        if (record_has_stake(&job->record))
            preempt_note_leaver(core, job);
    backfill_save(core);
    VEC_EACH(struct branch, queue, &core->branches) {
        if (!queue->line.len || has_nothing_new(&pass, queue))
            continue;
        queue->head = arena_alloc(core->scratch, 1, sizeof *queue->head);
        keep(core, &pass.queues, queue);
        advance(&pass, queue);
    }
    serve_all(&pass);
    /* A rerun has not heard again when minRunSeconds will end. */
    if (pass.is_rerun)
        core_due(core, core->barren_until_ms);
    core->barren_epoch = pass.decisions ? 0 : core->epoch;
    core->barren_until_ms = core->needs->due_ms;
    if (pass.is_rerun || !core->busy_since_ms)
        core->busy_since_ms = pass.is_rerun ? 0 : core->now_ms;
    return pass.decisions != 0;
}
