/* Fair blame: each verdict on an attempt is held against what really happened to it. */
#include "../model/gangs.h"
#include "checks.h"

/* A pod that is deleted takes the reason with it, and a list does not bring it back. */
void blame_note_list(struct world *world, enum kind kind)
{
    VEC_EACH(struct run, run, &world->runs) {
        enum cause noted = record_of(run->job)->ending.cause;
        if (kind != KIND_POD || (noted && !spends_restart(noted)))
            continue;
        VEC_EACH(struct worker, worker, &run->workers)
            run->evidence_lost = run->evidence_lost ||
                                 (worker->struck && (worker->pod->gone || !worker->pod->pod->disruption));
    }
}

/* What is known of an attempt. It may have had two JobSets, if a create landed late. */
struct truth {
    bool own_fault, finished, evidence_lost, harmed, hindered, was_stuck;
};

/* By a job on another of its sub-slices. The TpuSlice shows that only a moment later. */
static bool may_be_quarantined(const struct world *world, const struct slice *slice, int64_t since_ms)
{
    const struct stored *shown = server_find(world, KIND_SLICE, NULL, slice->name);
    if (!shown)
        return false;
    const struct slice_status *status = &shown->slice->status;
    for (const struct host *host = slice->hosts; host < slice->hosts + slice->shape->hosts; host++)
        if (is_present(host->node) && host->node->node->managed.quarantined_until_ms)
            return true;
    return status->quarantined_until_ms ||
           (status->losses.len >= 2 && slice->harmed_ms >= since_ms - HOUR_MS);
}

static struct truth truth_of(const struct world *world, const struct job *job, const struct attempt *attempt)
{
    struct truth truth = {0};
    VEC_EACH(struct run, run, &job->runs) {
        if (run->attempt != attempt->number)
            continue;
        truth.own_fault = truth.own_fault || run->own_fault;
        truth.finished = truth.finished || run->finished;
        truth.evidence_lost = truth.evidence_lost || run->evidence_lost;
        truth.harmed = truth.harmed || run->struck || run->late;
        truth.hindered = truth.hindered || run->pods_vetoed || run->was_stuck;
        truth.was_stuck = truth.was_stuck || run->was_stuck;
        int64_t since_ms = run->knew_until_ms;
        text_list units = attempt->cubes.len ? attempt->cubes : attempt->slices;
        LIST_EACH(const char *, name, units) {
            const struct slice *slice = fleet_find_slice(world, *name)->parent;
            truth.harmed |= slice->harmed_ms >= since_ms;
            truth.hindered |= slice->disturbed_ms >= since_ms;
            truth.hindered |= !str_eq(*name, slice->name) && may_be_quarantined(world, slice, since_ms);
        }
        truth.harmed = truth.harmed || oracle_of(world)->surprised_ms >= since_ms;
    }
    return truth;
}

static void judge_verdict(struct world *world, const struct transition *change, const struct attempt *attempt)
{
    struct truth truth = truth_of(world, change->job, attempt);
    enum cause cause = attempt->cause;
    bool fair = true;
    if (spends_restart(cause))
        /* The time to start runs on while a Job has no pods, so those that it then gets may be too late. */
        fair = truth.own_fault || truth.evidence_lost || (cause == CAUSE_START_TIMEOUT && truth.was_stuck);
    else if (cause == CAUSE_COMPLETED)
        fair = truth.finished;
    else if (cause >= CAUSE_SLICE_LOST && cause <= CAUSE_UNPLACED)
        /* JobSet may have restarted a gang, and deleted the evidence, before the controller saw its crash. */
        fair = truth.harmed || (change->job->gang && truth.own_fault && cause == CAUSE_EVICTED) ||
               (cause == CAUSE_UNPLACED && truth.hindered);
    if (!fair)
        world_fail(world, PROMISE_FAIR_BLAME, "attempt %" PRId64 " of %s did not end as %s (\"%s\")",
                   attempt->number, change->key, cause_names[cause], str_or(attempt->message, ""));
}

static bool has_verdict(const struct record *record, int64_t number)
{
    LIST_EACH(struct attempt, attempt, record->history)
        if (attempt->number == number && attempt->cause)
            return true;
    return false;
}

static void judge_failure(struct world *world, const struct transition *change, enum cause cause)
{
    const struct condition *failed = condition_of(change->after, "Failed");
    const char *reason = failed ? failed->reason : NULL;
    bool exhausted = str_eq(reason, "RestartsExhausted");
    if ((exhausted || str_eq(reason, "FatalExitCode")) && !spends_restart(cause))
        world_fail(world, PROMISE_FAIR_BLAME, "%s fails as %s without a failure of its own", change->key,
                   reason);
    if (exhausted && change->after->restarts <= change->job->stored->job->max_restarts)
        world_fail(world, PROMISE_FAIR_BLAME, "%s fails with restarts to spare", change->key);
}

void blame_judge_record(struct world *world, const struct transition *change)
{
    const struct record *before = change->before, *after = change->after;
    enum cause cause = CAUSE_NONE;
    LIST_EACH(struct attempt, attempt, after->history) {
        if (!attempt->cause || has_verdict(before, attempt->number))
            continue;
        cause = attempt->cause;
        judge_verdict(world, change, attempt);
    }
    if (after->restarts - before->restarts != spends_restart(cause) ||
        after->budget_spent - before->budget_spent > spends_restart(cause))
        world_fail(world, PROMISE_FAIR_BLAME, "the restarts of %s do not count its own failures",
                   change->key);
    if (after->phase == PHASE_SUCCEEDED && before->phase != PHASE_SUCCEEDED && cause != CAUSE_COMPLETED)
        world_fail(world, PROMISE_FAIR_BLAME, "%s succeeds without a completed attempt", change->key);
    if (after->phase == PHASE_FAILED && before->phase != PHASE_FAILED)
        judge_failure(world, change, cause);
}
