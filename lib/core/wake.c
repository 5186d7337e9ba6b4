#include "core/wake.h"

#include "core/fleet/fleet.h"
#include "core/job/record.h"
#include "core/outbox.h"

enum { BATCH_PER_CALL = 4 }; /* few writes of a backlog are in flight at once */

static void run(struct core *core, struct job *job, visit_fn *visit)
{
    struct needs *outer = core->needs, ignored = NO_NEEDS;
    core->needs = job->sleep.awake ? &job->sleep.needs : &ignored;
    visit(core, job);
    core->needs = outer;
}

static void prepare_job(struct core *core, struct job *job)
{
    job->sleep.stamp = ++core->rota.stamps;
    /* One that has missed some phases keeps what it needed from them, and goes through all the next time. */
    if (core->rota.is_under_way)
        job->sleep.needs.restless = true;
    else
        job->sleep.needs = NO_NEEDS;
    run(core, job, core->rota.prepare);
}

void wake_job(struct core *core, struct job *job)
{
    if (job->sleep.awake)
        return;
    job->sleep.awake = true;
    core->rota.woke_settler |= job->stake.is_settled;
    vec_push(&core->rota.awake, job);
    if (core->rota.prepare)
        prepare_job(core, job);
}

void wake_with_news(struct core *core, struct job *job)
{
    core->epoch += job->is_party;
    job->explained_epoch = 0;
    job->attended |= core->synced_ms != 0;
    wake_job(core, job);
}

void wake_everything(struct core *core)
{
    core->rota.everything = true;
}

void wake_slice(struct core *core, struct slice *slice)
{
    core->epoch++;
    slice->whole->has_news = true;
    fleet_show_anew(core, slice);
}

void wake_holders(struct core *core, const struct slice *slice)
{
    VEC_EACH(struct slice, kin, &slice->kin)
        if (kin->holder)
            wake_with_news(core, kin->holder);
}

static void set_backlog(struct core *core, struct job *job, unsigned wishes)
{
    for (enum urgency urgency = URGENCY_LABELS; urgency < URGENCY_COUNT; urgency++) {
        bool waits = wishes >> urgency & 1, waited = job->sleep.backlogs >> urgency & 1;
        if (waits && !waited)
            map_put(&core->rota.backlogs[urgency], job->spec->object.key, job);
        else if (waited && !waits)
            map_remove(&core->rota.backlogs[urgency], job->spec->object.key);
    }
    job->sleep.backlogs = wishes;
}

void wake_forget(struct core *core, struct job *job)
{
    set_backlog(core, job, 0);
    heap_remove(&core->rota.timers, &job->sleep.timer);
    if (job->sleep.awake)
        vec_remove(&core->rota.awake, job);
}

static struct job *job_of(struct heap_timer *timer)
{
    return (struct job *)((char *)timer - offsetof(struct job, sleep.timer));
}

void wake_those_due(struct core *core)
{
    struct rota *rota = &core->rota;
    while (wake_next_ms(core) <= core->now_ms) {
        struct heap_timer *timer = heap_first(&rota->timers);
        struct job *job = job_of(timer);
        heap_remove(&rota->timers, timer);
        (job->sleep.needs.due_ms <= core->now_ms ? wake_with_news : wake_job)(core, job);
    }
    for (enum urgency urgency = URGENCY_LABELS; urgency < URGENCY_COUNT; urgency++) {
        struct map cursor = rota->backlogs[urgency];
        size_t count = outbox_room(core, urgency) ? MAX(core_batch(core) / BATCH_PER_CALL, 1) : 0;
        for (count = MIN(count, map_len(&cursor)); count > 0; count--)
            wake_job(core, map_next(&cursor));
    }
    if (!rota->everything)
        return;
    core->epoch++;
    MAP_EACH(struct job, job, JOBS(core))
        wake_job(core, job);
    MAP_EACH(struct slice, slice, &core->slices)
        fleet_show_anew(core, slice);
    rota->everything = false;
}

static void check_sleepers(struct core *core, visit_fn *visit)
{
    if (core->options.skip_nothing)
        MAP_EACH(struct job, job, JOBS(core))
            if (!job->sleep.awake)
                run(core, job, visit);
}

int wake_order(const void *a, const void *b)
{
    return COMPARE((*(struct job *const *)a)->serial, (*(struct job *const *)b)->serial);
}

static void fetch_ahead(const struct core *core, size_t index)
{
    const struct vec *awake = &core->rota.awake;
    if (index + JOBS_AHEAD < awake->len)
        job_prefetch(awake->at[index + JOBS_AHEAD], awake->at[index + JOBS_AHEAD / 2]);
}

void wake_begin(struct core *core, visit_fn *prepare)
{
    core->rota.prepare = prepare;
    vec_sort(&core->rota.awake, wake_order);
    VEC_EACH(struct job, job, &core->rota.awake) {
        fetch_ahead(core, job_index);
        prepare_job(core, job);
    }
    check_sleepers(core, prepare);
}

void wake_each(struct core *core, visit_fn *visit)
{
    core->rota.is_under_way = true;
    VEC_EACH(struct job, job, &core->rota.awake) {
        fetch_ahead(core, job_index);
        run(core, job, visit);
    }
    check_sleepers(core, visit);
}

void wake_each_party(struct core *core, visit_fn *visit)
{
    VEC_EACH(struct job, job, &core->unsettled)
        if (job->sleep.awake)
            run(core, job, visit);
}

/* Returns whether it stays awake. */
static bool put_to_sleep(struct core *core, struct job *job)
{
    struct sleep *sleep = &job->sleep;
    int64_t time_ms = MIN(sleep->needs.due_ms, sleep->needs.refresh_ms);
    if (time_ms == NEVER_MS)
        heap_remove(&core->rota.timers, &sleep->timer);
    else
        heap_set(&core->rota.timers, &sleep->timer, time_ms);
    set_backlog(core, job, sleep->needs.wishes);
    bool is_urgent = sleep->needs.wishes & ((1U << URGENCY_LABELS) - 1);
    sleep->awake = sleep->needs.restless || is_urgent;
    return sleep->awake;
}

void wake_end(struct core *core)
{
    struct rota *rota = &core->rota;
    size_t kept = 0;
    VEC_EACH(struct job, job, &rota->awake)
        if (put_to_sleep(core, job))
            rota->awake.at[kept++] = job;
    rota->awake.len = kept;
    rota->prepare = NULL;
    rota->is_under_way = false;
    /* Those that were called from a backlog may have had nothing to write after all. */
    for (enum urgency urgency = URGENCY_LABELS; urgency < URGENCY_COUNT; urgency++)
        if (map_len(&rota->backlogs[urgency]) && outbox_room(core, urgency) &&
            !core->outbox.lines[urgency].len)
            core_refresh_due(core, core->now_ms + 1);
}

int64_t wake_next_ms(const struct core *core)
{
    const struct heap_timer *first = heap_first(&core->rota.timers);
    return first ? first->time_ms : NEVER_MS;
}

void wake_fini(struct core *core)
{
    MAP_EACH(struct job, job, JOBS(core))
        job->sleep.awake = false;
    MAP_EACH(struct job, job, JOBS(core))
        wake_forget(core, job);
    vec_fini(&core->rota.awake);
    vec_fini(&core->rota.timers.timers);
}
