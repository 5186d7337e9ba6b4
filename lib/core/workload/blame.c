#include "core/workload/blame.h"

#include "core/workload/record.h"
#include <inttypes.h>

#include "core/cache/pods.h"
#include "core/drivers/failure_rules.h"
#include "core/fleet/health.h"
#include "core/fleet/summary.h"
#include "core/types/keys.h"
#include "core/workload/formation.h"
#include "util/str.h"

const char *blame_pod_text(struct step *step, const struct pod *pod)
{
    return pod->node ? step_printf(step, "pod %s on host %s", pod->object.name, pod->node)
                     : step_printf(step, "pod %s", pod->object.name);
}

static struct ending host_ending(struct step *step, const struct job *job, enum cause cause,
                                 const struct unit *unit, const char *host, const char *what)
{
    const char *pod = "";
    VEC_EACH(struct worker, worker, &job->entry.owned->workers)
        if (worker->entry.member.attempt == job->record->attempt && str_eq(worker->pod->node, host))
            pod = step_printf(step, " (pod %s)", worker->pod->object.name);
    return (struct ending){
        .cause = cause,
        .message = step_printf(step, "host %s of slice %s %s%s", host, unit->parent->name, what, pod)};
}

static struct ending evicting_taint(struct step *step, const struct job *job, const struct unit *unit)
{
    struct candidate_pod candidate = candidate_on(unit, job->request.template);
    VEC_EACH(struct host, host, &unit->hosts) {
        LIST_EACH(struct taint, taint, host->node->taints) {
            bool means_silence = str_eq(taint->key, TAINT_NOT_READY) || str_eq(taint->key, TAINT_UNREACHABLE);
            if (taint->effect == EFFECT_NO_EXECUTE && !means_silence &&
                !candidate_tolerates(&candidate, taint))
                return host_ending(step, job, CAUSE_EVICTED, unit, host->node->object.name,
                                   step_printf(step, "has the NoExecute taint %s", taint->key));
        }
    }
    return (struct ending){0};
}

static struct ending unit_fault(struct fleet *fleet, const struct job *job, const struct holding *holding,
                                enum patience patience)
{
    const struct unit *unit = fleet_unit(fleet, holding->name);
    const struct unit_summary *summary = &unit->summary;
    if (summary->fault.cause)
        return host_ending(fleet->step, job, summary->fault.cause, unit, summary->fault.host,
                           summary->fault.what);
    if (!str_eq(summary->digest, holding->digest)) {
        if (unit->parent->changed_host)
            return host_ending(fleet->step, job, CAUSE_SLICE_LOST, unit, unit->parent->changed_host,
                               unit->parent->changed_how);
        return (struct ending){
            .cause = CAUSE_SLICE_LOST,
            .message =
                step_printf(fleet->step, "hosts of slice %s were deleted, replaced or rebooted", unit->name)};
    }
    if (summary->silent &&
        (patience == PATIENCE_NONE || (patience == PATIENCE_GRACE && health_is_silent(fleet, unit))))
        return host_ending(fleet->step, job, CAUSE_SLICE_LOST, unit, summary->silent->node->object.name,
                           "is NotReady");
    const struct host *stale = patience == PATIENCE_NONE ? health_stale_host(unit) : NULL;
    if (stale)
        return host_ending(fleet->step, job, CAUSE_SLICE_LOST, unit, stale->node->object.name,
                           STOPPED_RENEWING);
    return summary->has_no_execute ? evicting_taint(fleet->step, job, unit) : (struct ending){0};
}

/* Evidence of a higher rank replaces a cause. Nothing replaces one that was asked of us. */
static int rank(enum cause cause)
{
    if (cause == CAUSE_NONE || cause_is_own(cause))
        return cause != CAUSE_NONE;
    return cause == CAUSE_EVICTED || cause == CAUSE_UNPLACED ? 2 : 3;
}

struct ending blame_hosts(struct fleet *fleet, struct job *job, enum patience patience)
{
    struct ending worst = {0};
    for (size_t i = 0; i < job->record->slices.len; i++) {
        const struct holding *holding = &job->record->slices.at[i];
        struct ending fault = unit_fault(fleet, job, holding, patience);
        if (fault.cause == CAUSE_SLICE_LOST && !holding->lost)
            ((struct holding *)LIST_EDIT(fleet->step->scratch, record_edit(job)->slices))[i].lost = true;
        if (rank(fault.cause) > rank(worst.cause))
            worst = fault;
    }
    const char *broken = job->record->jobset_ms && rank(worst.cause) < rank(CAUSE_SLICE_LOST)
                             ? formation_fault(fleet, job)
                             : NULL;
    return broken ? (struct ending){.cause = CAUSE_SLICE_LOST, .message = broken} : worst;
}

static struct ending crash(struct fleet *fleet, const struct job *job, const struct pod *pod,
                           const struct failure *failure)
{
    const struct unit *unit = fleet_unit_of_host(fleet, pod->node);
    struct ending ending = {.cause = CAUSE_CRASHED,
                            .failed_ms = pod->finished_ms,
                            .tries = failure_rules_tries(DRIVER_JOB(job), pod, failure),
                            .slice = unit ? unit->name : NULL,
                            .pod = pod->object.name};
    if (pod->overuse) {
        ending.message = step_printf(fleet->step, "%s was evicted for its own use: %s",
                                     blame_pod_text(fleet->step, pod), pod->overuse);
        return ending;
    }
    if (!failure) {
        ending.message = step_printf(fleet->step, "%s failed: %s", blame_pod_text(fleet->step, pod),
                                     str_or(pod->obstacle, "it gave no reason"));
        return ending;
    }
    ending.failed_ms = failure->finished_ms;
    ending.fatal = failure_rules_match(&job->spec->fatal_codes, failure);
    ending.message = step_printf(fleet->step, "%s: container %s exited with code %" PRId64 "%s%s",
                                 blame_pod_text(fleet->step, pod), failure->container, failure->exit_code,
                                 str_or(failure->message, NULL) ? ": " : "", str_or(failure->message, ""));
    return ending;
}

static int64_t more_tries(int64_t a, int64_t b)
{
    return a == UNCOUNTED || b == UNCOUNTED ? UNCOUNTED : MAX(a, b);
}

/* Containers' times are whole seconds, so ties are common, and they favour a restart. */
static struct ending earliest_crash(struct fleet *fleet, const struct job *job, struct ending earliest)
{
    VEC_EACH(struct worker, worker, &job->entry.owned->workers) {
        if (worker->entry.member.attempt != job->record->attempt)
            continue;
        LIST_EACH(struct failure, failure, worker->pod->failures) {
            bool seen_first = moment_precedes(worker->failed, worker->deleted) &&
                              (!worker->deleted.sequence || failure == worker->pod->failures.at);
            if (!failure->finished_ms || !(seen_first || failure->finished_ms < worker->deleted.time_ms))
                continue;
            if (failure->finished_ms < earliest.failed_ms) {
                earliest = crash(fleet, job, worker->pod, failure);
            } else if (failure->finished_ms == earliest.failed_ms) {
                earliest.fatal = earliest.fatal && failure_rules_match(&job->spec->fatal_codes, failure);
                earliest.tries =
                    more_tries(earliest.tries, failure_rules_tries(DRIVER_JOB(job), worker->pod, failure));
            }
        }
    }
    return earliest;
}

static struct ending disruption(struct workloads *workloads, const struct pod *pod)
{
    const struct host *host = cache_entry(workloads->cache, KIND_NODE, pod->node);
    const char *why = host && host->node->cordoned ? " while its host was drained" : "";
    return (struct ending){.cause = CAUSE_EVICTED,
                           .message =
                               step_printf(workloads->step, "%s was evicted%s: %s",
                                           blame_pod_text(workloads->step, pod), why, pod->disruption)};
}

/* Only TPU hosts are watched, so a companion's pod has to tell of its own. */
static struct ending abandonment(struct step *step, const struct pod *pod)
{
    return (struct ending){.cause = CAUSE_SLICE_LOST,
                           .message = step_printf(step, "host %s, which runs the companion %s, is NotReady",
                                                  pod->node, pod->object.name)};
}

struct ending blame_pods(struct workloads *workloads, const struct job *job, const struct pod_summary *seen)
{
    const struct worker *failed = seen->failed, *deleted = seen->deleted;
    if (seen->disrupted)
        return disruption(workloads, seen->disrupted->pod);
    const struct pod *restarted =
        job->source ? failure_rules_past_limit(workloads->step, DRIVER_JOB(job)) : NULL;
    if (restarted)
        return crash(workloads->fleet, job, restarted, restarted->last_restart);

    /* A deletion after a failure is the Job controller's doing. */
    if (deleted && !(failed && worker_failed_before(failed, deleted)))
        return (struct ending){.cause = CAUSE_EVICTED,
                               .message = step_printf(workloads->step, "%s was deleted",
                                                      blame_pod_text(workloads->step, deleted->pod))};
    const struct pod *abandoned = seen->abandoned ? seen->abandoned->pod : NULL;
    if (abandoned && (failed || due_or_requeue(workloads->step, abandoned->abandoned_ms + SECOND_MS +
                                                                    workloads->step->options.host_grace_ms)))
        return abandonment(workloads->step, abandoned);
    if (!failed)
        return (struct ending){0};
    return earliest_crash(workloads->fleet, job,
                          crash(workloads->fleet, job, failed->pod,
                                failed->pod->failures.len ? failed->pod->failures.at : NULL));
}

struct ending blame_anew(struct workloads *workloads, struct job *job, const struct pod_summary *seen)
{
    struct ending ending = job->record->ending;
    if (ending.cause == CAUSE_COMPLETED)
        return ending;
    struct ending fault = blame_hosts(
        workloads->fleet, job, rank(ending.cause) < rank(CAUSE_SLICE_LOST) ? PATIENCE_NONE : PATIENCE_GRACE);
    if (!fault.cause && seen->abandoned)
        fault = abandonment(workloads->step, seen->abandoned->pod);
    if (!fault.cause && seen->disrupted)
        fault = disruption(workloads, seen->disrupted->pod);
    if (rank(fault.cause) > rank(ending.cause))
        return fault;
    if (ending.cause != CAUSE_CRASHED)
        return ending;
    /* The leader's host may report later than those of the workers that it left behind. */
    ending = earliest_crash(workloads->fleet, job, ending);
    bool leader_left_first = job->record->leaders && seen->decided_ms && seen->decided_ms < ending.failed_ms;
    return leader_left_first ? (struct ending){.cause = CAUSE_COMPLETED,
                                               .message = "the leader succeeded before any worker failed"}
                             : ending;
}
