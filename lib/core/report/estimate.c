#include "core/report/estimate.h"

#include <stdlib.h>

#include "core/report/sweep.h"
#include "core/scheduler/job_limits.h"
#include "core/scheduler/place.h"
#include "core/workload/flavors.h"
#include "util/str.h"
#include <string.h>

#define INTERVAL_MS SECOND_MS
enum { MOST_ESTIMATES = 1000, BATCHES_PER_STEP = 2 };

/* Quota that comes free at some time. */
struct release {
    struct account *account;
    int64_t time_ms, chips;
};

struct option {
    struct account *account;
    struct vec units;
    int64_t start_ms;
};

/* The slices of a group that will come free, soonest first. */
struct forecast {
    const struct group *group; /* only to tell it by */
    struct opening {
        int64_t time_ms;
        size_t index; /* in the group */
        struct unit *unit;
    } *openings;
    size_t len;
};

/* Who would run where and when. It is worked out over several steps, and is given up if the units or the
 * queues that it points to change meanwhile. */
struct schedule {
    struct arena *arena;
    struct reporter *reporter;
    uint64_t fleet_revision, tree_revision;
    size_t next; /* among the pending jobs */
    struct vec forecasts;
    struct vec releases; /* a vec of them for each flavor of each tree */
    struct vec charges;  /* of struct release: the jobs that it has given a time */
};

static int release_order(const void *a, const void *b)
{
    return COMPARE((*(struct release *const *)a)->time_ms, (*(struct release *const *)b)->time_ms);
}

static int opening_order(const void *left, const void *right)
{
    const struct opening *a = left, *b = right;
    return a->time_ms != b->time_ms ? COMPARE(a->time_ms, b->time_ms) : COMPARE(a->index, b->index);
}

static size_t count_before(const struct forecast *forecast, struct opening opening)
{
    size_t low = 0;
    for (size_t high = forecast->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (opening_order(&forecast->openings[middle], &opening) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_release(struct schedule *schedule, struct vec *releases, struct release release)
{
    if (release.account && release.time_ms != NEVER_MS)
        vec_insert_sorted(releases, arena_copy(schedule->arena, &release, 1, sizeof release), release_order);
}

/* Of one flavor in one tree, soonest first. */
static struct vec *releases_of(struct schedule *schedule, struct account *account)
{
    struct reporter *reporter = schedule->reporter;
    while (account->parent)
        account = account->parent;
    if (account->releases.revision == reporter->estimates)
        return account->releases.value;
    struct vec *releases = arena_alloc(schedule->arena, 1, sizeof *releases);
    account->releases = (struct memo){reporter->estimates, releases};
    vec_push_in(schedule->arena, &schedule->releases, releases);
    VEC_EACH(struct job, job, &account->node->admitted)
        if (job->allocation.account && job->allocation.account->flavor_id == account->flavor_id)
            add_release(
                schedule, releases,
                (struct release){job->allocation.account,
                                 job->allocation.is_idle ? job->allocation.idle_until_ms : job_end_ms(job),
                                 job->allocation.chips});
    return releases;
}

/* When the quota is there, as the releases of its tree come one after the other. */
static int64_t quota_time_ms(struct schedule *schedule, struct account *account, int64_t chips)
{
    struct reporter *reporter = schedule->reporter;
    const struct vec *releases = releases_of(schedule, account);
    size_t mark = ledger_begin(reporter->ledger);
    int64_t time_ms = 0;
    for (size_t i = 0; i < releases->len && chips > quota_available(account, VIEW_DECIDED); i++) {
        const struct release *release = releases->at[i];
        ledger_charge(reporter->ledger, release->account, -release->chips);
        time_ms = release->time_ms;
    }
    bool suffices = chips <= quota_available(account, VIEW_DECIDED);
    ledger_rollback(reporter->ledger, mark);
    return suffices ? time_ms : NEVER_MS;
}

static struct forecast *forecast_of(struct schedule *schedule, const struct group *group)
{
    VEC_EACH(struct forecast, forecast, &schedule->forecasts)
        if (forecast->group == group)
            return forecast;
    struct forecast *forecast = arena_alloc(schedule->arena, 1, sizeof *forecast);
    forecast->group = group;
    forecast->openings = arena_alloc(schedule->arena, group->units.len, sizeof *forecast->openings);
    VEC_EACH(struct unit, unit, &group->units)
        if (unit->report->free_at_ms != NEVER_MS)
            forecast->openings[forecast->len++] =
                (struct opening){unit->report->free_at_ms, unit_index, unit};
    qsort(forecast->openings, forecast->len, sizeof *forecast->openings, opening_order);
    vec_push_in(schedule->arena, &schedule->forecasts, forecast);
    return forecast;
}

static struct option best_option(struct schedule *schedule, const struct job *job)
{
    struct reporter *reporter = schedule->reporter;
    struct option best = {.start_ms = NEVER_MS};
    int64_t least = job_size(job);
    VEC_EACH(struct group, group, &job_demand(reporter->fleet, job)->groups) {
        struct option option = {.account = quota_usable(job->queue, group->flavor, group->flavor_id)};
        if (!option.account || !request_accepts_flavor(&job->request, group->flavor))
            continue;
        const struct forecast *forecast = forecast_of(schedule, group);
        size_t needed = (size_t)least * group->slice_size;
        if (forecast->len < needed || forecast->openings[needed - 1].time_ms >= best.start_ms)
            continue;
        struct slice_builder builder = {reporter->step, .size = group->slice_size};
        for (size_t i = 0; i < forecast->len && builder.slices < least; i++) {
            struct unit *unit = forecast->openings[i].unit;
            option.start_ms = forecast->openings[i].time_ms;
            if (place_is_sound(reporter->step, job, unit))
                slice_builder_add(&builder, unit);
        }
        option.units = builder.units;
        if (builder.slices < least || option.start_ms >= best.start_ms)
            continue;
        int64_t quota_ms = quota_time_ms(schedule, option.account, job->record->chips);
        option.start_ms = MAX(option.start_ms, quota_ms);
        if (option.start_ms < best.start_ms)
            best = option;
    }
    return best;
}

static void postpone_in(struct forecast *forecast, const struct unit *unit, int64_t until_ms)
{
    struct opening *openings = forecast->openings;
    int64_t was_ms = unit->report->free_at_ms;
    size_t from = count_before(forecast, (struct opening){.time_ms = was_ms});
    while (from < forecast->len && openings[from].time_ms == was_ms && openings[from].unit != unit)
        from++;
    if (from == forecast->len || openings[from].time_ms != was_ms)
        return;
    struct opening moved = {until_ms, openings[from].index, openings[from].unit};
    size_t to = count_before(forecast, moved) - 1;
    memmove(openings + from, openings + from + 1, (to - from) * sizeof *openings);
    openings[to] = moved;
    forecast->len -= until_ms == NEVER_MS;
}

static void postpone(struct schedule *schedule, struct unit *unit, int64_t until_ms)
{
    VEC_EACH(struct forecast, forecast, &schedule->forecasts)
        postpone_in(forecast, unit, until_ms);
    unit->report->free_at_ms = until_ms;
}

static void occupy(struct schedule *schedule, const struct unit *unit, int64_t until_ms)
{
    VEC_EACH(struct unit, other, &unit->overlapping)
        if (other->report->free_at_ms < until_ms)
            postpone(schedule, other, until_ms);
}

/* Returns its estimate, or 0. */
static int64_t schedule_job(struct schedule *schedule, const struct job *job)
{
    struct reporter *reporter = schedule->reporter;
    struct option option = best_option(schedule, job);
    /* What could start now, but is kept waiting, has no time that would stand still. */
    if (!option.account || !option.start_ms)
        return 0;
    int64_t left_ms = job_time_left_ms(job);
    struct release release = {
        option.account, left_ms == NEVER_MS ? NEVER_MS : option.start_ms + left_ms + job->request.grace_ms,
        job->record->chips};
    VEC_EACH(struct unit, unit, &option.units)
        occupy(schedule, unit, release.time_ms);
    ledger_charge(reporter->ledger, option.account, release.chips);
    vec_push_in(schedule->arena, &schedule->charges,
                arena_copy(schedule->arena, &release, 1, sizeof release));
    add_release(schedule, releases_of(schedule, option.account), release);
    return whole_seconds(option.start_ms + SECOND_MS - 1);
}

static int64_t own_end_ms(const struct unit *unit)
{
    if (unit->use->reserver || !unit->use->holder)
        return unit->use->reserver ? NEVER_MS : 0;
    return unit->use->holder == unit->use->idle_holder ? unit->use->idle_until_ms
                                                       : job_end_ms(unit->use->holder);
}

/* Returns whether any holder has a time limit. */
static bool note_end_times(struct fleet *fleet)
{
    bool any = false;
    MAP_EACH(struct unit, unit, &fleet->units) {
        unit->report->free_at_ms = own_end_ms(unit);
        any |= unit->report->free_at_ms && unit->report->free_at_ms != NEVER_MS;
        for (size_t i = 1; i < unit->overlapping.len; i++)
            unit->report->free_at_ms = MAX(unit->report->free_at_ms, own_end_ms(unit->overlapping.at[i]));
    }
    return any;
}

void estimate_fini(struct reporter *reporter)
{
    if (!reporter->schedule)
        return;
    VEC_EACH(struct vec, releases, &reporter->schedule->releases)
        vec_fini(releases);
    arena_free(reporter->schedule->arena);
    reporter->schedule = NULL;
}

static bool is_due(struct reporter *reporter)
{
    struct step *step = reporter->step;
    size_t pending = reporter->scheduler->pending.len;
    if (!reporter->schedule && (!pending || workqueue_is_behind(reporter->workqueue) ||
                                reporter->estimated_changes == step->changes ||
                                !refresh_due_or_requeue(step, reporter->estimated_ms + INTERVAL_MS)))
        return false;
    /* While each step goes through many pending jobs, it waits a little for one that has less to do. */
    bool is_busy =
        pending > MOST_ESTIMATES && step->now_ms < reporter->scheduler->busy_since_ms + INTERVAL_MS;
    return !is_busy || refresh_due_or_requeue(step, step->now_ms + INTERVAL_MS / 10);
}

static void begin_schedule(struct reporter *reporter)
{
    reporter->estimated_changes = reporter->step->changes;
    reporter->estimated_ms = reporter->step->now_ms;
    reporter->estimates++;
    bool had_estimates = reporter->has_estimates;
    reporter->has_estimates = note_end_times(reporter->fleet);
    if (!reporter->has_estimates) {
        if (had_estimates)
            sweep_again(reporter);
        reporter->complete_estimates = reporter->estimates;
        return;
    }
    struct schedule schedule = {arena_new(), reporter, reporter->fleet->revision,
                                .tree_revision = reporter->ledger->tree_revision};
    reporter->schedule = arena_copy(schedule.arena, &schedule, 1, sizeof schedule);
}

/* Returns whether it is complete. */
static bool continue_schedule(struct schedule *schedule)
{
    struct reporter *reporter = schedule->reporter;
    const struct entries *pending = &reporter->scheduler->pending;
    size_t all = MIN(pending->len, MOST_ESTIMATES),
           end = MIN(all, schedule->next + BATCHES_PER_STEP * step_batch(reporter->step));
    size_t mark = ledger_begin(reporter->ledger);
    VEC_EACH(struct release, charge, &schedule->charges)
        ledger_charge(reporter->ledger, charge->account, charge->chips);
    for (; schedule->next < end; schedule->next++) {
        struct job *job = pending->at[schedule->next].job;
        if (job->report->estimates == reporter->estimates)
            continue;
        bool is_in_line = !job->allocation.account && !job->deferred &&
                          !entry_is_at_limit(reporter->scheduler, &pending->at[schedule->next]);
        job->report->estimate_ms = !is_in_line ? 0 : schedule_job(schedule, job);
        job->report->estimates = reporter->estimates;
    }
    ledger_rollback(reporter->ledger, mark);
    return schedule->next >= all;
}

void estimate_starts(struct reporter *reporter)
{
    const struct schedule *old = reporter->schedule;
    if (old && (old->fleet_revision != reporter->fleet->revision ||
                old->tree_revision != reporter->ledger->tree_revision))
        estimate_fini(reporter);
    if (!is_due(reporter))
        return;
    if (!reporter->schedule)
        begin_schedule(reporter);
    if (!reporter->schedule)
        return;
    if (!continue_schedule(reporter->schedule)) {
        refresh_due_or_requeue(reporter->step, reporter->step->now_ms + 1);
        return;
    }
    estimate_fini(reporter);
    reporter->complete_estimates = reporter->estimates;
    sweep_again(reporter);
}

int64_t estimate_of(const struct reporter *reporter, const struct job *job)
{
    return job->report->estimates >= reporter->complete_estimates ? job->report->estimate_ms : 0;
}
