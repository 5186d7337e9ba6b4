#include "core/workload/dry_run.h"

#include "core/cache/groups.h"
#include "core/workload/launch.h"
#include "core/workload/record.h"
#include "core/workload/side_requests.h"
#include "util/hash.h"
#include "util/str.h"

#define FRESH_MS (2 * SECOND_MS)
#define FIRST_PROBE_MS (2 * SECOND_MS)
#define TURN_MS SECOND_MS /* between two postponed checks */
enum {
    BATCH_PER_SPARE_TURN = 8,
    REFUSALS_FOR_CERTAINTY = 2,
    FAILURES_FOR_REFUSAL = 6,
    LONGEST_MESSAGE = 1500
};

static const char INVALID[] = "InvalidTemplate", REFUSED[] = "CreateRefused";

/* Pods that exist have been accepted, and a dry run would count them twice against a ResourceQuota. */
static enum dry_runs dry_runs_of(const struct job *job)
{
    int64_t gated = groups_count_gated(job->entry.owned);
    return gated && gated >= shape_hosts(&job->request.shape) * job_size(job) ? DRY_RUNS_NONE
                                                                              : job->driver->dry_runs;
}

/* Whether it has claimed slices without a verdict of its own, as it may once a job like it has passed. */
static bool is_claimed_unchecked(const struct job *job)
{
    const struct record *record = record_latest(job);
    return record->stage == STAGE_CLAIMED && record->phase == PHASE_STARTING &&
           job->dry_run.generation != job->spec->object.generation;
}

static void set_verdict(struct dry_run *dry_run, int64_t generation, const char *reason, const char *message)
{
    dry_run->generation = generation;
    dry_run->reason = reason;
    dry_run->runner_passed = 0;
    dry_run->passed_ms = 0;
    dry_run->checks_headroom = false;
    str_set(&dry_run->message, message);
}

void dry_run_refused(struct job *job, int64_t generation, const struct outcome *outcome)
{
    set_verdict(&job->dry_run, generation, outcome->result == RESULT_INVALID ? INVALID : REFUSED,
                outcome->message);
    /* Paces the next dry run, which would otherwise clear a refusal that only real requests meet. */
    if (!job->dry_run.backoff.failures)
        backoff_pause(&job->dry_run.backoff, job->side_backoff.pause_ms);
}

static struct probe *probe_of(struct dry_run *dry_run)
{
    return dry_run->probe = dry_run->probe ? dry_run->probe : xcalloc(1, sizeof *dry_run->probe);
}

void dry_run_answered(struct job *job, enum kind kind, int64_t generation, bool passed,
                      const struct outcome *outcome)
{
    struct dry_run *dry_run = &job->dry_run;
    if (record_is_open(record_latest(job)) && !is_claimed_unchecked(job)) {
        struct probe *probe = probe_of(dry_run);
        probe->passes += passed;
        probe->refusals = dry_run->backoff.refused ? probe->refusals + 1 : 0;
        probe->invalid = outcome->result == RESULT_INVALID && generation == job->spec->object.generation &&
                         generation == probe->generation;
    } else if (passed && kind == job->driver->kind) {
        dry_run->runner_passed = generation;
        dry_run->pods_passed = 0;
    } else if (passed && kind == KIND_POD) {
        if (++dry_run->pods_passed > job->spec->companions.len && !dry_run->checks_headroom)
            set_verdict(dry_run, generation, NULL, NULL);
    } else if (passed) {
        set_verdict(dry_run, generation, NULL, NULL);
        dry_run->passed_ms = UNSET;
    } else if (dry_run->backoff.refused || dry_run->backoff.failures >= FAILURES_FOR_REFUSAL) {
        dry_run_refused(job, generation, outcome);
        /* Starting over with the JobSet, which passes, would reset the pause between tries. */
        dry_run->runner_passed = kind == job->driver->kind ? 0 : generation;
    }
}

struct problem dry_run_verdict(struct step *step, struct job *job)
{
    struct dry_run *dry_run = &job->dry_run;
    struct check *check = &record_edit(job)->check;
    if (!dry_run->generation && check->generation) {
        const char *reason = str_eq(check->reason, INVALID) ? INVALID : REFUSED;
        set_verdict(dry_run, check->generation, check->reason ? reason : NULL, check->message);
    }
    if (dry_runs_of(job) == DRY_RUNS_NONE)
        set_verdict(dry_run, job->spec->object.generation, NULL, NULL);
    if (dry_run->passed_ms == UNSET || dry_runs_of(job) == DRY_RUNS_NONE)
        dry_run->passed_ms = step->now_ms;
    /* A pass that comes after the claim is stored by the write that notes the JobSet. */
    bool awaits_runner =
        job->record->stage == STAGE_CLAIMED && job->entry.owned->jobset_attempt != job->record->attempt;
    if (dry_run->generation != job->spec->object.generation || (awaits_runner && !dry_run->reason))
        return (struct problem){0};

    /* The server's words may differ each time, as when they name a pod, which is not worth a write. */
    if (check->generation != dry_run->generation || !str_eq(check->reason, dry_run->reason)) {
        const char *message = str_tidy(
            step->scratch, str_or(dry_run->message, "the API server gave no reason"), LONGEST_MESSAGE);
        *check = (struct check){dry_run->generation, dry_run->reason, dry_run->reason ? message : NULL};
    }
    return (struct problem){check->reason, check->message};
}

static void run(struct fleet *fleet, struct job *job, enum urgency urgency)
{
    if (!outbox_takes(fleet->outbox, urgency, &job->dry_run.backoff))
        return;
    struct dry_run *dry_run = &job->dry_run;
    if (dry_runs_of(job) != DRY_RUNS_ALL && dry_run->runner_passed != job->spec->object.generation) {
        dry_run->runner_passed = job->spec->object.generation;
        dry_run->pods_passed = 0;
    }
    enum kind kind = dry_run->runner_passed == job->spec->object.generation ? KIND_POD : job->driver->kind;
    if (kind == KIND_POD && dry_run->pods_passed > job->spec->companions.len)
        kind = KIND_NAMESPACE;
    const struct companion *sample =
        kind == KIND_POD && dry_run->pods_passed ? &job->spec->companions.at[dry_run->pods_passed - 1] : NULL;
    side_request_add(fleet->outbox, urgency, job, launch_write(fleet, job, WRITE_DRY_RUN, kind, sample));
}

static uint64_t likeness_of(const struct job *job)
{
    uint64_t digest = hash_fold(str_hash(job->request.template->likeness, job->spec->object.namespace),
                                shape_set_of(&job->request.shape));
    LIST_EACH(struct companion, companion, job->spec->companions)
        digest = hash_fold(digest, companion->template.likeness);
    return digest;
}

static uint64_t *passed_slot(struct workloads *workloads, uint64_t likeness)
{
    return &workloads->passed[likeness % ARRAY_LEN(workloads->passed)];
}

static void give_turn(struct workloads *workloads, struct job *job)
{
    size_t spare = step_batch(workloads->step) / BATCH_PER_SPARE_TURN;
    workloads->turn_ms =
        MAX(workloads->turn_ms, workloads->step->now_ms - (int64_t)spare * TURN_MS) + TURN_MS;
    job->dry_run.has_turn = true;
}

bool dry_run_postpone(struct workloads *workloads, struct job *job, bool is_pending)
{
    struct dry_run *dry_run = &job->dry_run;
    uint64_t likeness = likeness_of(job), *slot = passed_slot(workloads, likeness);
    bool has_verdict = dry_run->generation == job->spec->object.generation;
    if (has_verdict && job->work.is_queued)
        *slot = dry_run->reason ? 0 : likeness;
    /* An edit deserves a prompt answer. */
    bool may_wait = is_pending && !has_verdict && job->spec->object.generation == 1 &&
                    !workloads->step->options.check_at_once;
    bool has_begun = dry_run->has_turn || dry_run->runner_passed || dry_run->backoff.in_flight ||
                     dry_run->backoff.failures;
    if (may_wait && !has_begun && !dry_run->is_postponed && *slot == likeness) {
        dry_run->is_postponed = workloads->turn_ms > workloads->step->now_ms;
        if (!dry_run->is_postponed)
            give_turn(workloads, job);
    }
    dry_run->is_postponed &= may_wait;
    return dry_run->is_postponed && !dry_run->has_turn;
}

bool dry_run_has_free_turn(struct workloads *workloads)
{
    return refresh_due_or_requeue(workloads->step, workloads->turn_ms);
}

void dry_run_take_turn(struct workloads *workloads, struct job *job)
{
    give_turn(workloads, job);
    workqueue_add(workloads->workqueue, &job->work);
}

void dry_run_for_waiting(struct step *step, struct job *job)
{
    struct dry_run *dry_run = &job->dry_run;
    bool has_verdict = dry_run->generation == job->spec->object.generation;
    bool has_other_problem = job->problem.reason && !(has_verdict && dry_run->reason);
    if (has_other_problem || (dry_run->is_postponed && !dry_run->has_turn) ||
        (has_verdict && dry_run->reason != REFUSED))
        return;
    if (!has_verdict && dry_run->backoff.refused) {
        backoff_reset(&dry_run->backoff); /* an edit deserves a prompt answer */
        backoff_reset(&job->side_backoff);
    }
    dry_run->checks_headroom |= has_verdict;
    dry_run->is_due = !has_verdict || due_or_requeue(step, job->record->not_before_ms);
    job->status_waits = !has_verdict && !dry_run->backoff.failures && !dry_run->is_postponed;
}

void dry_run_converge(struct fleet *fleet, struct job *job)
{
    if (job->dry_run.is_due)
        run(fleet, job, URGENCY_LABELS);
    job->dry_run.is_due = job->dry_run.holds_up_claim = false;
}

bool dry_run_is_fresh(struct fleet *fleet, struct job *job)
{
    struct dry_run *dry_run = &job->dry_run;
    if (dry_runs_of(job) == DRY_RUNS_NONE || (dry_run->generation == job->spec->object.generation &&
                                              dry_run->passed_ms > fleet->step->now_ms - FRESH_MS))
        return true;
    dry_run->checks_headroom = true;
    run(fleet, job, record_urgency(job->record));
    return false;
}

/* Creating the JobSet will show at once what is wrong with that, but not what is wrong with its pods. */
static void try_pods(struct fleet *fleet, struct job *job)
{
    struct dry_run *dry_run = &job->dry_run;
    if (dry_run->runner_passed != job->spec->object.generation) {
        dry_run->runner_passed = job->spec->object.generation;
        dry_run->pods_passed = 0;
    }
    run(fleet, job, URGENCY_START);
}

bool dry_run_allows_claim(struct workloads *workloads, struct job *job)
{
    if (job->dry_run.generation == job->spec->object.generation)
        return true;
    uint64_t likeness = likeness_of(job);
    if (*passed_slot(workloads, likeness) == likeness)
        return true;
    job->dry_run.holds_up_claim = true;
    try_pods(workloads->fleet, job);
    return false;
}

bool dry_run_allows_launch(struct fleet *fleet, struct job *job)
{
    if (!is_claimed_unchecked(job))
        return true;
    try_pods(fleet, job);
    return false;
}

const char *dry_run_probe(struct drivers *drivers, struct job *job, int64_t pods)
{
    struct dry_run *dry_run = &job->dry_run;
    struct probe *probe = probe_of(dry_run);
    if (probe->attempt != job->record->attempt)
        *probe = (struct probe){.attempt = job->record->attempt, .generation = job->spec->object.generation};
    /* While pods still arrive, a refusal may only mean that the namespace's quota is exactly used up. */
    if (probe->pods != pods)
        probe->refusals = 0;
    probe->pods = pods;

    if (probe->invalid || probe->refusals >= REFUSALS_FOR_CERTAINTY) {
        set_verdict(dry_run, job->spec->object.generation, probe->invalid ? INVALID : REFUSED,
                    dry_run->backoff.error);
        return dry_run_verdict(drivers->step, job).message;
    }
    if (due_or_requeue(drivers->step,
                       job->record->jobset_ms + (FIRST_PROBE_MS << MIN(2 * probe->passes, 30))) &&
        !job->acceptance.problem.reason && dry_runs_of(job) != DRY_RUNS_NONE) {
        struct dry_run_sample sample = job->driver->find_missing(drivers, DRIVER_JOB(job));
        if (sample.kind != KIND_COUNT)
            side_request_add(drivers->outbox, URGENCY_LABELS, job,
                             launch_write(drivers->fleet, job, WRITE_DRY_RUN, sample.kind, sample.companion));
    }
    return NULL;
}

bool dry_run_suspects_refusal(const struct job *job)
{
    return job->dry_run.probe && job->dry_run.probe->refusals;
}
