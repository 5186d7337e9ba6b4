#include "core/admission/backfill.h"

#include "core/admission/line.h"
#include "core/admission/place.h"
#include "core/admission/preempt.h"
#include "core/job/record.h"

int64_t backfill_end_ms(const struct job *job)
{
    const struct record *record = &job->record;
    int64_t grace_ms = job_grace_ms(job), left_ms = job_time_left_ms(job);
    if (record->stage == STAGE_ENDING && preempt_is_leaving(job))
        return record->ending.since_ms + grace_ms;
    int64_t end_ms =
        left_ms == NEVER_MS || !record_is_open(record) ? NEVER_MS : record->since_ms + left_ms + grace_ms;
    return record->borrowed_until_ms ? MIN(end_ms, record->borrowed_until_ms + grace_ms) : end_ms;
}

int64_t backfill_stay_ms(const struct job *job)
{
    int64_t left_ms = job_time_left_ms(job), min_run_ms = job->queue ? job->queue->spec->min_run_ms : 0;
    return left_ms == NEVER_MS ? NEVER_MS : MAX(left_ms, min_run_ms) + job_grace_ms(job);
}

static int end_order(const void *left, const void *right)
{
    const struct job *a = *(struct job *const *)left, *b = *(struct job *const *)right;
    int order = COMPARE(backfill_end_ms(a), backfill_end_ms(b));
    return order ? order : job_age_rank(a, b);
}

static bool has_quota(const struct saving *saving)
{
    return saving->job->record.chips <= quota_available(saving->account, VIEW_DECIDED);
}

/* The jobs that end soonest and together free enough quota. */
static bool await_quota(struct core *core, struct saving *saving)
{
    struct vec tenants = {0};
    if (has_quota(saving))
        return true;
    VEC_EACH(struct job, tenant, &saving->account->branch->root->tenants)
        if (str_eq(record_flavor(&tenant->record), saving->account->flavor))
            keep(core, &tenants, tenant);
    vec_sort(&tenants, end_order);
    for (size_t i = 0; i < tenants.len && !has_quota(saving); i++) {
        struct job *tenant = tenants.at[i];
        quota_charge(tenant->charged, -tenant->record.chips);
        keep(core, &saving->awaited, tenant);
    }
    bool enough = has_quota(saving);
    for (size_t i = saving->awaited.len; enough && i-- > 0;) {
        struct job *tenant = saving->awaited.at[i];
        quota_charge(tenant->charged, tenant->record.chips);
        if (has_quota(saving))
            vec_remove(&saving->awaited, tenant);
        else
            quota_charge(tenant->charged, -tenant->record.chips);
    }
    quota_charge_jobs(&saving->awaited, 1);
    return enough;
}

static struct job *next_user(const struct slice *slice)
{
    return slice->reserver ? slice->reserver : slice->taker ? slice->taker : slice->holder;
}

/* Of the jobs that have any of its hosts, the last to end. */
static struct job *occupier(const struct slice *slice)
{
    struct job *last = NULL;
    VEC_EACH(struct slice, kin, &slice->kin) {
        struct job *job = next_user(kin);
        last = job && (!last || end_order(&last, &job) < 0) ? job : last;
    }
    return last;
}

struct prospect {
    struct slice *slice;
    const struct job *occupier;
    int64_t end_ms;
};

static int prospect_order(const void *left, const void *right)
{
    const struct prospect *a = left, *b = right;
    int order = COMPARE(a->end_ms, b->end_ms);
    order = order || !a->occupier ? order : job_age_rank(a->occupier, b->occupier);
    return order ? order : str_order(a->slice->name, b->slice->name);
}

static bool is_saved(const struct slice *slice)
{
    VEC_EACH(struct slice, kin, &slice->kin)
        if (kin->saving)
            return true;
    return false;
}

static bool has_only_settler(const struct slice *slice)
{
    return slice->settler && next_user(slice) == slice->settler;
}

/* Slices of the jobs that it awaits anyway come first, so that a job that lacks only quota idles none. */
static bool await_slices(struct core *core, struct saving *saving, const struct group *group)
{
    size_t needed = (size_t)saving->job->spec->slices;
    struct prospect *others = arena_alloc(core->scratch, needed + 1, sizeof *others);
    size_t count = 0;
    VEC_EACH(struct slice, slice, &group->slices) {
        /* Most end later than the best so far, which the slice alone can tell. */
        if (count == needed && has_only_settler(slice) && slice->settler_end_ms > others[count - 1].end_ms &&
            !vec_has(&saving->awaited, slice->settler))
            continue;
        if (is_saved(slice) || !place_is_sound(core, saving->job, slice))
            continue;
        const struct job *job = occupier(slice);
        if (saving->slices.len < needed && job && vec_has(&saving->awaited, job)) {
            keep(core, &saving->slices, slice);
            continue;
        }
        struct prospect prospect = {slice, job, job ? backfill_end_ms(job) : INT64_MIN};
        size_t place = count;
        for (; place && prospect_order(&prospect, &others[place - 1]) < 0; place--)
            others[place] = others[place - 1];
        others[place] = prospect;
        count = MIN(count + 1, needed);
    }
    for (size_t i = 0; i < count && saving->slices.len < needed; i++) {
        struct slice *slice = others[i].slice;
        keep(core, &saving->slices, slice);
        VEC_EACH(struct slice, kin, &slice->kin)
            if (next_user(kin) && !vec_has(&saving->awaited, next_user(kin)))
                keep(core, &saving->awaited, next_user(kin));
    }
    return saving->slices.len == needed;
}

static size_t count_vacant(const struct saving *saving)
{
    size_t count = 0;
    VEC_EACH(struct slice, slice, &saving->slices)
        count += !occupier(slice);
    return count;
}

static bool is_sooner(const struct saving *a, const struct saving *b)
{
    if (a->start_is_known != b->start_is_known)
        return a->start_is_known;
    return a->start_is_known ? a->start_ms < b->start_ms : count_vacant(a) > count_vacant(b);
}

static struct saving draft_saving(struct core *core, struct job *job, struct account *account,
                                  const struct group *group)
{
    struct saving saving = {.job = job, .account = account, .start_is_known = true};
    if (!await_quota(core, &saving) || !await_slices(core, &saving, group))
        return (struct saving){0};
    VEC_EACH(struct job, awaited, &saving.awaited) {
        int64_t end_ms = backfill_end_ms(awaited);
        saving.start_is_known &= end_ms != NEVER_MS;
        saving.start_ms = end_ms == NEVER_MS ? saving.start_ms : MAX(saving.start_ms, end_ms);
    }
    return saving;
}

static bool is_spoken_for(const struct core *core, const struct job *job, const char *flavor)
{
    VEC_EACH(struct saving, saving, &core->savings)
        if (str_eq(saving->account->flavor, flavor) &&
            shape_equal(&saving->job->request.shape, &job->request.shape))
            return true;
    return false;
}

static void save_for(struct core *core, struct job *job, bool may_borrow)
{
    struct saving best = {0};
    struct vec accounts = plan_accounts(core, job);
    VEC_EACH(struct account, account, &accounts) {
        int64_t chips = job->record.chips;
        if (is_spoken_for(core, job, account->flavor) || chips > quota_ceiling(account) ||
            (!may_borrow && quota_borrow_level(account, chips)))
            continue;
        VEC_EACH(struct group, group, &demand_of(core, job)->groups) {
            if (!str_eq(group->flavor, account->flavor) || (int64_t)group->slices.len < job->spec->slices)
                continue;
            struct saving saving = draft_saving(core, job, account, group);
            if (saving.job && (!best.job || is_sooner(&saving, &best)))
                best = saving;
        }
    }
    if (!best.job)
        return;
    best.borrows = may_borrow;
    best.rank = job_rank_of(job);
    struct saving *saving = arena_copy(core->scratch, &best, 1, sizeof best);
    keep(core, &core->savings, saving);
    VEC_EACH(struct slice, slice, &saving->slices)
        slice->saving = saving;
    job->queue->saved_for = core->books;
    core->savings_made++;
}

static void measure_demand(struct core *core, const struct ticket *ticket, int64_t most_chips)
{
    struct demand *demand = ticket->demand;
    demand_catch_up(core, demand, ticket->job);
    demand->measured = core->savings_made;
    demand->most_unsaved = 0;
    VEC_EACH(struct group, group, &demand->groups) {
        group->unsaved = is_spoken_for(core, ticket->job, group->flavor) ? 0 : (int64_t)group->slices.len;
        demand->most_unsaved = MAX(demand->most_unsaved, group->unsaved);
    }
    demand->most_unsaved = MIN(demand->most_unsaved, most_chips / MAX(demand->slice_chips, 1));
}

/* False only if save_for() would make nothing. */
static bool may_be_saved_for(struct core *core, const struct ticket *ticket, bool may_borrow,
                             int64_t most_chips)
{
    if (ticket->demand->measured != core->savings_made)
        measure_demand(core, ticket, most_chips);
    if (ticket->slices > ticket->demand->most_unsaved)
        return false;
    int64_t chips = ticket->slices * ticket->demand->slice_chips;
    VEC_EACH(struct group, group, &ticket->demand->groups) {
        const struct account *account =
            ticket->slices <= group->unsaved
                ? quota_usable(core, ticket->queue, group->flavor, group->flavor_id)
                : NULL;
        if (account &&
            (may_borrow || !account->parent || account->used[VIEW_DECIDED] + chips <= account->total) &&
            chips <= quota_ceiling(account))
            return true;
    }
    return false;
}

/* The largest request that any queue could grant without borrowing. */
static int64_t most_own_room(const struct core *core)
{
    int64_t chips = 0;
    VEC_EACH(struct branch, queue, &core->branches) {
        if (queue->line.len && queue->is_unlimited)
            return INT64_MAX;
        for (size_t i = 0; queue->line.len && i < queue->accounts.len; i++) {
            const struct account *account = queue->accounts.at[i];
            chips = MAX(chips, account->total - (account->parent ? account->used[VIEW_DECIDED] : 0));
        }
    }
    return chips;
}

void backfill_forget(struct core *core)
{
    VEC_EACH(struct saving, saving, &core->savings)
        VEC_EACH(struct slice, slice, &saving->slices)
            slice->saving = NULL;
    core->savings = (struct vec){0};
}

bool backfill_is_touched(const struct core *core, const struct job *job, const struct plan *plan)
{
    if (plan->grade != GRADE_FIT || job->charged)
        return true;
    VEC_EACH(struct saving, saving, &core->savings)
        if (job->queue && saving->account->branch->root == job->queue->root)
            return true;
    /* Once the job holds a slice, its pods there no longer keep that from being saved up for another. */
    VEC_EACH(struct slice, slice, &plan->slices)
        if (is_saved(slice) || slice->kin.len > 1 || slice->survey.occupants.len)
            return true;
    return false;
}

void backfill_save(struct core *core)
{
    backfill_forget(core);
    core->books++;
    /* A borrower's saving binds fewer jobs, so it must not crowd out that of a job within its quota. */
    for (int may_borrow = 0; core->overdue_jobs && may_borrow < 2; may_borrow++) {
        int64_t most_chips = may_borrow ? INT64_MAX : most_own_room(core);
        core->savings_made++;
        TICKET_EACH(ticket, &core->line) {
            if (!ticket->overdue ||
                !(may_be_saved_for(core, ticket, may_borrow, most_chips) || core->options.skip_nothing))
                continue;
            struct job *job = ticket->job;
            if (!job->charged && !job->deferred && !backfill_is_saving_for(core, job))
                save_for(core, job, may_borrow);
        }
    }
}

const struct saving *backfill_is_saving_for(const struct core *core, const struct job *job)
{
    VEC_EACH(struct saving, saving, &core->savings)
        if (saving->job == job)
            return saving;
    return NULL;
}

static bool binds_newcomer(struct core *core, const struct saving *saving, struct branch *queue,
                           struct rank rank, int64_t chips)
{
    bool later = rank_order(&saving->rank, &rank) < 0;
    if (later != saving->borrows)
        return later;
    return queue && (later || queue->root == saving->account->branch->root) &&
           quota_borrow_level(quota_account(core, queue, saving->account->flavor), chips);
}

static bool binds(struct core *core, const struct saving *saving, const struct job *job)
{
    if (job == saving->job || job->record.reservation.method ||
        (job->record.stage == STAGE_HOLDING && job->record.priority >= saving->job->record.priority))
        return false;
    return binds_newcomer(core, saving, job->queue, job_rank_of(job), job->record.chips);
}

static bool ends_in_time(const struct core *core, const struct saving *saving, const struct job *job)
{
    return backfill_stay_ms(job) <= saving->start_ms - core->now_ms;
}

bool backfill_excludes(struct core *core, const struct saving *saving, const struct ticket *ticket)
{
    return ticket->job != saving->job && ticket->stay_ms > saving->start_ms - core->now_ms &&
           binds_newcomer(core, saving, ticket->queue, ticket->rank,
                          ticket->slices * ticket->demand->slice_chips);
}

const struct saving *backfill_saving_against(struct core *core, const struct job *job,
                                             const struct slice *slice)
{
    VEC_EACH(struct slice, kin, &slice->kin)
        if (kin->saving && binds(core, kin->saving, job) && !ends_in_time(core, kin->saving, job))
            return kin->saving;
    return NULL;
}

const struct job *backfill_blocker(struct core *core, const struct job *job, const struct vec *groups)
{
    for (size_t i = 0; core->savings.len && i < groups->len; i++) {
        const struct vec *unheld = demand_unheld(core, groups->at[i]);
        const struct job *owner = NULL;
        int64_t vacant = 0;
        VEC_EACH(struct slice, slice, unheld) {
            if (occupier(slice) || !place_is_sound(core, job, slice))
                continue;
            vacant++;
            const struct saving *saving = backfill_saving_against(core, job, slice);
            owner = saving ? saving->job : owner;
        }
        if (vacant >= job->spec->slices)
            return owner;
    }
    return NULL;
}

/* Whether the job would take quota that the saver is going to need. */
static bool needs_saved_quota(struct core *core, const struct saving *saving, const struct job *job,
                              struct account *account)
{
    if (!account || account->branch->root != saving->account->branch->root ||
        !str_eq(account->flavor, saving->account->flavor) || !binds(core, saving, job))
        return false;
    quota_charge_jobs(&saving->awaited, -1);
    quota_charge(account, job->record.chips);
    bool short_of_quota = !has_quota(saving);
    quota_charge(account, -job->record.chips);
    quota_charge_jobs(&saving->awaited, 1);
    return short_of_quota;
}

const struct job *backfill_quota_owner(struct core *core, const struct job *job, struct account *account)
{
    VEC_EACH(struct saving, saving, &core->savings)
        if (!ends_in_time(core, saving, job) && needs_saved_quota(core, saving, job, account))
            return saving->job;
    return NULL;
}

int64_t backfill_deadline_ms(struct core *core, const struct job *job, const struct plan *plan)
{
    int64_t start_ms = NEVER_MS;
    VEC_EACH(struct saving, saving, &core->savings) {
        bool borrows = needs_saved_quota(core, saving, job, plan->account);
        VEC_EACH(struct slice, slice, &plan->slices)
            VEC_EACH(struct slice, kin, &slice->kin)
                borrows |= kin->saving == saving && slice->holder != job && binds(core, saving, job);
        if (borrows && ends_in_time(core, saving, job))
            start_ms = MIN(start_ms, saving->start_ms);
    }
    return start_ms == NEVER_MS ? 0 : start_ms - job_grace_ms(job);
}

bool backfill_has_outstayed(struct core *core, const struct job *tenant, const struct job *job)
{
    int64_t until_ms = tenant->record.borrowed_until_ms;
    return until_ms && backfill_is_saving_for(core, job) && job_rank(job, tenant) < 0 &&
           core_due(core, until_ms);
}
