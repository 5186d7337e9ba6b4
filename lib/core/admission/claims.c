#include "core/admission/claims.h"

#include "core/admission/quota.h"
#include "core/fleet/fleet.h"
#include "core/job/record.h"

#include "core/admission/backfill.h"
#include "core/wake.h"
#include "util/hash.h"

static int strength(const struct job *job, const struct slice *slice)
{
    const struct record *record = &job->record;
    bool has_jobset =
        record_is_open(record) && (record->jobset_ms || job->brood.jobset_attempt == record->attempt);
    return has_jobset ? 2 : record_holding(record_stored(job), slice->name) != NULL;
}

static void overlap(struct core *core, struct job *job)
{
    wake_job(core, job);
    job->overlapped = true;
}

/* Two records overlap only when a deposed leader's write has landed late. */
static void hold(struct core *core, struct slice *slice, struct job *job)
{
    VEC_EACH(struct slice, kin, &slice->kin) {
        struct job *rival = kin->holder;
        if (!rival || rival == job)
            continue;
        int order = COMPARE(strength(rival, kin), strength(job, slice));
        if (order ? order > 0 : job_age_rank(rival, job) < 0) {
            slice->leaver = job;
            overlap(core, job);
            return;
        }
        kin->holder = NULL;
        kin->leaver = rival;
        overlap(core, rival);
    }
    slice->holder = job;
}

static struct slice *engage(struct core *core, struct job *job, const char *name)
{
    struct slice *slice = fleet_slice(core, name);

    fleet_activate(core, slice);
    slice->whole->engagement = hash_fold(slice->whole->engagement, job->sleep.stamp);
    return slice;
}

static struct account *account_of(struct core *core, struct branch *queue, const struct record *record)
{
    return queue && record_flavor(record) ? quota_account(core, queue, record_flavor(record)) : NULL;
}

static void bind_working(struct core *core, struct job *job)
{
    const struct record *record = &job->record;
    job->charged = account_of(core, job->queue, record);
    quota_charge(job->charged, record->chips);
    if (record_has_stake(record))
        quota_add_tenant(job, true);
    LIST_EACH(struct holding, holding, record->slices)
        hold(core, engage(core, job, holding->name), job);
    LIST_EACH(const char *, name, record->reservation.slices) {
        struct slice *slice = engage(core, job, *name);
        slice->reserver = slice->reserver ? slice->reserver : job;
    }
}

/* What the job has given up, but the server may still show as its own. `charged` avoids counting twice. */
static void bind_former(struct core *core, struct job *job, const struct record *record,
                        struct account **charged)
{
    LIST_EACH(struct holding, holding, record->slices) {
        struct slice *slice = engage(core, job, holding->name);
        if (slice->holder != job && !slice->leaver)
            slice->leaver = job;
    }
    LIST_EACH(const char *, name, record->reservation.slices) {
        struct slice *slice = engage(core, job, *name);
        if (slice->reserver != job && slice->holder != job && !slice->leaver)
            slice->leaver = job;
    }
    struct account *account = account_of(core, map_get(&core->queues, record->queue), record);
    if (account && account != job->charged && account != *charged) {
        quota_charge_view(account, record->chips, VIEW_CONFIRMED);
        *charged = account;
    }
}

static bool has_claim(const struct record *record)
{
    return record_flavor(record) || record->stage != STAGE_IDLE || record->slices.len ||
           record->reservation.slices.len;
}

/* Whether binding would come out the same each time until the job is woken, whatever others do. */
static bool may_settle(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    if (job->sleep.awake || job->draft.record || job->sent.len || !record_is_open(record) ||
        core->options.skip_nothing)
        return false;
    LIST_EACH(struct holding, holding, record->slices)
        if (fleet_slice(core, holding->name)->holder != job)
            return false;
    return true;
}

static void settle(struct core *core, struct job *job)
{
    struct stake *stake = &job->stake;
    *stake = (struct stake){true, job->queue, job->charged, .chips = job->record.chips};
    quota_charge_view(stake->account, stake->chips, VIEW_SETTLED);
    quota_settle_tenant(job->queue, job, true);
    LIST_EACH(struct holding, holding, job->record.slices) {
        struct slice *slice = fleet_slice(core, holding->name);
        slice->settler = job;
        slice->settler_end_ms = backfill_end_ms(job);
        vec_push(&stake->slices, slice);
    }
}

static void unsettle(struct core *core, struct job *job)
{
    struct stake *stake = &job->stake;
    quota_charge_view(stake->account, -stake->chips, VIEW_SETTLED);
    quota_settle_tenant(stake->queue, job, false);
    VEC_EACH(struct slice, slice, &stake->slices) {
        slice->settler = NULL;
        fleet_show_anew(core, slice);
    }
    vec_fini(&stake->slices);
    *stake = (struct stake){0};
    vec_insert_sorted(&core->unsettled, job, wake_order);
}

static void review_party(struct core *core, struct job *job)
{
    if (job->stake.is_settled)
        unsettle(core, job);
    bool is_party = has_claim(&job->record) || has_claim(record_stored(job));
    VEC_EACH(struct saved_record, sent, &job->sent)
        is_party |= has_claim(sent->record);
    if (is_party && !job->is_party)
        vec_insert_sorted(&core->unsettled, job, wake_order);
    else if (!is_party)
        claims_forget(core, job);
    job->is_party = is_party;
    job->charged = NULL;
    job->overlapped = false;
}

static void sort_parties(struct core *core)
{
    size_t kept = 0;
    VEC_EACH(struct job, job, &core->unsettled) {
        if (may_settle(core, job))
            settle(core, job);
        else
            core->unsettled.at[kept++] = job;
    }
    core->unsettled.len = kept;
    VEC_EACH(struct job, job, &core->rota.awake)
        review_party(core, job);
}

/* All that binding reads of a working record, which within a step never changes in place. */
static uint64_t stake_digest(const struct record *record)
{
    const uint64_t parts[] = {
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
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        digest = hash_fold(digest, parts[i]);
    return digest;
}

void claims_bind(struct core *core)
{
    core->bindings = ++core->books;
    sort_parties(core);
    quota_clear_usage(core);
    VEC_EACH(struct slice, whole, &core->active_slices) {
        whole->engagement = 0;
        VEC_EACH(struct slice, slice, &whole->kin) {
            slice->holder = slice->settler;
            slice->reserver = slice->leaver = NULL;
        }
    }
    VEC_EACH(struct job, job, &core->unsettled)
        bind_working(core, job);
    VEC_EACH(struct job, job, &core->unsettled) {
        /* Its working record is the stored one. */
        if (!job->sleep.awake && !job->draft.record && !job->sent.len)
            continue;
        struct account *charged = NULL;
        bind_former(core, job, record_stored(job), &charged);
        VEC_EACH(struct saved_record, sent, &job->sent)
            bind_former(core, job, sent->record, &charged);
    }
    VEC_EACH(struct job, job, &core->unsettled)
        job->stake_digest = stake_digest(&job->record);
    core->rota.woke_settler = false;
}

void claims_update(struct core *core)
{
    bool changed = core->rota.woke_settler;
    VEC_EACH(struct job, job, &core->unsettled)
        changed |= job->stake_digest != stake_digest(&job->record);
    core->barren_epoch = changed ? 0 : core->barren_epoch;
    if (changed || core->options.skip_nothing)
        claims_bind(core);
}

void claims_forget(struct core *core, struct job *job)
{
    if (!job->is_party)
        return;
    if (job->stake.is_settled)
        unsettle(core, job);
    vec_remove(&core->unsettled, job);
    VEC_EACH(struct slice, whole, &core->active_slices)
        VEC_EACH(struct slice, slice, &whole->kin)
            slice->holder = slice->holder == job ? NULL : slice->holder;
    job->is_party = false;
    core->epoch++;
}

void claims_dissolve(struct core *core)
{
    if (core->trees)
        MAP_EACH(struct job, job, JOBS(core))
            if (job->stake.is_settled)
                unsettle(core, job);
}
