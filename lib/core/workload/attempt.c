#include "core/workload/attempt.h"

#include <assert.h>
#include <inttypes.h>

#include "core/types/source.h"
#include "core/workload/accounting.h"
#include "core/workload/progress.h"
#include "core/workload/record.h"
#include "core/workload/resume.h"
#include "util/buf.h"
#include "util/str.h"

enum { HISTORY_LENGTH = 10, MOST_SLICES_NAMED = 8 };

static const char *describe_claim(struct step *step, const struct job *job)
{
    const struct record *record = job->record;
    struct buf text = {0};
    int64_t slices = record_granted(record);
    buf_printf(&text, "attempt %" PRId64 " has %" PRId64 " %s slice%s of flavor %s%s: ", record->attempt,
               slices, shape_text(step->scratch, &job->request.shape), PLURAL(slices), record->flavor,
               record_is_on_cubes(record) ? ", formed from" : "");
    for (size_t i = 0; i < MIN(record->slices.len, MOST_SLICES_NAMED); i++)
        buf_printf(&text, "%s%s", i ? ", " : "", record->slices.at[i].name);
    if (record->slices.len > MOST_SLICES_NAMED)
        buf_printf(&text, " and %zu more", record->slices.len - MOST_SLICES_NAMED);
    return buf_move_to(&text, step->scratch);
}

bool attempt_is_outdated(struct step *step, const struct job *job)
{
    const struct record *record = job->record;
    struct pod_counts count = job->driver->count_pods(DRIVER_JOB(job), record_granted(record));
    return !wanted_allows(job->request.wanted, record_granted(record)) || count.all != record->workers ||
           count.companions != record->companions || count.leaders != record->leaders ||
           !str_eq(record->jobset_name, job->acceptance.runner_name) || resume_dir_has_changed(step, job);
}

void attempt_claim(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    struct pod_counts count = job->driver->count_pods(DRIVER_JOB(job), record_granted(record));
    assert(!record_is_open(record) && record_granted(record) == job_size(job) &&
           wanted_allows(job->request.wanted, job_size(job)) && "all slices or none");
    resume_take_request(job);
    record->stage = STAGE_CLAIMED;
    job->untried_attempt = ++record->attempt;
    job->has_just_joined = false;
    record->since_ms = step->now_ms;
    record->workers = count.all;
    record->companions = count.companions;
    record->leaders = count.leaders;
    record->unplaced.has_evicted |= record->reservation.victims.len > 0;
    resume_note_claim(step, job);
    record->jobset_name = job->acceptance.runner_name;
    record->reservation = (struct reservation){0};
    record->queue_position = record->estimated_start_ms = record->not_before_ms = 0;
    record_set_condition(step, job, ADMITTED, true, ADMITTED, describe_claim(step, job));
    if (record->phase != PHASE_RESTARTING) {
        record->phase = PHASE_STARTING;
        record_set_condition(step, job, RUNNING, false, "Starting", "waiting for the workers to be ready");
    }
}

void attempt_withdraw(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    /* A reservation names its victims by attempt, so such a number must not come back. */
    record->attempt -= !job->is_victim;
    assert(record->stage == STAGE_CLAIMED);
    job->untried_attempt = 0;
    record->stage = STAGE_HOLDING;
    record->workers = record->companions = record->leaders = 0;
    if (record->phase == PHASE_RESTARTING)
        return;
    const struct attempt *last = record_last_attempt(record);
    if (last) {
        record_set_condition(step, job, RUNNING, false, cause_names[last->cause], last->message);
    } else {
        condition_remove(step->scratch, &record->conditions, RUNNING);
        record->jobset_name = NULL;
    }
    attempt_release(step, job, PHASE_QUEUED);
}

/* The history's entry for the current attempt, or NULL if its JobSet was never seen. */
static struct attempt *edit_entry(struct step *step, struct record *record)
{
    const struct attempt *last = record_last_attempt(record);
    if (!last || last->number != record->attempt)
        return NULL;
    struct attempt *history = LIST_EDIT(step->scratch, record->history);
    return &history[record->history.len - 1];
}

/* The names of its Slices, if each has several cubes. */
static text_list joined_slices(struct step *step, const struct record *record)
{
    size_t count = (size_t)record_granted(record);
    if (!count || count == record->slices.len)
        return (text_list){0};
    const char **names = arena_alloc(step->scratch, count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = record->slices.at[i * record->slices.len / count].gke_slice;
    return (text_list){names, count};
}

void attempt_note_runner(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    if (record->stage == STAGE_CLAIMED)
        record->stage = STAGE_STARTED;
    record->jobset_uid =
        job->entry.owned->jobset_attempt == record->attempt ? job->entry.owned->jobset_uid : NULL;
    record->jobset_ms = job->explained_ms = step->now_ms;

    const char **names = arena_alloc(step->scratch, record->slices.len, sizeof *names);
    for (size_t i = 0; i < record->slices.len; i++)
        names[i] = record->slices.at[i].name;
    text_list units = {names, record->slices.len}, joined = joined_slices(step, record);
    if (record->history.len >= HISTORY_LENGTH) {
        record->history.at += record->history.len - (HISTORY_LENGTH - 1);
        record->history.len = HISTORY_LENGTH - 1;
    }
    *(struct attempt *)LIST_GROW(step->scratch, record->history) =
        (struct attempt){.number = record->attempt,
                         .slices = joined.len ? joined : units,
                         .cubes = joined.len ? units : joined,
                         .started_ms = whole_seconds(step->now_ms)};
}

void attempt_note_ready(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    struct attempt *entry = edit_entry(step, record);
    if (entry)
        entry->ready_ms = whole_seconds(step->now_ms);
    record->ready_ms = step->now_ms;
    record->phase = PHASE_RUNNING;
    record->unplaced = (struct unplaced){0};
    int64_t workers = record->workers - record->companions;
    const char *companions = record->companions ? step_printf(step, " and %" PRId64 " companion pod%s",
                                                              record->companions, PLURAL(record->companions))
                                                : "";
    record_set_condition(step, job, RUNNING, true, RUNNING,
                         step_printf(step, "%" PRId64 " worker%s%s of attempt %" PRId64 " started", workers,
                                     PLURAL(workers), companions, record->attempt));
}

void attempt_note_first_step(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    const struct attempt *last = record_last_attempt(record);
    if (last && !last->first_step_ms && last->number == record->attempt &&
        record->progress.attempt == record->attempt)
        edit_entry(step, record)->first_step_ms = record->progress.first_step_ms;
}

/* The first worker that has not become ready, else the first. */
static const char *first_worker(const struct job *job)
{
    const struct pod *first = NULL;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers) {
        const struct pod *pod = worker->pod;
        if (worker->entry.member.attempt != job->record->attempt || !pod->wants_chips || !pod->node)
            continue;
        int order = first ? COMPARE(pod->ready, first->ready) : -1;
        if ((order ? order : str_order(pod->object.name, first->object.name)) < 0)
            first = pod;
    }
    return first ? first->object.name : NULL;
}

void attempt_end(struct step *step, struct job *job, struct ending ending)
{
    struct record *record = record_edit(job);
    ending.since_ms = record->stage == STAGE_ENDING ? record->ending.since_ms : step->now_ms;
    if (record->stage != STAGE_ENDING && cause_is_own(ending.cause) && !ending.pod)
        ending.pod = first_worker(job);
    record->ending = ending;
    record->stage = STAGE_ENDING;
    bool comes_back = ending.cause != CAUSE_SUSPENDED && ending.cause != CAUSE_RUN_TIME_EXCEEDED &&
                      ending.cause != CAUSE_COMPLETED;
    if (comes_back && !job_is_departing(job))
        record->phase = PHASE_RESTARTING;
    record_set_condition(step, job, RUNNING, false, cause_names[ending.cause], ending.message);
    attempt_drop_resize(step, job);
}

void attempt_close(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    assert(record->stage == STAGE_ENDING);
    progress_merge(job);
    attempt_note_first_step(step, job);
    struct attempt *entry = edit_entry(step, record);
    if (entry) {
        accounting_close_attempt(step, job);
        entry->ended_ms = whole_seconds(step->now_ms);
        entry->cause = record->ending.cause;
        entry->message = record->ending.message;
        record->restarts += cause_is_own(entry->cause);
        record->budget_spent += cause_is_own(entry->cause) && record->ending.tries != UNCOUNTED;
        record->disruptions += !cause_is_own(entry->cause) && entry->cause != CAUSE_COMPLETED;
        record->stops += cause_is_stop(entry->cause);
    }
    record->admitted_ms += MAX(step->now_ms - record->since_ms, 0);
    record->stage = STAGE_HOLDING;
    record->since_ms = step->now_ms;
    record->ending = (struct ending){0};
    record->finished = (struct finished){0};
    record->workers = record->companions = record->leaders = record->jobset_ms = record->ready_ms = 0;
    record->jobset_uid = NULL;
    job->verification = 0;
    job->runner_failed_ms = 0;
}

void attempt_drop_unit(struct step *step, struct job *job, const char *unit_name)
{
    struct record *record = record_edit(job);
    struct holding *holdings = LIST_EDIT(step->scratch, record->slices);
    const struct holding *dropped = record_holding(record, unit_name);
    int64_t index = dropped ? dropped->index : UNSET;
    size_t kept = 0;
    for (size_t i = 0; i < record->slices.len; i++) {
        if (holdings[i].index == index)
            holdings[i].gke_slice = NULL;
        if (!str_eq(holdings[i].name, unit_name))
            holdings[kept++] = holdings[i];
    }
    record->slices.len = kept;
}

void attempt_resize(struct job *job, int64_t slices)
{
    assert(!record_is_live(job->record));
    if (slices != job_size(job))
        record_edit(job)->chips = job_chips_at(job, slices);
}

void attempt_shrink(struct step *step, struct job *job, int64_t slices)
{
    const struct record before = *job->record;
    assert(before.stage == STAGE_HOLDING && slices < job_size(job));
    LIST_EACH(struct holding, holding, before.slices)
        if (holding->index >= slices)
            attempt_drop_unit(step, job, holding->name);
    attempt_drop_reservation(job);
    attempt_resize(job, slices);
}

void attempt_drop_resize(struct step *step, struct job *job)
{
    job->resize_due_since_ms = 0;
    condition_remove(step->scratch, &record_edit(job)->conditions, RESIZING);
}

void attempt_release(struct step *step, struct job *job, enum phase phase)
{
    struct record *record = record_edit(job);
    assert(!record_is_open(record) && "pods may still run on its units");
    /* Time spent holding counts as time spent waiting. */
    if (phase != record->phase && record->stage == STAGE_IDLE)
        record->since_ms = step->now_ms;
    record->stage = STAGE_IDLE;
    record->phase = phase;
    record->slices.len = 0;
    record->flavor = record->zone = record->provisioning.consumes = NULL;
    record->provisioning.kept_from = record->provisioning.since_ms = 0;
    record->reservation = (struct reservation){0};
    record->queue_position = record->estimated_start_ms = record->borrowed_until_ms = 0;
}

void attempt_finish(struct step *step, struct job *job, const char *failure, const char *message)
{
    attempt_release(step, job, failure ? PHASE_FAILED : PHASE_SUCCEEDED);
    record_edit(job)->since_ms = step->now_ms;
    const char *reason = failure ? failure : cause_names[CAUSE_COMPLETED];
    record_set_condition(step, job, ADMITTED, false, reason, message);
    record_set_condition(step, job, failure ? FAILED : SUCCEEDED, true, reason, message);
}

void attempt_revive(struct step *step, struct job *job)
{
    struct record *record = record_edit(job);
    attempt_release(step, job, PHASE_QUEUED);
    condition_remove(step->scratch, &record->conditions, FAILED);
    record->budget_spent = record->admitted_ms = record->streak = 0;
    job->has_just_joined = true;
}

void attempt_reserve(struct ledger *ledger, struct job *job, struct reservation reservation,
                     const struct vec *units)
{
    reservation.slices = (text_list){0};
    VEC_EACH(struct unit, unit, units) {
        if (unit->use->holder == job)
            continue;
        ledger_set_reserver(ledger, unit, job);
        *(const char **)LIST_GROW(ledger->step->scratch, reservation.slices) = unit->name;
    }
    record_edit(job)->reservation = reservation;
}

void attempt_drop_reservation(struct job *job)
{
    record_edit(job)->reservation = (struct reservation){0};
}

void attempt_drop_victims(struct job *job)
{
    record_edit(job)->reservation.victims.len = 0;
}

void attempt_set_backfill_deadline(struct job *job, int64_t time_ms)
{
    record_edit(job)->borrowed_until_ms = time_ms;
}
