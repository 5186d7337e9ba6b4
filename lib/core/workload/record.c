#include "core/workload/record.h"

#include <stdlib.h>
#include <string.h>

#include "core/cache/member.h"
#include "core/workload/accounting.h"
#include "core/workload/progress.h"
#include "util/str.h"

#define SHORTEST_REFRESH_MS SECOND_MS

struct record *record_edit(struct job *job)
{
    if (!job->working) {
        job->working = must(malloc(sizeof *job->working));
        *job->working = *job->record;
        job->record = job->working;
    }
    return job->working;
}

static void drop_working(struct job *job)
{
    free(job->working);
    job->working = NULL;
    job->record = record_latest(job);
}

void record_set_condition(struct step *step, struct job *job, const char *type, bool holds,
                          const char *reason, const char *message)
{
    condition_set(step->scratch, &record_edit(job)->conditions,
                  (struct condition){type, holds ? "True" : "False", reason, message, step->now_ms,
                                     job->spec->object.generation});
}

void record_set_position(struct job *job, int64_t position, int64_t estimated_start_ms)
{
    record_edit(job)->queue_position = position;
    record_edit(job)->estimated_start_ms = estimated_start_ms;
}

void record_note_message(const struct step *step, struct job *job, bool is_final)
{
    job->explained_ms = step->now_ms;
    if (is_final)
        job->explained_changes = step->changes;
}

bool record_may_refresh(struct step *step, struct job *job)
{
    if (!job->work.is_queued || job->explained_changes == step->changes ||
        !refresh_due_or_requeue(step, job->explained_ms + SHORTEST_REFRESH_MS))
        return false;
    record_note_message(step, job, true);
    return true;
}

void record_outdate_message(struct job *job)
{
    job->explained_changes = 0;
}

static struct saved_record save(const struct record *record)
{
    struct arena *arena = arena_new();
    return (struct saved_record){arena, layout_clone(&record_layout, record, arena)};
}

void record_begin(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    *record = *record_latest(job);
    job->first_seen_ms = job->first_seen_ms ? job->first_seen_ms : step->now_ms;
    if (record->phase == PHASE_NONE) {
        record->phase = PHASE_QUEUED;
        record->arrival = str_or(job->first_version, job->spec->object.version);
        /* The time of creation is rounded down. */
        record->since_ms = MIN(job->first_seen_ms, job->spec->object.created_ms + SECOND_MS);
        accounting_open(record);
    }
    job->age.created_ms = job->spec->object.created_ms;
    if (!job->age.arrival)
        str_to_int(record->arrival, &job->age.arrival);
    /* Its pause starts now, whether or not a write is wanted. */
    if (job->entry.backoff.refused)
        backoff_allows(step, &job->entry.backoff);

    job->evictor = NULL;

    job->is_victim = job->deferred = job->status_waits = false;
}

static void observe_generation(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    if (record->generation == job->spec->object.generation)
        return;
    record->generation = job->spec->object.generation;
    struct condition *conditions = LIST_EDIT(step->scratch, record->conditions);
    for (size_t i = 0; i < record->conditions.len; i++)
        conditions[i].generation = record->generation;
}

void record_wait_for_turn(struct outbox *outbox, struct job *job)
{
    job->status_waits = true;
    outbox_requeue(outbox, URGENCY_LABELS);
}

bool record_can_wait(const struct job *job)
{
    const struct record *latest = record_latest(job);
    bool was_idle = latest->stage == STAGE_IDLE && !latest->reservation.flavor;
    bool unanswered = job->status_waits || (job->deferred && latest->phase == PHASE_NONE);
    return unanswered && was_idle && !job->sent.len;
}

void record_finish(struct workloads *workloads, struct job *job)
{
    if (record_can_wait(job))
        return;
    observe_generation(workloads->step, job);
    /* Only a newer version stops a write of unknown outcome from landing later. */
    bool must_overtake = job->sent.len && !job->draft.record;
    bool must_account = accounting_review(workloads, job);
    if (!must_overtake && !must_account && layout_equal(&record_layout, job->record, record_latest(job)))
        return;
    accounting_advance(workloads, job);
    struct saved_record draft = save(job->record);
    record_drop_draft(job);
    job->draft = draft;
    *record_edit(job) = *draft.record;
}

void record_end(struct step *step, struct job *job)
{
    const struct record *record = job->record, *latest = record_latest(job);
    bool is_busy =
        record->stage == STAGE_ENDING || record->stage == STAGE_HOLDING || record->reservation.flavor;
    bool may_be_taken = record_is_admitted(record) &&
                        (job_is_departing(job) ||
                         (record->borrowed_until_ms && due_or_requeue(step, record->borrowed_until_ms)));
    if (is_busy || may_be_taken || job->is_victim || job->overlapped || job->deferred)
        requeue_next_step(step);
    if (record_can_wait(job)) {
        record_edit(job)->conditions = latest->conditions;
        record_edit(job)->check = latest->check;
    } else {
        drop_working(job);
    }
    if (!record_is_open(job->record) && !record_is_open(record_stored(job)))
        member_drop_evidence(&job->entry);
}

void record_drop_draft(struct job *job)
{
    if (job->record == job->draft.record)
        record_edit(job);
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

bool record_job_changed(struct job *job, const struct tpu_job *old)
{
    const struct tpu_job *spec = job->spec;
    job->age.arrival = 0;
    if (!old) {
        static const struct record before_first_visit;
        job->record = &before_first_visit;
        job->age.tie_breaker = str_hash(0, spec->object.uid);
        job->has_just_joined = spec->status->phase == PHASE_NONE;
        if (spec->status->phase == PHASE_NONE)
            str_set(&job->first_version, spec->object.version);
        return false;
    }
    if (job->record == old->status) /* until its next visit, others see it as it was */
        record_edit(job);
    bool ours = was_sent(job, spec->status);

    /* After a status was wiped, the same numbers stand for other attempts. */
    if (spec->status->attempt < old->status->attempt && !ours)
        job->untried_attempt = job->read_attempt = job->counted_attempt = 0;
    forget_sent(job);
    progress_stored(job);

    /* The draft stands only if nothing that it was decided on has changed. */
    bool same_spec = spec->object.generation == old->object.generation &&
                     spec->object.deleted_ms == old->object.deleted_ms;
    bool same_base = ours || layout_equal(&record_layout, old->status, spec->status);
    if (job->draft.record &&
        (!same_spec || !same_base || layout_equal(&record_layout, job->draft.record, spec->status)))
        record_drop_draft(job);
    return ours;
}

void record_fini(struct job *job)
{
    record_drop_draft(job);
    drop_working(job);
    forget_sent(job);
    str_set(&job->first_version, NULL);
}
