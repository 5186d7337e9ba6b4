#include "core/admission/claims.h"

#include "core/admission/quota.h"
#include "core/fleet/fleet.h"
#include "core/job/record.h"

static int strength(const struct job *job, const struct slice *slice)
{
    const struct record *record = &job->record;
    bool has_jobset =
        record_is_open(record) && (record->jobset_ms || job->brood->jobset_attempt == record->attempt);
    return has_jobset ? 2 : record_holding(record_stored(job), slice->name) != NULL;
}

/* Two records overlap only when a deposed leader's write has landed late. */
static void hold(struct slice *slice, struct job *job)
{
    VEC_EACH(struct slice, kin, &slice->kin) {
        struct job *rival = kin->holder;
        if (!rival || rival == job)
            continue;
        int order = COMPARE(strength(rival, kin), strength(job, slice));
        if (order ? order > 0 : job_age_rank(rival, job) < 0) {
            slice->leaver = job;
            job->overlapped = true;
            return;
        }
        kin->holder = NULL;
        kin->leaver = rival;
        rival->overlapped = true;
    }
    slice->holder = job;
}

static struct account *account_of(struct core *core, const struct record *record)
{
    const char *flavor = record_flavor(record);
    struct branch *queue = flavor ? map_get(&core->queues, record->queue) : NULL;
    return queue ? quota_account(core, queue, flavor) : NULL;
}

static void bind_working(struct core *core, struct job *job)
{
    const struct record *record = &job->record;
    job->queue = map_get(&core->queues, record->queue);
    job->charged = account_of(core, record);
    quota_charge(job->charged, record->chips);
    if (job->charged)
        keep(core, &job->charged->users, job);
    if (record_has_stake(record))
        keep(core, &core->holders, job);
    if (job->queue && record_has_stake(record))
        keep(core, &job->queue->root->tenants, job);
    LIST_EACH(struct holding, holding, record->slices)
        hold(fleet_slice(core, holding->name), job);
    LIST_EACH(const char *, name, record->reservation.slices) {
        struct slice *slice = fleet_slice(core, *name);
        slice->reserver = slice->reserver ? slice->reserver : job;
    }
}

/* What the job has given up, but the server may still show as its own. `charged` avoids counting twice. */
static void bind_former(struct core *core, struct job *job, const struct record *record,
                        struct account **charged)
{
    LIST_EACH(struct holding, holding, record->slices) {
        struct slice *slice = fleet_slice(core, holding->name);
        if (slice->holder != job && !slice->leaver)
            slice->leaver = job;
    }
    LIST_EACH(const char *, name, record->reservation.slices) {
        struct slice *slice = fleet_slice(core, *name);
        if (slice->reserver != job && slice->holder != job && !slice->leaver)
            slice->leaver = job;
    }
    struct account *account = account_of(core, record);
    if (account && account != job->charged && account != *charged) {
        quota_charge_view(account, record->chips, VIEW_CONFIRMED);
        *charged = account;
    }
}

void claims_bind(struct core *core)
{
    quota_clear_usage(core);
    core->holders = (struct vec){0};
    MAP_EACH(struct slice, slice, &core->slices)
        slice->holder = slice->reserver = slice->leaver = NULL;
    MAP_EACH(struct job, job, JOBS(core))
        job->overlapped = false;
    MAP_EACH(struct job, job, JOBS(core))
        bind_working(core, job);
    MAP_EACH(struct job, job, JOBS(core)) {
        if (!record_flavor(record_stored(job)) && !job->sent.len)
            continue;
        struct account *charged = NULL;
        bind_former(core, job, record_stored(job), &charged);
        VEC_EACH(struct saved_record, sent, &job->sent)
            bind_former(core, job, sent->record, &charged);
    }
}
