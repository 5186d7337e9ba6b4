#include "core/job/census.h"

#define FINISHED_NOTE_MS (3 * SECOND_MS)

bool moment_precedes(struct moment a, struct moment b)
{
    if (!a.sequence || !b.sequence)
        return a.sequence != 0;
    return a.sequence != b.sequence ? a.sequence < b.sequence : a.time_ms < b.time_ms;
}

bool worker_has_finished(const struct worker *worker)
{
    return moment_precedes(worker->succeeded, worker->deleted) &&
           moment_precedes(worker->succeeded, worker->disrupted);
}

/* A list has only whole seconds, within which the Job controller deletes a failed pod's peers, but not that
 * pod. */
static bool is_first_in_a_tie(const struct worker *worker, struct moment other)
{
    return !worker->deleted.sequence && worker->failed.sequence &&
           worker->failed.sequence == other.sequence && worker->failed.time_ms == other.time_ms;
}

bool worker_failed_before(const struct worker *failed, const struct worker *deleted)
{
    return moment_precedes(failed->failed, deleted->deleted) || is_first_in_a_tie(failed, deleted->deleted);
}

static void note_trouble(struct census *census, const struct worker *worker)
{
    const struct pod *pod = worker->pod;
    const struct worker *failed = census->failed;
    if (moment_precedes(worker->failed, failed ? failed->failed : (struct moment){0}) ||
        (failed && failed->deleted.sequence && is_first_in_a_tie(worker, failed->failed)))
        census->failed = worker;
    if (worker_has_finished(worker))
        return;
    if (pod->abandoned_ms && !pod->wants_chips && !census->abandoned)
        census->abandoned = worker;
    if (moment_precedes(worker->deleted, census->deleted ? census->deleted->deleted : (struct moment){0}))
        census->deleted = worker;
    if (pod->disruption && !census->disrupted)
        census->disrupted = worker;
}

static int weight_of_delay(const struct pod *pod)
{
    return pod->obstacle ? 1 + !pod->node : 0;
}

static void count_finished(struct finished *finished, const struct pod *pod, bool decides)
{
    finished->pods++;
    finished->deciders += decides;
    finished->through_ms = MAX(finished->through_ms, pod->finished_ms);
}

struct census census_take(const struct job *job)
{
    const struct record *record = &job->record;
    struct census census = {.finished.through_ms = record->finished.through_ms};
    struct finished on_record = {0};
    int64_t succeeded = 0, helped = 0;
    struct moment last_success = {0};
    VEC_EACH(struct worker, worker, &job->brood.workers) {
        const struct pod *pod = worker->pod;
        if (worker->entry.member.attempt != record->attempt)
            continue;
        bool ready = pod->ready || pod->phase == POD_SUCCEEDED || pod->helper;
        bool decides = record->leaders ? worker->entry.member.leads : pod->wants_chips;
        census.pods++;
        census.bound += pod->node != NULL;
        census.ready += ready;
        census.ready_workers += ready && pod->wants_chips;
        if (!ready && (!census.laggard || weight_of_delay(pod) > weight_of_delay(census.laggard->pod)))
            census.laggard = worker;
        note_trouble(&census, worker);
        if (worker_has_finished(worker))
            count_finished(&census.finished, pod, decides);
        if (worker_has_finished(worker) && pod->finished_ms <= record->finished.through_ms)
            count_finished(&on_record, pod, decides);
        if (!decides)
            continue;
        succeeded += worker->succeeded.sequence != 0;
        if (worker->succeeded.sequence &&
            (!last_success.sequence || moment_precedes(last_success, worker->succeeded)))
            last_success = worker->succeeded;
        helped += pod->helper != NULL;
        census.helped = pod->helper ? worker : census.helped;
        census.helped_since_ms = MAX(census.helped_since_ms, pod->finished_ms);
    }

    /* Those that the record counts, and that went before this leader came. */
    int64_t unseen = MAX(record->finished.pods - on_record.pods, 0);
    int64_t unseen_deciders = MAX(record->finished.deciders - on_record.deciders, 0);
    census.pods += unseen;
    census.bound += unseen;
    census.ready += unseen;
    census.finished.pods += unseen;
    census.finished.deciders += unseen_deciders;
    succeeded += unseen_deciders;

    /* Workers may well fail once their leader has left. */
    int64_t deciders = record->leaders ? record->leaders : record->workers - record->companions;
    bool failed_first =
        census.failed && !(record->companions && !moment_precedes(census.failed->failed, last_success));
    census.decided_ms = succeeded >= deciders ? last_success.time_ms : 0;
    census.succeeded = succeeded >= deciders && !failed_first && !census.disrupted &&
                       (!census.deleted || moment_precedes(last_success, census.deleted->deleted));
    census.helped = succeeded + helped >= deciders ? census.helped : NULL;
    return census;
}

void census_note_finished(struct core *core, struct job *job, const struct census *census)
{
    if (census->finished.pods > job->record.finished.pods &&
        core_due(core, census->finished.through_ms + FINISHED_NOTE_MS))
        job->record.finished = census->finished;
}
