#include "core/admission/estimate.h"

#include <stdlib.h>

#include "core/admission/backfill.h"
#include "core/admission/place.h"
#include "core/admission/sweep.h"
#include "core/job/record.h"

#define INTERVAL_MS SECOND_MS
enum { MOST_ESTIMATES = 1000 };

/* Quota that comes free at some time. */
struct release {
    struct account *account;
    int64_t time_ms, chips;
};

struct option {
    struct account *account;
    struct vec slices;
    int64_t start_ms;
};

/* The slices of a group that will come free, soonest first. */
struct forecast {
    const struct group *group;
    struct vec slices;
};

struct schedule {
    struct core *core;
    struct vec forecasts;
    struct vec charges; /* of struct release, to be taken back */
};

static int release_order(const void *a, const void *b)
{
    return COMPARE((*(struct release *const *)a)->time_ms, (*(struct release *const *)b)->time_ms);
}

static int slice_order(const void *left, const void *right)
{
    const struct slice *a = *(struct slice *const *)left, *b = *(struct slice *const *)right;
    return a->free_at_ms != b->free_at_ms ? COMPARE(a->free_at_ms, b->free_at_ms)
                                          : str_order(a->name, b->name);
}

static void add_release(struct core *core, struct vec *releases, struct release release)
{
    if (release.account && release.time_ms != NEVER_MS)
        vec_insert_sorted(releases, arena_copy(core->scratch, &release, 1, sizeof release), release_order);
}

/* Of one flavor in one tree, soonest first. */
static struct vec *releases_of(struct core *core, struct account *account)
{
    while (account->parent)
        account = account->parent;
    if (account->has_releases)
        return &account->releases;
    account->has_releases = true;
    VEC_EACH(struct job, tenant, &account->branch->tenants)
        if (tenant->charged && tenant->charged->flavor_id == account->flavor_id)
            add_release(core, &account->releases,
                        (struct release){tenant->charged, backfill_end_ms(tenant), tenant->record.chips});
    return &account->releases;
}

/* Replays the releases of the job's tree until its quota is there, and takes them back. */
static int64_t quota_time_ms(struct core *core, struct account *account, int64_t chips)
{
    const struct vec *releases = releases_of(core, account);
    size_t count = 0;
    int64_t time_ms = 0;
    for (; count < releases->len && chips > quota_available(account, VIEW_DECIDED); count++) {
        const struct release *release = releases->at[count];
        quota_charge_view(release->account, -release->chips, VIEW_DECIDED);
        time_ms = release->time_ms;
    }
    if (chips > quota_available(account, VIEW_DECIDED))
        time_ms = NEVER_MS;
    while (count-- > 0) {
        const struct release *release = releases->at[count];
        quota_charge_view(release->account, release->chips, VIEW_DECIDED);
    }
    return time_ms;
}

static struct forecast *forecast_of(struct schedule *schedule, const struct group *group)
{
    VEC_EACH(struct forecast, forecast, &schedule->forecasts)
        if (forecast->group == group)
            return forecast;
    struct forecast *forecast = arena_alloc(schedule->core->scratch, 1, sizeof *forecast);
    forecast->group = group;
    VEC_EACH(struct slice, slice, &group->slices)
        if (slice->free_at_ms != NEVER_MS)
            vec_push(&forecast->slices, slice);
    vec_sort(&forecast->slices, slice_order);
    keep(schedule->core, &schedule->forecasts, forecast);
    return forecast;
}

static struct option best_option(struct schedule *schedule, const struct job *job)
{
    struct core *core = schedule->core;
    struct option best = {.start_ms = NEVER_MS};
    size_t needed = (size_t)job->spec->slices;
    struct vec accounts = plan_accounts(core, job);
    VEC_EACH(struct group, group, &demand_of(core, job)->groups) {
        struct option option = {.account = quota_usable(core, job->queue, group->flavor, group->flavor_id)};
        if (!vec_has(&accounts, option.account))
            continue;
        const struct vec *slices = &forecast_of(schedule, group)->slices;
        const struct slice *soonest = vec_get(slices, needed - 1);
        if (!soonest || soonest->free_at_ms >= best.start_ms)
            continue;
        for (size_t i = 0; i < slices->len && option.slices.len < needed; i++)
            if (place_is_sound(core, job, slices->at[i]))
                keep(core, &option.slices, slices->at[i]);
        const struct slice *last = vec_get(&option.slices, needed - 1);
        if (!last)
            continue;
        option.start_ms = last->free_at_ms;
        int64_t quota_ms = option.start_ms < best.start_ms
                               ? quota_time_ms(core, option.account, job->record.chips)
                               : NEVER_MS;
        option.start_ms = MAX(option.start_ms, quota_ms);
        if (option.start_ms < best.start_ms)
            best = option;
    }
    return best;
}

static void postpone(struct schedule *schedule, struct slice *slice, int64_t until_ms)
{
    struct vec listing = {0};
    VEC_EACH(struct forecast, forecast, &schedule->forecasts) {
        struct vec *slices = &forecast->slices;
        if (slices->len && bsearch(&slice, slices->at, slices->len, sizeof *slices->at, slice_order)) {
            vec_remove(slices, slice);
            keep(schedule->core, &listing, slices);
        }
    }
    slice->free_at_ms = until_ms;
    for (size_t i = 0; until_ms != NEVER_MS && i < listing.len; i++)
        vec_insert_sorted(listing.at[i], slice, slice_order);
}

static void occupy(struct schedule *schedule, const struct slice *slice, int64_t until_ms)
{
    VEC_EACH(struct slice, kin, &slice->kin)
        if (kin->free_at_ms < until_ms)
            postpone(schedule, kin, until_ms);
}

/* Returns its estimate, or 0. */
static int64_t schedule_job(struct schedule *schedule, const struct job *job)
{
    struct core *core = schedule->core;
    struct option option = best_option(schedule, job);
    /* What could start now, but is kept waiting, has no time that would stand still. */
    if (!option.account || !option.start_ms)
        return 0;
    int64_t left_ms = job_time_left_ms(job);
    struct release release = {option.account,
                              left_ms == NEVER_MS ? NEVER_MS : option.start_ms + left_ms + job_grace_ms(job),
                              job->record.chips};
    VEC_EACH(struct slice, slice, &option.slices)
        occupy(schedule, slice, release.time_ms);
    quota_charge(option.account, release.chips);
    keep(core, &schedule->charges, arena_copy(core->scratch, &release, 1, sizeof release));
    add_release(core, releases_of(core, option.account), release);
    return whole_seconds(option.start_ms + SECOND_MS - 1);
}

static int64_t own_end_ms(const struct slice *slice)
{
    if (slice->reserver || !slice->holder)
        return slice->reserver ? NEVER_MS : 0;
    return slice->holder == slice->settler ? slice->settler_end_ms : backfill_end_ms(slice->holder);
}

/* Returns whether any holder has a time limit. */
static bool open_schedule(struct core *core)
{
    bool any = false;
    MAP_EACH(struct slice, slice, &core->slices) {
        slice->free_at_ms = own_end_ms(slice);
        any |= slice->free_at_ms && slice->free_at_ms != NEVER_MS;
        for (size_t i = 1; i < slice->kin.len; i++)
            slice->free_at_ms = MAX(slice->free_at_ms, own_end_ms(slice->kin.at[i]));
    }
    return any;
}

static void close_schedule(struct schedule *schedule)
{
    VEC_EACH(struct release, charge, &schedule->charges)
        quota_charge(charge->account, -charge->chips);
    VEC_EACH(struct forecast, forecast, &schedule->forecasts)
        vec_fini(&forecast->slices);
    VEC_EACH(struct branch, branch, &schedule->core->branches) {
        for (size_t i = 0; !branch->parent && i < branch->accounts.len; i++) {
            struct account *account = branch->accounts.at[i];
            vec_fini(&account->releases);
            account->has_releases = false;
        }
    }
}

void estimate_starts(struct core *core)
{
    if (!core->line.len || core->estimated_epoch == core->epoch ||
        !core_refresh_due(core, core->estimated_ms + INTERVAL_MS))
        return;
    /* After a long line has been gone through, it waits a little for a step that has less to do. */
    if (core->line.len > MOST_ESTIMATES && core->now_ms < core->busy_since_ms + INTERVAL_MS) {
        core_refresh_due(core, core->now_ms + INTERVAL_MS / 10);
        return;
    }
    core->estimated_epoch = core->epoch;
    core->estimated_ms = core->now_ms;
    struct schedule schedule = {.core = core};
    bool has_limits = open_schedule(core);
    if (has_limits || core->has_estimates)
        sweep_again(core);
    core->has_estimates = has_limits;
    for (size_t i = 0; has_limits && i < MIN(core->line.len, MOST_ESTIMATES); i++) {
        struct job *job = core->line.at[i].job;
        if (i + JOBS_AHEAD < core->line.len)
            job_prefetch(core->line.at[i + JOBS_AHEAD].job, core->line.at[i + JOBS_AHEAD / 2].job);
        job->estimate_ms = job->charged || job->deferred ? 0 : schedule_job(&schedule, job);
        job->estimated_epoch = core->epoch;
    }
    close_schedule(&schedule);
}

int64_t estimate_of(const struct core *core, const struct job *job)
{
    return job->estimated_epoch == core->estimated_epoch ? job->estimate_ms : 0;
}
