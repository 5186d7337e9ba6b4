#include "core/workload/claims.h"

#include "core/ledger/tree.h"
#include "core/workload/record.h"
#include "util/hash.h"

static int strength(const struct job *job, const struct unit *unit)
{
    const struct record *record = job->record;
    bool has_runner =
        record_is_open(record) && (record->jobset_ms || job->entry.owned->jobset_attempt == record->attempt);
    return has_runner ? 2 : record_holding(record_stored(job), unit->name) != NULL;
}

static void lose_unit(struct workloads *workloads, struct unit *unit, struct job *job)
{
    ledger_add_previous_holder(workloads->ledger, unit, job);
    workqueue_add(workloads->workqueue, &job->work);
    job->overlapped = true;
}

/* Two records overlap only when a deposed leader's write has landed late. */
static void hold(struct workloads *workloads, struct unit *unit, struct job *job)
{
    VEC_EACH(struct unit, other, &unit->overlapping) {
        struct job *rival = other->use->holder;
        if (!rival || rival == job)
            continue;
        int order = COMPARE(strength(rival, other), strength(job, unit));
        if (order ? order > 0 : job_age_rank(rival, job) < 0) {
            lose_unit(workloads, unit, job);
            return;
        }
        ledger_set_holder(workloads->ledger, other, NULL);
        lose_unit(workloads, other, rival);
    }
    ledger_set_holder(workloads->ledger, unit, job);
}

static struct account *account_of(struct quota_node *queue, const struct record *record)
{
    return queue && record_flavor(record) ? quota_account(queue, record_flavor(record)) : NULL;
}

static void enter_working(struct workloads *workloads, struct job *job)
{
    struct ledger *ledger = workloads->ledger;
    const struct record *record = job->record;
    allocation_clear(&job->allocation);
    ledger_allocate(ledger, &job->allocation, account_of(job->queue, record), record->chips);
    if (record_is_admitted(record))
        ledger_add_admitted(ledger, job, job->queue,
                            record->stage == STAGE_IDLE ? ADMISSION_PROVISIONS : ADMISSION_HOLDS);
    LIST_EACH(struct holding, holding, record->slices)
        hold(workloads, fleet_unit(workloads->fleet, holding->name), job);
    LIST_EACH(const char *, name, record->reservation.slices) {
        struct unit *unit = fleet_unit(workloads->fleet, *name);
        if (!unit->use->reserver)
            ledger_set_reserver(ledger, unit, job);
    }
}

/* What the job has given up, but the server may still show as its own. `charged` avoids counting twice. */
static void enter_former(struct workloads *workloads, struct job *job, const struct record *record,
                         struct allocation *charged)
{
    struct ledger *ledger = workloads->ledger;
    LIST_EACH(struct holding, holding, record->slices) {
        struct unit *unit = fleet_unit(workloads->fleet, holding->name);
        if (unit->use->holder != job)
            ledger_add_previous_holder(ledger, unit, job);
    }
    LIST_EACH(const char *, name, record->reservation.slices) {
        struct unit *unit = fleet_unit(workloads->fleet, *name);
        if (unit->use->reserver != job && unit->use->holder != job)
            ledger_add_previous_holder(ledger, unit, job);
    }
    struct account *account = account_of(tree_node(ledger, KIND_QUEUE, record->queue), record);
    int64_t counted = MAX(account == job->allocation.account ? job->allocation.chips : 0,
                          account == charged->account ? charged->chips : 0);
    if (account && record->chips > counted) {
        ledger_charge_unconfirmed(ledger, account, record->chips - counted);
        *charged = (struct allocation){.account = account, .chips = record->chips};
    }
}

/* A draft of an attempt that has started claims what the stored record of that attempt does, and may wait for
 * long behind more urgent writes. */
static bool stands_still(const struct job *job)
{
    if (job->work.is_queued || job->sent.len)
        return false;
    const struct record *draft = job->draft.record, *stored = record_stored(job);
    return !draft ||
           (draft->stage == STAGE_STARTED && record_is_live(stored) && draft->attempt == stored->attempt);
}

/* An idle job that has lost the unit to this one is in the ledger until its next visit. */
static bool holds_alone(const struct job *job, const struct unit *unit)
{
    VEC_EACH(struct unit, other, &unit->overlapping)
        if (other->use->idle_holder)
            return false;
    return unit->use->holder == job;
}

/* Whether its claim would be entered the same each time until it is next visited, whatever others do. */
static bool may_become_idle(struct workloads *workloads, const struct job *job)
{
    if (!stands_still(job) || !record_is_open(job->record) || workloads->step->options.skip_nothing)
        return false;
    if (job_size(job) != job->request.wanted.most) /* each pass looks for room for it */
        return false;
    LIST_EACH(struct holding, holding, job->record->slices)
        if (!holds_alone(job, fleet_unit(workloads->fleet, holding->name)))
            return false;
    return true;
}

static void make_idle(struct workloads *workloads, struct job *job)
{
    ledger_set_idle(workloads->ledger, job, &job->allocation, job->queue);
    LIST_EACH(struct holding, holding, job->record->slices)
        ledger_add_idle_unit(&job->allocation, fleet_unit(workloads->fleet, holding->name), job_end_ms(job));
}

void claims_activate(struct workloads *workloads, struct job *job)
{
    if (!job->allocation.is_idle)
        return;
    ledger_clear_idle(workloads->ledger, job, &job->allocation);
    vec_insert_sorted(&workloads->active, job, job_serial_order);
}

static void review(struct workloads *workloads, struct job *job)
{
    claims_activate(workloads, job);
    bool has_claim = record_has_claim(job->record) || record_has_claim(record_stored(job));
    VEC_EACH(struct saved_record, sent, &job->sent)
        has_claim |= record_has_claim(sent->record);
    if (has_claim && !job->has_claim)
        vec_insert_sorted(&workloads->active, job, job_serial_order);
    else if (!has_claim)
        claims_forget(workloads, job);
    job->has_claim = has_claim;
    job->overlapped = false;
    allocation_clear(&job->allocation);
}

static void find_active(struct workloads *workloads)
{
    size_t kept = 0;
    VEC_EACH(struct job, job, &workloads->active) {
        if (may_become_idle(workloads, job))
            make_idle(workloads, job);
        else
            workloads->active.at[kept++] = job;
    }
    workloads->active.len = kept;
    VEC_EACH(struct work_item, item, &workloads->workqueue->queued)
        review(workloads, job_of_item(item));
}

/* All that is entered of a working record, whose lists never change in place within a step. */
static uint64_t claim_digest(const struct record *record)
{
    const uint64_t fields[] = {
        record->stage,
        (uint64_t)record->attempt,
        record->jobset_ms != 0,
        (uint64_t)record->chips,
        (uintptr_t)record->queue,
        (uintptr_t)record_flavor(record),
        (uintptr_t)record->slices.at,
        record->slices.len,
        (uintptr_t)record->reservation.slices.at,
        record->reservation.slices.len,
        record->reservation.method,
    };
    uint64_t digest = 0;
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        digest = hash_fold(digest, fields[i]);
    return digest;
}

void claims_enter(struct workloads *workloads)
{
    find_active(workloads);
    ledger_reset(workloads->ledger);
    VEC_EACH(struct job, job, &workloads->active)
        enter_working(workloads, job);
    VEC_EACH(struct job, job, &workloads->active) {
        job->claim_digest = claim_digest(job->record);
        if (stands_still(job))
            continue;
        struct allocation charged = {0};
        enter_former(workloads, job, record_stored(job), &charged);
        VEC_EACH(struct saved_record, sent, &job->sent)
            enter_former(workloads, job, sent->record, &charged);
    }
}

void claims_update(struct workloads *workloads)
{
    bool changed = false;
    VEC_EACH(struct work_item, item, &workloads->workqueue->queued)
        changed |= job_of_item(item)->allocation.is_idle;
    VEC_EACH(struct job, job, &workloads->active)
        changed |= job->claim_digest != claim_digest(job->record);
    if (changed || workloads->step->options.skip_nothing)
        claims_enter(workloads);
}

void claims_forget(struct workloads *workloads, struct job *job)
{
    if (!job->has_claim)
        return;
    claims_activate(workloads, job);
    vec_remove(&workloads->active, job);
    ledger_forget_job(workloads->ledger, job);
    job->has_claim = false;
}
