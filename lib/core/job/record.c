#include "core/job/record.h"

#include <stdlib.h>

#include "core/admission/sweep.h"
#include "core/job/account.h"
#include "core/job/notice.h"
#include "core/job/progress.h"
#include "core/outbox.h"

#define SHORTEST_REFRESH_MS SECOND_MS
#define REFRESH_MS_PER_WAITING_JOB 50

const struct holding *record_holding(const struct record *record, const char *slice_name)
{
    LIST_EACH(struct holding, holding, record->slices)
        if (str_eq(holding->name, slice_name))
            return holding;
    return NULL;
}

void record_set_condition(struct core *core, struct job *job, const char *type, bool holds,
                          const char *reason, const char *message)
{
    condition_set(core->scratch, &job->record.conditions,
                  (struct condition){type, holds ? "True" : "False", reason, message, core->now_ms,
                                     job->spec->object.generation});
}

bool record_may_refresh(struct core *core, struct job *job)
{
    if (!job->sleep.awake || job->explained_epoch == core->epoch)
        return false;
    int64_t crowd = job->record.stage == STAGE_IDLE ? (int64_t)core->waiting_jobs : 0;
    int64_t interval_ms = MAX(SHORTEST_REFRESH_MS, crowd * REFRESH_MS_PER_WAITING_JOB);
    if (job->ticket.job ? !sweep_allows_message(core, job->explained_ms, interval_ms)
                        : !core_refresh_due(core, job->explained_ms + interval_ms))
        return false;
    job->explained_epoch = core->epoch;
    job->explained_ms = core->now_ms;
    return true;
}

static struct saved_record save(const struct record *record)
{
    struct arena *arena = arena_new();
    return (struct saved_record){arena, layout_clone(&record_layout, record, arena)};
}

void record_begin(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    *record = *record_latest(job);
    job->met_ms = job->met_ms ? job->met_ms : core->now_ms;
    if (record->phase == PHASE_NONE) {
        record->phase = PHASE_QUEUED;
        record->arrival = job->spec->object.version;
        /* The time of creation is rounded down. */
        record->since_ms = MIN(job->met_ms, job->spec->object.created_ms + SECOND_MS);
        account_open(record);
    }
    job->age.created_ms = job->spec->object.created_ms;
    if (!job->age.arrival)
        str_to_int(record->arrival, &job->age.arrival);
    /* Its pause starts now, whether or not a write is wanted. */
    if (job->entry.gate.refused)
        gate_is_open(core, &job->entry.gate);
    job->obstacle = (struct obstacle){0};
    job->evictor = NULL;

    job->wanted = job->deferred = job->unchecked = false;
}

static void observe_generation(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    if (record->generation == job->spec->object.generation)
        return;
    record->generation = job->spec->object.generation;
    struct condition *conditions = LIST_EDIT(core->scratch, record->conditions);
    for (size_t i = 0; i < record->conditions.len; i++)
        conditions[i].generation = record->generation;
}

bool record_can_wait(const struct job *job)
{
    const struct record *latest = record_latest(job);
    bool was_idle = latest->stage == STAGE_IDLE && !latest->reservation.flavor;
    bool unanswered = job->unchecked || (job->deferred && latest->phase == PHASE_NONE);
    return unanswered && was_idle && !job->sent.len;
}

void record_finish(struct core *core, struct job *job)
{
    job->brood.in_use = record_is_open(&job->record) || record_is_open(record_stored(job));
    if (record_can_wait(job))
        return;
    observe_generation(core, job);
    /* Only a newer version stops a write of unknown outcome from landing later. */
    bool must_overtake = job->sent.len && !job->draft.record;
    if (!must_overtake && layout_equal(&record_layout, &job->record, record_latest(job)))
        return;
    account_advance(core, job);
    struct saved_record draft = save(&job->record);
    record_drop_draft(job);
    job->draft = draft;
    job->record = *draft.record;
}

void record_end(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    const struct record *latest = record_latest(job);
    bool is_busy =
        record->stage == STAGE_ENDING || record->stage == STAGE_HOLDING || record->reservation.flavor;
    bool may_be_taken =
        record_has_stake(record) &&
        (job_is_departing(job) || (record->borrowed_until_ms && core_due(core, record->borrowed_until_ms)));
    if (is_busy || may_be_taken || job->wanted || job->overlapped || job->deferred)
        core_stay_awake(core);
    if (record_can_wait(job)) {
        record->conditions = latest->conditions;
        record->check = latest->check;
    } else {
        *record = *latest;
    }
}

void record_drop_draft(struct job *job)
{
    arena_free(job->draft.arena);
    job->draft = (struct saved_record){0};
}

void record_sent(struct job *job)
{
    struct saved_record copy = save(job->draft.record);
    vec_push(&job->sent, arena_copy(copy.arena, &copy, 1, sizeof copy));
}

void record_not_applied(struct job *job)
{
    if (job->sent.len)
        arena_free(((struct saved_record *)job->sent.at[--job->sent.len])->arena);
}

static void forget_sent(struct job *job)
{
    while (job->sent.len)
        record_not_applied(job);
    vec_fini(&job->sent);
}

static bool was_sent(const struct job *job, const struct record *record)
{
    VEC_EACH(struct saved_record, sent, &job->sent)
        if (layout_equal(&record_layout, sent->record, record))
            return true;
    return false;
}

void record_job_changed(struct core *core, struct job *job, const struct tpu_job *old)
{
    const struct tpu_job *spec = job->spec = (const struct tpu_job *)job->entry.object;
    job->age.arrival = 0;
    if (!old) {
        job->serial = ++core->rota.serials;
        job->age.tie_breaker = str_hash(0, spec->object.uid);
        return;
    }
    bool ours = was_sent(job, &spec->status);
    if (ours)
        notice_changes(core, spec, &old->status);
    /* After a status was wiped, the same numbers stand for other attempts. */
    if (spec->status.attempt < old->status.attempt && !ours)
        job->untried_attempt = job->read_attempt = job->counted_attempt = 0;
    forget_sent(job);
    progress_stored(job);

    /* The draft stands only if nothing that it was decided on has changed. */
    bool same_spec = spec->object.generation == old->object.generation &&
                     spec->object.deleted_ms == old->object.deleted_ms;
    bool same_base = ours || layout_equal(&record_layout, &old->status, &spec->status);
    if (job->draft.record &&
        (!same_spec || !same_base || layout_equal(&record_layout, job->draft.record, &spec->status)))
        record_drop_draft(job);
}

void record_job_gone(struct job *job)
{
    record_drop_draft(job);
    forget_sent(job);

    gate_reset(&job->errand);
    gate_reset(&job->checker.gate);
    free(job->checker.message);
    free(job->inbox.checkpoint);
    free(job->inbox.awaited);
}

bool job_is_departing(const struct job *job)
{
    return job->spec->object.deleted_ms || (job->namespace && job->namespace->object.deleted_ms);
}

int job_age_rank(const struct job *a, const struct job *b)
{
    return rank_order(&a->age, &b->age);
}

int job_rank(const struct job *a, const struct job *b)
{
    int order = COMPARE(b->record.priority, a->record.priority);
    return order ? order : job_age_rank(a, b);
}

int job_order(const void *a, const void *b)
{
    return job_rank(*(struct job *const *)a, *(struct job *const *)b);
}

int64_t job_grace_ms(const struct job *job)
{
    int64_t grace_ms = job->spec->template.grace_ms;
    LIST_EACH(struct companion, companion, job->spec->companions)
        grace_ms = MAX(grace_ms, companion->template.grace_ms);
    return grace_ms;
}

int64_t job_time_left_ms(const struct job *job)
{
    return job->spec->max_run_ms ? MAX(job->spec->max_run_ms - job->record.admitted_ms, 0) : NEVER_MS;
}

void job_prefetch(const struct job *far, const struct job *near)
{
    enum { CACHE_LINE = 64 };
    for (size_t offset = 0; offset < sizeof *far; offset += CACHE_LINE)
        __builtin_prefetch((const char *)far + offset);
    for (size_t offset = 0; offset < sizeof *near->spec; offset += CACHE_LINE)
        __builtin_prefetch((const char *)near->spec + offset);
}

const char *job_name_for(struct core *core, const struct job *job, const struct job *reader)
{
    if (str_eq(job->spec->object.namespace, reader->spec->object.namespace))
        return job->spec->object.key;
    if (str_eq(job->record.queue, reader->record.queue))
        return "a job of another namespace";
    return say(core, "a job of queue %s", job->record.queue);
}
