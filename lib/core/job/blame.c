#include "core/job/blame.h"

#include <inttypes.h>

#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/fleet/survey.h"
#include "core/job/record.h"
#include "core/keys.h"

const char *blame_pod_text(struct core *core, const struct pod *pod)
{
    return pod->node ? say(core, "pod %s on host %s", pod->object.name, pod->node)
                     : say(core, "pod %s", pod->object.name);
}

static struct ending host_ending(struct core *core, const struct job *job, enum cause cause,
                                 const struct slice *slice, const char *host, const char *what)
{
    const char *pod = "";
    VEC_EACH(struct worker, worker, &job->brood.workers)
        if (worker->entry.member.attempt == job->record.attempt && str_eq(worker->pod->node, host))
            pod = say(core, " (pod %s)", worker->pod->object.name);
    return (struct ending){.cause = cause,
                           .message =
                               say(core, "host %s of slice %s %s%s", host, slice->whole->name, what, pod)};
}

static struct ending evicting_taint(struct core *core, const struct job *job, const struct slice *slice)
{
    struct suitor suitor = survey_suitor(slice, &job->spec->template);
    VEC_EACH(struct host, host, &slice->hosts) {
        LIST_EACH(struct taint, taint, host->node->taints) {
            bool means_silence = str_eq(taint->key, TAINT_NOT_READY) || str_eq(taint->key, TAINT_UNREACHABLE);
            if (taint->effect == EFFECT_NO_EXECUTE && !means_silence && !suitor_tolerates(&suitor, taint))
                return host_ending(core, job, CAUSE_EVICTED, slice, host->node->object.name,
                                   say(core, "has the NoExecute taint %s", taint->key));
        }
    }
    return (struct ending){0};
}

static struct ending slice_fault(struct core *core, const struct job *job, const struct holding *holding,
                                 enum patience patience)
{
    const struct slice *slice = fleet_slice(core, holding->name);
    const struct survey *survey = &slice->survey;
    if (survey->fault.cause)
        return host_ending(core, job, survey->fault.cause, slice, survey->fault.host, survey->fault.what);
    if (!str_eq(survey->digest, holding->digest)) {
        if (slice->whole->changed_host)
            return host_ending(core, job, CAUSE_SLICE_LOST, slice, slice->whole->changed_host,
                               slice->whole->changed_how);
        return (struct ending){
            .cause = CAUSE_SLICE_LOST,
            .message = say(core, "hosts of slice %s were deleted, replaced or rebooted", slice->name)};
    }
    if (survey->silent &&
        (patience == PATIENCE_NONE || (patience == PATIENCE_GRACE && health_is_silent(core, slice))))
        return host_ending(core, job, CAUSE_SLICE_LOST, slice, survey->silent->node->object.name,
                           "is NotReady");
    return survey->has_no_execute ? evicting_taint(core, job, slice) : (struct ending){0};
}

/* Evidence of a higher rank replaces a cause. Nothing replaces one that was asked of us. */
static int rank(enum cause cause)
{
    if (cause == CAUSE_NONE || cause_is_own(cause))
        return cause != CAUSE_NONE;
    return cause == CAUSE_EVICTED || cause == CAUSE_UNPLACED ? 2 : 3;
}

struct ending blame_hosts(struct core *core, struct job *job, enum patience patience)
{
    struct ending worst = {0};
    for (size_t i = 0; i < job->record.slices.len; i++) {
        const struct holding *holding = &job->record.slices.at[i];
        struct ending fault = slice_fault(core, job, holding, patience);
        if (fault.cause == CAUSE_SLICE_LOST && !holding->lost)
            ((struct holding *)LIST_EDIT(core->scratch, job->record.slices))[i].lost = true;
        if (rank(fault.cause) > rank(worst.cause))
            worst = fault;
    }
    return worst;
}

static bool is_fatal(const struct fatal_codes *codes, const struct failure *failure)
{
    if (!codes->values.len || (codes->container && !str_eq(codes->container, failure->container)))
        return false;
    bool listed = false;
    LIST_EACH(int64_t, value, codes->values)
        listed |= *value == failure->exit_code;
    return listed != codes->not_in;
}

static struct ending crash(struct core *core, const struct job *job, const struct pod *pod,
                           const struct failure *failure)
{
    const struct slice *slice = fleet_slice_of(core, pod->node);
    struct ending ending = {
        .cause = CAUSE_CRASHED, .failed_ms = pod->finished_ms, .slice = slice ? slice->name : NULL};
    if (pod->overuse) {
        ending.message =
            say(core, "%s was evicted for its own use: %s", blame_pod_text(core, pod), pod->overuse);
        return ending;
    }
    if (!failure) {
        ending.message =
            say(core, "%s failed: %s", blame_pod_text(core, pod), str_or(pod->obstacle, "it gave no reason"));
        return ending;
    }
    ending.failed_ms = failure->finished_ms;
    ending.fatal = is_fatal(&job->spec->fatal_codes, failure);
    ending.message = say(core, "%s: container %s exited with code %" PRId64 "%s%s", blame_pod_text(core, pod),
                         failure->container, failure->exit_code, str_or(failure->message, NULL) ? ": " : "",
                         str_or(failure->message, ""));
    return ending;
}

/* Containers' times are whole seconds, so ties are common, and they favour a restart. */
static struct ending earliest_crash(struct core *core, const struct job *job, struct ending earliest)
{
    VEC_EACH(struct worker, worker, &job->brood.workers) {
        if (worker->entry.member.attempt != job->record.attempt)
            continue;
        LIST_EACH(struct failure, failure, worker->pod->failures) {
            bool seen_first = moment_precedes(worker->failed, worker->deleted) &&
                              (!worker->deleted.sequence || failure == worker->pod->failures.at);
            if (!failure->finished_ms || !(seen_first || failure->finished_ms < worker->deleted.time_ms))
                continue;
            if (failure->finished_ms < earliest.failed_ms)
                earliest = crash(core, job, worker->pod, failure);
            else if (failure->finished_ms == earliest.failed_ms)
                earliest.fatal = earliest.fatal && is_fatal(&job->spec->fatal_codes, failure);
        }
    }
    return earliest;
}

static struct ending disruption(struct core *core, const struct pod *pod)
{
    const struct host *host = model_entry(core, KIND_NODE, pod->node);
    const char *why = host && host->node->cordoned ? " while its host was drained" : "";
    return (struct ending){
        .cause = CAUSE_EVICTED,
        .message = say(core, "%s was evicted%s: %s", blame_pod_text(core, pod), why, pod->disruption)};
}

/* Only TPU hosts are watched, so a companion's pod has to tell of its own. */
static struct ending abandonment(struct core *core, const struct pod *pod)
{
    return (struct ending){.cause = CAUSE_SLICE_LOST,
                           .message = say(core, "host %s, which runs the companion %s, is NotReady",
                                          pod->node, pod->object.name)};
}

struct ending blame_pods(struct core *core, const struct job *job, const struct census *census)
{
    const struct worker *failed = census->failed, *deleted = census->deleted;
    if (census->disrupted)
        return disruption(core, census->disrupted->pod);
    /* A deletion after a failure is the Job controller's doing. */
    if (deleted && !(failed && worker_failed_before(failed, deleted)))
        return (struct ending){.cause = CAUSE_EVICTED,
                               .message = say(core, "%s was deleted", blame_pod_text(core, deleted->pod))};
    const struct pod *abandoned = census->abandoned ? census->abandoned->pod : NULL;
    if (abandoned &&
        (failed || core_due(core, abandoned->abandoned_ms + SECOND_MS + core->options.host_grace_ms)))
        return abandonment(core, abandoned);
    if (!failed)
        return (struct ending){0};
    return earliest_crash(
        core, job,
        crash(core, job, failed->pod, failed->pod->failures.len ? failed->pod->failures.at : NULL));
}

struct ending blame_anew(struct core *core, struct job *job, const struct census *census)
{
    struct ending ending = job->record.ending;
    if (ending.cause == CAUSE_COMPLETED)
        return ending;
    struct ending fault =
        blame_hosts(core, job, rank(ending.cause) < rank(CAUSE_SLICE_LOST) ? PATIENCE_NONE : PATIENCE_GRACE);
    if (!fault.cause && census->abandoned)
        fault = abandonment(core, census->abandoned->pod);
    if (!fault.cause && census->disrupted)
        fault = disruption(core, census->disrupted->pod);
    if (rank(fault.cause) > rank(ending.cause))
        return fault;
    if (ending.cause != CAUSE_CRASHED)
        return ending;
    /* The leader's host may report later than those of the workers that it left behind. */
    ending = earliest_crash(core, job, ending);
    bool leader_left_first =
        job->record.leaders && census->decided_ms && census->decided_ms < ending.failed_ms;
    return leader_left_first ? (struct ending){.cause = CAUSE_COMPLETED,
                                               .message = "the leader succeeded before any worker failed"}
                             : ending;
}
