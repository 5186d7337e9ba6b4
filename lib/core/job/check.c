#include "core/job/check.h"

#include "core/job/launch.h"
#include "core/job/record.h"
#include "core/names.h"
#include "core/outbox.h"

#define FRESH_MS (2 * SECOND_MS)
#define FIRST_PROBE_MS (2 * SECOND_MS)
enum { REFUSALS_FOR_CERTAINTY = 2, FAILURES_FOR_REFUSAL = 6, LONGEST_MESSAGE = 1500 };

static const char INVALID[] = "InvalidTemplate", REFUSED[] = "CreateRefused";

static void set_verdict(struct checker *checker, int64_t generation, const char *reason, const char *message)
{
    checker->generation = generation;
    checker->reason = reason;
    checker->jobset_passed = 0;
    checker->passed_ms = 0;
    checker->counts_room = false;
    str_set(&checker->message, message);
}

void check_refused(struct job *job, int64_t generation, const struct outcome *outcome)
{
    set_verdict(&job->checker, generation, outcome->result == RESULT_INVALID ? INVALID : REFUSED,
                outcome->message);
    /* Paces the next dry run, which would otherwise clear a refusal that only real requests meet. */
    if (!job->checker.gate.failures)
        job->checker.gate.pause_ms = job->errand.pause_ms;
}

void check_answered(struct job *job, enum kind kind, int64_t generation, bool passed,
                    const struct outcome *outcome)
{
    struct checker *checker = &job->checker;
    if (record_is_open(record_latest(job))) {
        checker->probe.passes += passed;
        checker->probe.refusals = checker->gate.refused ? checker->probe.refusals + 1 : 0;
        checker->probe.invalid = outcome->result == RESULT_INVALID &&
                                 generation == job->spec->object.generation &&
                                 generation == checker->probe.generation;
    } else if (passed && kind == KIND_JOBSET) {
        checker->jobset_passed = generation;
        checker->pods_passed = 0;
    } else if (passed && kind == KIND_POD) {
        if (++checker->pods_passed > job->spec->companions.len && !checker->counts_room)
            set_verdict(checker, generation, NULL, NULL);
    } else if (passed) {
        set_verdict(checker, generation, NULL, NULL);
        checker->passed_ms = UNSET;
    } else if (checker->gate.refused || checker->gate.failures >= FAILURES_FOR_REFUSAL) {
        check_refused(job, generation, outcome);
        /* Starting over with the JobSet, which passes, would reset the pause between tries. */
        checker->jobset_passed = kind == KIND_JOBSET ? 0 : generation;
    }
}

struct problem check_verdict(struct core *core, struct job *job)
{
    struct checker *checker = &job->checker;
    struct check *check = &job->record.check;
    if (!checker->generation && check->generation) {
        const char *reason = str_eq(check->reason, INVALID) ? INVALID : REFUSED;
        set_verdict(checker, check->generation, check->reason ? reason : NULL, check->message);
    }
    if (checker->passed_ms == UNSET)
        checker->passed_ms = core->now_ms;
    if (checker->generation != job->spec->object.generation)
        return (struct problem){0};

    /* The server's words may differ each time, as when they name a pod, which is not worth a write. */
    if (check->generation != checker->generation || !str_eq(check->reason, checker->reason)) {
        const char *message = str_tidy(
            core->scratch, str_or(checker->message, "the API server gave no reason"), LONGEST_MESSAGE);
        *check = (struct check){checker->generation, checker->reason, checker->reason ? message : NULL};
    }
    return (struct problem){check->reason, check->message};
}

static void run(struct core *core, struct job *job, enum urgency urgency)
{
    if (!outbox_takes(core, urgency, &job->checker.gate))
        return;
    const struct checker *checker = &job->checker;
    enum kind kind = checker->jobset_passed == job->spec->object.generation ? KIND_POD : KIND_JOBSET;
    if (kind == KIND_POD && checker->pods_passed > job->spec->companions.len)
        kind = KIND_NAMESPACE;
    const struct companion *sample =
        kind == KIND_POD && checker->pods_passed ? &job->spec->companions.at[checker->pods_passed - 1] : NULL;
    outbox_add_errand(core, urgency, job, launch_write(core, job, WRITE_DRY_RUN, kind, sample));
}

void check_waiting(struct core *core, struct job *job)
{
    struct checker *checker = &job->checker;
    bool has_verdict = checker->generation == job->spec->object.generation;
    bool has_other_problem = job->problem.reason && !(has_verdict && checker->reason);
    if (has_other_problem || (has_verdict && checker->reason != REFUSED))
        return;
    if (!has_verdict && checker->gate.refused) {
        gate_reset(&checker->gate); /* an edit deserves a prompt answer */
        gate_reset(&job->errand);
    }
    checker->counts_room |= has_verdict;
    checker->is_due = !has_verdict || core_due(core, job->record.not_before_ms);
    job->unchecked = !has_verdict && !checker->gate.failures;
}

void check_converge(struct core *core, struct job *job)
{
    if (job->checker.is_due)
        run(core, job, URGENCY_LABELS);
    job->checker.is_due = job->checker.holds_up_claim = false;
}

bool check_is_fresh(struct core *core, struct job *job)
{
    struct checker *checker = &job->checker;
    if (checker->generation == job->spec->object.generation && checker->passed_ms > core->now_ms - FRESH_MS)
        return true;
    checker->counts_room = true;
    run(core, job, record_urgency(&job->record));
    return false;
}

bool check_has_passed(struct core *core, struct job *job)
{
    struct checker *checker = &job->checker;
    int64_t generation = job->spec->object.generation;
    if (checker->generation == generation)
        return true;
    /* Creating the JobSet will show at once what is wrong with that, but not what is wrong with its pods. */
    if (checker->jobset_passed != generation) {
        checker->jobset_passed = generation;
        checker->pods_passed = 0;
    }
    checker->holds_up_claim = true;
    run(core, job, URGENCY_START);
    return false;
}

static int64_t count_pods(const struct job *job, const char *replicated_job)
{
    int64_t count = 0;
    VEC_EACH(struct worker, worker, &job->brood.workers)
        count += worker->entry.member.attempt == job->record.attempt &&
                 str_eq(worker->pod->replicated_job, replicated_job);
    return count;
}

/* A companion that lacks pods, best one that others wait for; NULL if only workers are missing. */
static const struct companion *short_companion(const struct job *job)
{
    const struct companion *found = NULL;
    LIST_EACH(struct companion, companion, job->spec->companions)
        if (count_pods(job, companion->name) < companion->pods && !(found && found->start_first))
            found = companion;
    return found;
}

static bool has_all_jobs(struct core *core, const struct job *job, const struct companion *companion)
{
    const char *jobset = job->record.jobset_name;
    for (int64_t index = 0; index < (companion ? 1 : job->spec->slices); index++) {
        const char *name = companion ? names_companion_job(core->scratch, companion, jobset)
                                     : names_batch_job(core->scratch, job->spec, jobset, index);
        if (!model_entry(core, KIND_BATCH_JOB, say(core, "%s/%s", job->spec->object.namespace, name)))
            return false;
    }
    return true;
}

const char *check_probe(struct core *core, struct job *job, int64_t pods)
{
    struct checker *checker = &job->checker;
    struct probe *probe = &checker->probe;
    if (probe->attempt != job->record.attempt)
        *probe = (struct probe){.attempt = job->record.attempt, .generation = job->spec->object.generation};
    /* While pods still arrive, a refusal may only mean that the namespace's quota is exactly used up. */
    if (probe->pods != pods)
        probe->refusals = 0;
    probe->pods = pods;

    if (probe->invalid || probe->refusals >= REFUSALS_FOR_CERTAINTY) {
        set_verdict(checker, job->spec->object.generation, probe->invalid ? INVALID : REFUSED,
                    checker->gate.error);
        return check_verdict(core, job).message;
    }
    if (core_due(core, job->record.jobset_ms + (FIRST_PROBE_MS << MIN(2 * probe->passes, 30))) &&
        !job->request.problem.reason) {
        const struct companion *sample = short_companion(job);
        enum kind kind = has_all_jobs(core, job, sample) ? KIND_POD : KIND_BATCH_JOB;
        outbox_add_errand(core, URGENCY_LABELS, job, launch_write(core, job, WRITE_DRY_RUN, kind, sample));
    }
    return NULL;
}
