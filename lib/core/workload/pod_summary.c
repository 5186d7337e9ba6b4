#include "core/workload/pod_summary.h"

#include "core/cache/pods.h"
#include "core/workload/record.h"
#include "util/str.h"

#define FINISHED_NOTE_MS (3 * SECOND_MS)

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

static void note_trouble(struct pod_summary *seen, const struct worker *worker)
{
    const struct pod *pod = worker->pod;
    const struct worker *failed = seen->failed;
    if (moment_precedes(worker->failed, failed ? failed->failed : (struct moment){0}) ||
        (failed && failed->deleted.sequence && is_first_in_a_tie(worker, failed->failed)))
        seen->failed = worker;
    if (worker_has_finished(worker))
        return;
    if (pod->abandoned_ms && !pod->wants_chips && !seen->abandoned)
        seen->abandoned = worker;
    if (moment_precedes(worker->deleted, seen->deleted ? seen->deleted->deleted : (struct moment){0}))
        seen->deleted = worker;
    if (pod->disruption && !seen->disrupted)
        seen->disrupted = worker;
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

static int64_t succeeded_in_job_of(const struct job *job, const struct worker *peer)
{
    int64_t count = 0;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers)
        count += worker->succeeded.sequence &&
                 str_eq(worker->pod->ownership.owner_uid, peer->pod->ownership.owner_uid);
    return count;
}

struct pod_summary pod_summary_of(const struct job *job)
{
    const struct record *record = job->record;
    struct pod_summary seen = {.finished.through_ms = record->finished.through_ms};
    struct finished on_record = {0};
    int64_t succeeded = 0, helped = 0;
    struct moment last_success = {0};
    const struct source *source = job_source(job);
    bool any_job_decides = source && source->any_job_decides;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers) {
        const struct pod *pod = worker->pod;
        bool never_started = pod->source && worker->deleted.sequence; /* a gang's pod, deleted at its gate */
        if (worker->entry.member.attempt != record->attempt || never_started)
            continue;
        bool ready = pod->ready || pod->phase == POD_SUCCEEDED || pod->helper;
        bool decides = record->leaders ? worker->entry.member.leads : pod->wants_chips;
        seen.pods++;
        seen.bound += pod->node != NULL;
        seen.ready += ready;
        seen.ready_workers += ready && pod->wants_chips;
        if (!ready && (!seen.unready || weight_of_delay(pod) > weight_of_delay(seen.unready->pod)))
            seen.unready = worker;
        note_trouble(&seen, worker);
        if (worker_has_finished(worker))
            count_finished(&seen.finished, pod, decides);
        if (worker_has_finished(worker) && pod->finished_ms <= record->finished.through_ms)
            count_finished(&on_record, pod, decides);
        if (!decides)
            continue;
        if (worker->succeeded.sequence)
            succeeded = any_job_decides ? MAX(succeeded, succeeded_in_job_of(job, worker)) : succeeded + 1;
        if (worker->succeeded.sequence &&
            (!last_success.sequence || moment_precedes(last_success, worker->succeeded)))
            last_success = worker->succeeded;
        helped += pod->helper != NULL;
        seen.helped = pod->helper ? worker : seen.helped;
        seen.helped_since_ms = MAX(seen.helped_since_ms, pod->finished_ms);
    }

    /* Those that the record counts, and that went before this leader came. */
    int64_t unseen = MAX(record->finished.pods - on_record.pods, 0);
    int64_t unseen_deciders = MAX(record->finished.deciders - on_record.deciders, 0);
    seen.pods += unseen;
    seen.bound += unseen;
    seen.ready += unseen;
    seen.finished.pods += unseen;
    seen.finished.deciders += unseen_deciders;
    succeeded += any_job_decides ? 0 : unseen_deciders;

    /* Workers may well fail once their leader has left. */
    int64_t deciders = record->leaders ? record->leaders : record->workers - record->companions;
    bool failed_first =
        seen.failed && !(record->companions && !moment_precedes(seen.failed->failed, last_success));
    seen.decided_ms = succeeded >= deciders ? last_success.time_ms : 0;
    /* A JobSet that has completed deletes its other pods within the second, which is all that a list tells.
     */
    bool has_completed = job_source_has_ended(job) && seen.finished.deciders >= deciders;
    bool deleted_first =
        seen.deleted && (has_completed ? moment_precedes(seen.deleted->deleted, last_success)
                                       : !moment_precedes(last_success, seen.deleted->deleted));
    seen.succeeded = succeeded >= deciders && !failed_first && !seen.disrupted && !deleted_first;
    seen.helped = succeeded + helped >= deciders ? seen.helped : NULL;
    return seen;
}

void pod_summary_note_finished(struct step *step, struct job *job, const struct pod_summary *seen)
{
    if (seen->finished.pods > job->record->finished.pods &&
        due_or_requeue(step, seen->finished.through_ms + FINISHED_NOTE_MS))
        record_edit(job)->finished = seen->finished;
}
