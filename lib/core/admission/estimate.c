#include "core/admission/estimate.h"

#include "core/admission/backfill.h"
#include "core/admission/place.h"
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
    if (release.time_ms != NEVER_MS)
        vec_insert_sorted(releases, arena_copy(core->scratch, &release, 1, sizeof release), release_order);
}

/* Replays the releases of the job's tree until its quota is there, and takes them back. */
static int64_t quota_time_ms(const struct vec *releases, struct account *account, int64_t chips)
{
    size_t count = 0;
    int64_t time_ms = 0;
    for (; count < releases->len && chips > quota_available(account, VIEW_DECIDED); count++) {
        const struct release *release = releases->at[count];
        quota_charge(release->account, -release->chips);
        time_ms = release->time_ms;
    }
    if (chips > quota_available(account, VIEW_DECIDED))
        time_ms = NEVER_MS;
    while (count-- > 0) {
        const struct release *release = releases->at[count];
        quota_charge(release->account, release->chips);
    }
    return time_ms;
}

static struct option best_option(struct core *core, const struct job *job, const struct vec *releases)
{
    struct option best = {.start_ms = NEVER_MS};
    size_t needed = (size_t)job->spec->slices;
    struct vec accounts = plan_accounts(core, job);
    VEC_EACH(struct group, group, &demand_of(core, job)->groups) {
        struct option option = {.account = quota_account(core, job->queue, group->flavor)};
        VEC_EACH(struct slice, slice, &group->slices)
            if (slice->free_at_ms != NEVER_MS && place_is_sound(core, job, slice))
                keep(core, &option.slices, slice);
        if (option.slices.len < needed || !vec_has(&accounts, option.account))
            continue;
        vec_sort(&option.slices, slice_order);
        option.slices.len = needed;
        int64_t quota_ms = quota_time_ms(releases, option.account, job->record.chips);
        option.start_ms = MAX(((struct slice *)option.slices.at[needed - 1])->free_at_ms, quota_ms);
        if (option.start_ms < best.start_ms)
            best = option;
    }
    return best;
}

static struct vec waiting_in_order(struct core *core)
{
    struct vec jobs = {0};
    MAP_EACH(struct branch, queue, &core->queues)
        VEC_EACH(struct job, job, &queue->line)
            if (!job->charged && job->obstacle.wait >= WAIT_QUOTA)
                keep(core, &jobs, job);
    vec_sort(&jobs, job_order);
    jobs.len = MIN(jobs.len, MOST_ESTIMATES);
    return jobs;
}

static void occupy(const struct slice *slice, int64_t until_ms)
{
    VEC_EACH(struct slice, kin, &slice->kin)
        kin->free_at_ms = MAX(kin->free_at_ms, until_ms);
}

static void schedule(struct core *core, const struct vec *jobs, struct vec *releases)
{
    struct vec charges = {0};
    VEC_EACH(struct job, job, jobs) {
        struct option option = best_option(core, job, releases);
        /* What could start now, but is kept waiting, has no time that would stand still. */
        if (!option.account || !option.start_ms)
            continue;
        int64_t left_ms = job_time_left_ms(job);
        int64_t end_ms = left_ms == NEVER_MS ? NEVER_MS : option.start_ms + left_ms + job_grace_ms(job);
        job->estimate_ms = whole_seconds(option.start_ms + SECOND_MS - 1);
        VEC_EACH(struct slice, slice, &option.slices)
            occupy(slice, end_ms);
        quota_charge(option.account, job->record.chips);
        keep(core, &charges,
             arena_copy(core->scratch, &(struct release){option.account, 0, job->record.chips}, 1,
                        sizeof(struct release)));
        add_release(core, releases, (struct release){option.account, end_ms, job->record.chips});
    }
    VEC_EACH(struct release, charge, &charges)
        quota_charge(charge->account, -charge->chips);
}

void estimate_starts(struct core *core)
{
    if (!core->waiting_jobs || core->estimated_epoch == core->epoch ||
        !core_refresh_due(core, core->estimated_ms + INTERVAL_MS))
        return;
    core->estimated_epoch = core->epoch;
    core->estimated_ms = core->now_ms;
    MAP_EACH(struct job, job, JOBS(core))
        job->estimate_ms = 0;

    struct vec releases = {0};
    VEC_EACH(struct job, holder, &core->holders)
        add_release(core, &releases,
                    (struct release){holder->charged, backfill_end_ms(holder), holder->record.chips});
    if (releases.len) {
        MAP_EACH(struct slice, slice, &core->slices)
            slice->free_at_ms = 0;
        MAP_EACH(struct slice, slice, &core->slices)
            if (slice->reserver || slice->holder)
                occupy(slice, slice->reserver ? NEVER_MS : backfill_end_ms(slice->holder));
        struct vec jobs = waiting_in_order(core);
        schedule(core, &jobs, &releases);
    }
    vec_fini(&releases);
}
