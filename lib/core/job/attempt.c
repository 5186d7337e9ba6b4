#include "core/job/attempt.h"

#include <inttypes.h>

#include "core/fleet/fleet.h"
#include "core/job/account.h"
#include "core/job/progress.h"
#include "core/job/record.h"
#include "core/job/resume.h"
#include "util/buf.h"

enum { HISTORY_LENGTH = 10, MOST_SLICES_NAMED = 8 };

static int64_t former_index(const struct record *record, const struct slice *slice)
{
    const struct holding *holding = record_holding(record, slice->name);
    const struct attempt *last = record_last_attempt(record);
    if (holding)
        return holding->index;
    return last ? str_index(slice->name, last->slices.at, last->slices.len) : -1;
}

/* Those that it holds choose first, then those that it ran on, and the rest fill the gaps. */
static struct slice **seat(struct core *core, const struct job *job, const struct vec *slices)
{
    int64_t count = job->spec->slices, gap = 0;
    struct slice **seats = arena_alloc(core->scratch, (size_t)count, sizeof(struct slice *));
    bool *seated = arena_alloc(core->scratch, slices->len, sizeof *seated);
    for (int turn = 0; turn < 3; turn++) {
        VEC_EACH(struct slice, slice, slices) {
            if (seated[slice_index] || (turn == 0 && slice->holder != job))
                continue;
            while (turn == 2 && gap < count && seats[gap])
                gap++;
            int64_t index = turn == 2 ? gap : former_index(&job->record, slice);
            if (index >= 0 && index < count && !seats[index]) {
                seats[index] = slice;
                seated[slice_index] = true;
            }
        }
    }
    return seats;
}

void attempt_assign(struct core *core, struct job *job, const char *flavor, const struct vec *slices)
{
    struct record *record = &job->record;
    struct slice **seats = seat(core, job, slices);
    struct holding *holdings = arena_alloc(core->scratch, slices->len, sizeof *holdings);
    size_t count = 0;
    for (int64_t index = 0; index < job->spec->slices; index++) {
        struct slice *slice = seats[index];
        if (!slice)
            continue;
        holdings[count++] =
            (struct holding){index, slice->name, slice->survey.pool, slice->survey.digest, false};
        slice->holder = job;
        str_set(&slice->whole->changed_host, NULL);
        record->zone = slice->survey.zone;
    }
    record->slices.at = holdings;
    record->slices.len = count;
    record->flavor = arena_strdup(core->scratch, flavor);
}

static const char *describe_claim(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    struct buf text = {0};
    buf_printf(&text, "attempt %" PRId64 " has %zu %s slice%s of flavor %s: ", record->attempt,
               record->slices.len, fleet_shape_text(core, &job->request.shape), PLURAL(record->slices.len),
               record->flavor);
    for (size_t i = 0; i < MIN(record->slices.len, MOST_SLICES_NAMED); i++)
        buf_printf(&text, "%s%s", i ? ", " : "", record->slices.at[i].name);
    if (record->slices.len > MOST_SLICES_NAMED)
        buf_printf(&text, " and %zu more", record->slices.len - MOST_SLICES_NAMED);
    return buf_move_to(&text, core->scratch);
}

struct headcount {
    int64_t workers, companions, leaders;
};

static struct headcount headcount_of(const struct job *job)
{
    struct headcount count = {.workers = shape_hosts(&job->request.shape) * job->spec->slices};
    LIST_EACH(struct companion, companion, job->spec->companions) {
        count.workers += companion->pods;
        count.companions += companion->pods;
        count.leaders += companion->leader ? companion->pods : 0;
    }
    return count;
}

bool attempt_is_outdated(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    struct headcount count = headcount_of(job);
    return count.workers != record->workers || count.companions != record->companions ||
           count.leaders != record->leaders || !str_eq(record->jobset_name, job->request.jobset_name) ||
           resume_dir_has_changed(core, job);
}

void attempt_claim(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    struct headcount count = headcount_of(job);
    record->stage = STAGE_CLAIMED;
    job->untried_attempt = ++record->attempt;
    record->since_ms = core->now_ms;
    record->workers = count.workers;
    record->companions = count.companions;
    record->leaders = count.leaders;
    record->unplaced.has_evicted |= record->reservation.victims.len > 0;
    resume_note_claim(core, job);
    record->jobset_name = job->request.jobset_name;
    record->reservation = (struct reservation){0};
    record->queue_position = record->estimated_start_ms = record->not_before_ms = 0;
    record->restart_request = str_or(job->spec->restart_request, record->restart_request);
    record_set_condition(core, job, ADMITTED, true, ADMITTED, describe_claim(core, job));
    if (record->phase != PHASE_RESTARTING) {
        record->phase = PHASE_STARTING;
        record_set_condition(core, job, RUNNING, false, "Starting", "waiting for the workers to be ready");
    }
}

void attempt_withdraw(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    /* A reservation names its victims by attempt, so such a number must not come back. */
    record->attempt -= !job->wanted;
    job->untried_attempt = 0;
    record->stage = STAGE_HOLDING;
    record->workers = record->companions = record->leaders = 0;
    if (record->phase == PHASE_RESTARTING)
        return;
    const struct attempt *last = record_last_attempt(record);
    if (last) {
        record_set_condition(core, job, RUNNING, false, cause_names[last->cause], last->message);
    } else {
        condition_remove(core->scratch, &record->conditions, RUNNING);
        record->jobset_name = NULL;
    }
    attempt_release(core, job, PHASE_QUEUED);
}

/* The history's entry for the current attempt, or NULL if its JobSet was never seen. */
static struct attempt *edit_entry(struct core *core, struct record *record)
{
    const struct attempt *last = record_last_attempt(record);
    if (!last || last->number != record->attempt)
        return NULL;
    struct attempt *history = LIST_EDIT(core->scratch, record->history);
    return &history[record->history.len - 1];
}

void attempt_note_jobset(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    if (record->stage == STAGE_CLAIMED)
        record->stage = STAGE_STARTED;
    record->jobset_uid = job->brood.jobset_attempt == record->attempt ? job->brood.jobset_uid : NULL;
    record->jobset_ms = job->explained_ms = core->now_ms;

    const char **names = arena_alloc(core->scratch, record->slices.len, sizeof *names);
    for (size_t i = 0; i < record->slices.len; i++)
        names[i] = record->slices.at[i].name;
    if (record->history.len >= HISTORY_LENGTH) {
        record->history.at += record->history.len - (HISTORY_LENGTH - 1);
        record->history.len = HISTORY_LENGTH - 1;
    }
    *(struct attempt *)LIST_GROW(core->scratch, record->history) =
        (struct attempt){.number = record->attempt,
                         .slices = {names, record->slices.len},
                         .started_ms = whole_seconds(core->now_ms)};
}

void attempt_note_ready(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    struct attempt *entry = edit_entry(core, record);
    if (entry)
        entry->ready_ms = whole_seconds(core->now_ms);
    record->ready_ms = core->now_ms;
    record->phase = PHASE_RUNNING;
    record->unplaced = (struct unplaced){0};
    int64_t workers = record->workers - record->companions;
    const char *companions = record->companions ? say(core, " and %" PRId64 " companion pod%s",
                                                      record->companions, PLURAL(record->companions))
                                                : "";
    record_set_condition(core, job, RUNNING, true, RUNNING,
                         say(core, "%" PRId64 " worker%s%s of attempt %" PRId64 " started", workers,
                             PLURAL(workers), companions, record->attempt));
}

void attempt_note_first_step(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    const struct attempt *last = record_last_attempt(record);
    if (last && !last->first_step_ms && last->number == record->attempt &&
        record->progress.attempt == record->attempt)
        edit_entry(core, record)->first_step_ms = record->progress.first_step_ms;
}

void attempt_end(struct core *core, struct job *job, struct ending ending)
{
    struct record *record = &job->record;
    ending.since_ms = record->stage == STAGE_ENDING ? record->ending.since_ms : core->now_ms;
    record->ending = ending;
    record->stage = STAGE_ENDING;
    bool comes_back = ending.cause != CAUSE_SUSPENDED && ending.cause != CAUSE_RUN_TIME_EXCEEDED &&
                      ending.cause != CAUSE_COMPLETED;
    if (comes_back && !job_is_departing(job))
        record->phase = PHASE_RESTARTING;
    record_set_condition(core, job, RUNNING, false, cause_names[ending.cause], ending.message);
}

void attempt_close(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    progress_merge(job);
    attempt_note_first_step(core, job);
    struct attempt *entry = edit_entry(core, record);
    if (entry) {
        account_close_attempt(core, job);
        entry->ended_ms = whole_seconds(core->now_ms);
        entry->cause = record->ending.cause;
        entry->message = record->ending.message;
        record->restarts += cause_is_own(entry->cause);
        record->budget_spent += cause_is_own(entry->cause);
        record->disruptions += !cause_is_own(entry->cause) && entry->cause != CAUSE_COMPLETED;
        record->stops += cause_is_stop(entry->cause);
    }
    record->admitted_ms += MAX(core->now_ms - record->since_ms, 0);
    record->stage = STAGE_HOLDING;
    record->since_ms = core->now_ms;
    record->ending = (struct ending){0};
    record->finished = (struct finished){0};
    record->workers = record->companions = record->leaders = record->jobset_ms = record->ready_ms = 0;
    record->jobset_uid = NULL;
    job->verification = 0;
    job->jobset_failed_ms = 0;
}

void attempt_drop_slice(struct core *core, struct job *job, const char *slice_name)
{
    struct record *record = &job->record;
    struct holding *holdings = LIST_EDIT(core->scratch, record->slices);
    size_t kept = 0;
    for (size_t i = 0; i < record->slices.len; i++)
        if (!str_eq(holdings[i].name, slice_name))
            holdings[kept++] = holdings[i];
    record->slices.len = kept;
}

void attempt_release(struct core *core, struct job *job, enum phase phase)
{
    struct record *record = &job->record;
    /* Time spent holding counts as time spent waiting. */
    if (phase != record->phase && record->stage == STAGE_IDLE)
        record->since_ms = core->now_ms;
    record->stage = STAGE_IDLE;
    record->phase = phase;
    record->slices.len = 0;
    record->flavor = record->zone = record->provisioning.consumes = NULL;
    record->provisioning.kept_from = record->provisioning.since_ms = 0;
    record->reservation = (struct reservation){0};
    record->queue_position = record->estimated_start_ms = record->borrowed_until_ms = 0;
}

void attempt_finish(struct core *core, struct job *job, const char *failure, const char *message)
{
    attempt_release(core, job, failure ? PHASE_FAILED : PHASE_SUCCEEDED);
    job->record.since_ms = core->now_ms;
    const char *reason = failure ? failure : cause_names[CAUSE_COMPLETED];
    record_set_condition(core, job, ADMITTED, false, reason, message);
    record_set_condition(core, job, failure ? FAILED : SUCCEEDED, true, reason, message);
}

void attempt_revive(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    attempt_release(core, job, PHASE_QUEUED);
    condition_remove(core->scratch, &record->conditions, FAILED);
    record->budget_spent = record->admitted_ms = record->streak = 0;
}
