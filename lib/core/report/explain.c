#include "core/report/explain.h"

#include <inttypes.h>

#include "core/fleet/subslices.h"
#include "core/report/estimate.h"
#include "core/report/policy.h"
#include "core/report/sweep.h"
#include "core/report/tally.h"
#include "core/scheduler/backfill.h"
#include "core/scheduler/job_limits.h"
#include "core/scheduler/pending.h"
#include "core/scheduler/reservation.h"
#include "core/types/keys.h"
#include "core/workload/flavors.h"
#include "core/workload/provisioning.h"
#include "core/workload/record.h"
#include "core/workload/unplaced.h"
#include "util/buf.h"
#include "util/str.h"

enum { LONGEST_LIST = 300, LONGEST_SILENCE_MS = 1000, REFRESH_MS_PER_WAITING_JOB = 50 };

static const char *const reasons[WAIT_COUNT] = {
    [WAIT_NOT_ACCEPTED] = "NotAccepted",
    [WAIT_SUSPENDED] = "Suspended",
    [WAIT_NO_QUEUE] = "QueueNotFound",
    [WAIT_QUEUE_STOPPED] = "QueueStopped",
    [WAIT_NAMESPACE] = "NamespaceNotAllowed",
    [WAIT_BACK_OFF] = "BackingOff",
    [WAIT_VICTIMS] = "Preempting",
    [WAIT_DEPARTURES] = "WaitingForSlices",
    [WAIT_LIMIT] = JOB_LIMIT,
    [WAIT_NO_HARDWARE] = NO_MATCHING_SLICES,
    [WAIT_CEILING] = EXCEEDS_QUOTA,
    [WAIT_PROVIDER] = "Provisioning",
    [WAIT_QUOTA] = "WaitingForQuota",
    [WAIT_SLICES] = "WaitingForSlices",
    [WAIT_TURN] = "WaitingForTurn",
};

const char *explain_reason(enum wait wait)
{
    return reasons[wait];
}

static const char *queue_stopped(struct step *step, const struct quota_node *queue)
{
    if (queue->in_cycle)
        return step_printf(step, "queue %s admits nothing, because the cohorts above it form a cycle",
                           queue->name);
    if (queue->spec->object.invalid)
        return step_printf(step, "queue %s cannot be read: %s", queue->name, queue->spec->object.invalid);
    return step_printf(step, "queue %s admits nothing while its stopPolicy is %s%s", queue->name,
                       queue->stop_policy == STOP_HOLD ? "Hold" : "HoldAndDrain",
                       hold_text(step->scratch, &queue->spec->stop_terms));
}

static const char *victims(struct scheduler *scheduler, const struct job *job)
{
    const struct job *example = NULL;
    size_t left = reservation_victims_left(scheduler, job, &example);
    if (!example)
        return "waiting for the quota that stopping jobs will free";
    return step_printf(scheduler->step, "waiting for %zu %sjob%s to stop: %s%s", left,
                       job->pending->obstacle.wait == WAIT_VICTIMS ? "preempted " : "", PLURAL(left),
                       job_name_for(scheduler->step, example, job), left > 1 ? " and others" : "");
}

static const char *join(struct step *step, text_list names)
{
    struct buf text = {0};
    LIST_EACH(const char *, name, names)
        buf_printf(&text, "%s%s", text.len ? ", " : "", *name);
    return str_tidy(step->scratch, str_or(buf_move_to(&text, step->scratch), ""), LONGEST_LIST);
}

static text_list flavors_of(struct step *step, const struct demand *demand)
{
    text_list flavors = {0};
    VEC_EACH(struct group, group, &demand->groups)
        if (str_index(group->flavor, flavors.at, flavors.len) < 0)
            *(const char **)LIST_GROW(step->scratch, flavors) = group->flavor;
    return flavors;
}

static const char *cubes_needed(struct step *step, const struct job *job)
{
    int64_t least = job_size(job);
    return step_printf(step, "%" PRId64 " cubes in one block%s", shape_cubes(&job->request.shape),
                       least > 1 ? step_printf(step, " for each of %" PRId64 " slices", least) : "");
}

static const char *no_hardware(struct fleet *fleet, const struct job *job)
{
    const struct demand *demand = job_demand(fleet, job);
    const struct group *largest = NULL;
    VEC_EACH(struct group, group, &demand->groups)
        largest = largest && largest->slices >= group->slices ? largest : group;
    const char *need =
        step_printf(fleet->step, "needs %" PRId64 " %s slice%s", job_size(job),
                    shape_text(fleet->step->scratch, &job->request.shape), PLURAL(job_size(job)));
    const char *misfit = demand_mismatch(fleet, demand, &job->request),
               *mismatch = misfit ? step_printf(fleet->step, "; %s", misfit) : "";
    const char *undivided = job->request.allow_subslice && !largest && !misfit
                                ? subslices_explain_absence(fleet, &job->request.shape)
                                : NULL;
    if (undivided)
        return step_printf(fleet->step, "%s; there is none, and %s", need, undivided);
    if (!largest)
        return misfit ? step_printf(fleet->step, "%s, and none suits its template%s", need, mismatch)
                      : step_printf(fleet->step, "%s; %s", need, tally_shapes(fleet));
    if (largest->slices >= job_size(job))
        return step_printf(fleet->step, "%s in one of spec.flavors (%s); those that suit it are in %s", need,
                           join(fleet->step, job->request.flavors),
                           join(fleet->step, flavors_of(fleet->step, demand)));
    if (largest->slice_size > 1)
        return step_printf(fleet->step, "%s, and so %s; the %zu cubes that suit it make %" PRId64 "%s", need,
                           cubes_needed(fleet->step, job), largest->units.len, largest->slices, mismatch);
    return step_printf(fleet->step,
                       "%s of one flavor in one zone; the most that suit it are %zu, of flavor %s%s%s%s",
                       need, largest->units.len, largest->flavor, largest->zone ? " in " : "",
                       str_or(largest->zone, ""), mismatch);
}

static const char *quota(struct workloads *workloads, const struct job *job)
{
    const struct account *account = quota_account(job->queue, job->pending->obstacle.flavor);
    const char *need = step_printf(workloads->step, "needs %" PRId64 " chips of flavor %s; queue %s",
                                   job->record->chips, account->flavor, job->queue->name);
    if (job->pending->obstacle.wait == WAIT_CEILING && !account->is_listed)
        return step_printf(workloads->step, "%s has no quota in that flavor", need);
    int64_t limit = account->borrowing_limit;
    bool passes_limit =
        limit != UNSET &&
        (job->pending->obstacle.wait == WAIT_QUOTA ? account->used[VIEW_DECIDED] : 0) + job->record->chips >
            account->total + limit;
    const char *why =
        passes_limit ? step_printf(workloads->step, "; its borrowingLimit is %" PRId64, limit) : "";
    if (job->pending->obstacle.wait == WAIT_CEILING)
        return step_printf(workloads->step, "%s can never have more than %" PRId64 "%s", need,
                           quota_ceiling(account), why);
    int64_t available = quota_available(account, VIEW_DECIDED);
    if (available >= job->record->chips)
        why = ", but a job that is ahead of it keeps part of that";
    const char *cohort = account->parent ? step_printf(workloads->step, ", counting what cohort %s can lend",
                                                       account->parent->node->name)
                                         : "";
    return step_printf(
        workloads->step, "%s uses %" PRId64 " of its nominal %" PRId64 "%s and has %" PRId64 " available%s%s",
        need, account->used[VIEW_DECIDED], account->total, tally_quota_users(workloads, job, account),
        available, cohort, str_or(why, tally_borrowers(workloads->ledger, account)));
}

static const char *whole_slices(struct scheduler *scheduler, const struct job *job)
{
    const struct record *record = job->record;
    const char *shape = shape_text(scheduler->step->scratch, &job->request.shape),
               *tally = tally_slices(scheduler, job, job->pending->obstacle.flavor);
    int64_t missing = job_slices_missing(job);
    if (record->slices.len)
        return step_printf(scheduler->step,
                           "keeps %zu of %" PRId64 " %s slices and needs %" PRId64 " more; %s",
                           record->slices.len, job_size(job), shape, missing, tally);
    return step_printf(scheduler->step, "needs %" PRId64 " free %s slice%s; %s", missing, shape,
                       PLURAL(missing), tally);
}

static bool has_whole_slices(struct fleet *fleet, const struct job *job)
{
    VEC_EACH(struct group, group, &job_demand(fleet, job)->groups)
        if (group->slice_size == 1 && str_eq(group->flavor, job->pending->obstacle.flavor))
            return true;
    return false;
}

static const char *slices(struct scheduler *scheduler, const struct job *job)
{
    struct step *step = scheduler->step;
    const struct record *record = job->record;
    const char *block = tally_best_block(scheduler, job, job->pending->obstacle.flavor),
               *reserved = backfill_of(scheduler, job) ? "; slices are being saved up for it" : "";
    if (!block || (record->slices.len && !record_is_on_cubes(record)))
        return step_printf(step, "%s%s", whole_slices(scheduler, job), reserved);
    if (record->slices.len)
        return step_printf(step, "keeps %zu cube%s and needs %s; the best has %s", record->slices.len,
                           PLURAL(record->slices.len), cubes_needed(step, job), block);
    return step_printf(step, "%s %s; the best has %s%s",
                       has_whole_slices(scheduler->fleet, job)
                           ? step_printf(step, "%s; or", whole_slices(scheduler, job))
                           : "needs",
                       cubes_needed(step, job), block, reserved);
}

static const char *turn(struct scheduler *scheduler, const struct job *job)
{
    const struct job *ahead = job->pending->obstacle.ahead;
    const struct backfill *backfill = job->pending->obstacle.flavor ? backfill_of(scheduler, ahead) : NULL;
    const char *name = job_name_for(scheduler->step, ahead, job);
    if (!backfill)
        return step_printf(scheduler->step, "queue %s is StrictFIFO, and %s is ahead of it", job->queue->name,
                           name);
    const char *gap =
        backfill->start_ms > scheduler->step->now_ms
            ? step_printf(scheduler->step,
                          "; only a job whose maxRunSeconds (or minRunSeconds) and grace period end by "
                          "%s may go first",
                          time_text(whole_seconds(backfill->start_ms)).text)
            : "";
    return step_printf(scheduler->step,
                       "what it needs is being saved up for %s, which needs %" PRId64
                       " slice%s and has waited too long%s",
                       name, job_size(ahead), PLURAL(job_size(ahead)), gap);
}

static const char *provisioning(struct fleet *fleet, const struct job *job)
{
    const struct reservation *reservation = &job->record->reservation;
    const struct provisioning *notes = &job->record->provisioning;
    if (!reservation->method)
        return step_printf(fleet->step, "%s; it asks again at %s", notes->message,
                           time_text(whole_seconds(notes->retry_ms)).text);
    const char *delay = provisioning_progress(fleet->step, job).delay;
    if (!delay && provisioning_driver(job)->awaits_nodes(fleet, DRIVER_JOB(job)))
        delay = "the VMs exist, and their nodes have yet to register";
    return step_printf(fleet->step,
                       "has %" PRId64 " of %" PRId64
                       " %s slices, and has asked flavor %s for the rest by %s%s%s%s%s",
                       job_size(job) - provisioning_missing(job), job_size(job),
                       shape_text(fleet->step->scratch, &job->request.shape), reservation->flavor,
                       method_names[reservation->method], delay ? ": " : "", str_or(delay, ""),
                       notes->message ? "; before that, " : "", str_or(notes->message, ""));
}

static const char *job_limit(struct scheduler *scheduler, const struct job *job)
{
    const struct concurrency *own = &job->request.concurrency;
    int64_t most = job->queue->spec->most_running;
    if (!most || job_limit_reached(scheduler, job) == LIMIT_OF_GROUP)
        return step_printf(scheduler->step,
                           "spec.concurrency lets %" PRId64 " job%s of group %s run at a time",
                           own->most_running, PLURAL(own->most_running), own->group);
    return step_printf(scheduler->step, "queue %s runs at most %" PRId64 " job%s of a namespace at a time",
                       job->queue->name, most, PLURAL(most));
}

static const char *message_of(struct scheduler *scheduler, const struct job *job)
{
    const struct record *record = job->record;
    switch (job->pending->obstacle.wait) {
    case WAIT_NOT_ACCEPTED:
        return step_printf(scheduler->step, "%s: %s", job->problem.reason, job->problem.message);
    case WAIT_SUSPENDED:
        return "spec.suspend is true";
    case WAIT_NO_QUEUE:
        return step_printf(
            scheduler->step,
            "there is no TpuQueue \"%s\"%s; set spec.queue to one that kubectl get tpuqueues lists",
            str_tidy(scheduler->step->scratch, record->queue, 253),
            !job->spec->queue && job->namespace && job->namespace->default_queue
                ? ", which the namespace's " ANNOTATION_DEFAULT_QUEUE " annotation names"
                : "");
    case WAIT_QUEUE_STOPPED:
        return queue_stopped(scheduler->step, job->queue);
    case WAIT_NAMESPACE:
        return step_printf(scheduler->step, "the namespaceSelector of queue %s does not match namespace %s",
                           record->queue, job->spec->object.namespace);
    case WAIT_BACK_OFF:
        return step_printf(scheduler->step, "%" PRId64 " attempt%s ended early; it queues again at %s",
                           record->streak, record->streak == 1 ? "" : "s in a row",
                           time_text(whole_seconds(record->not_before_ms)).text);
    case WAIT_VICTIMS:
    case WAIT_DEPARTURES:
        return victims(scheduler, job);
    case WAIT_LIMIT:
        return job_limit(scheduler, job);
    case WAIT_NO_HARDWARE:
        return no_hardware(scheduler->fleet, job);
    case WAIT_PROVIDER:
        return provisioning(scheduler->fleet, job);
    case WAIT_CEILING:
    case WAIT_QUOTA:
        return step_printf(scheduler->step, "%s%s", quota(scheduler->workloads, job),
                           backfill_of(scheduler, job) ? "; quota is being saved up for it" : "");
    case WAIT_SLICES:
        return slices(scheduler, job);
    default:
        return turn(scheduler, job);
    }
}

/* Why a job that waits for existing slices does not ask for new ones. */
static const char *provider_trouble(struct workloads *workloads, const struct job *job)
{
    enum wait wait = job->pending->obstacle.wait;
    if (wait < WAIT_NO_HARDWARE || wait == WAIT_PROVIDER || !job->queue)
        return "";
    if (job->record->provisioning.retry_ms)
        return step_printf(workloads->step, "; %s", provisioning(workloads->fleet, job));
    struct vec accounts = flavors_accounts(workloads, job);
    VEC_EACH(struct account, account, &accounts) {
        const struct tpu_flavor *flavor = cache_object(workloads->cache, KIND_FLAVOR, account->flavor);
        if (flavor && flavor_impediment(workloads->cache, flavor))
            return step_printf(workloads->step, "; flavor %s cannot provision: %s", account->flavor,
                               flavor_impediment(workloads->cache, flavor));
    }
    return "";
}

static bool may_refresh(struct reporter *reporter, struct job *job)
{
    if (!job->work.is_queued || job->explained_changes == reporter->step->changes)
        return false;
    int64_t crowd = job->record->stage == STAGE_IDLE ? (int64_t)reporter->scheduler->waiting_jobs : 0;
    int64_t interval_ms = MAX(SECOND_MS, crowd * REFRESH_MS_PER_WAITING_JOB);
    if (job->pending->entry.job ? !sweep_allows_message(reporter, job->explained_ms, interval_ms)
                                : !refresh_due_or_requeue(reporter->step, job->explained_ms + interval_ms))
        return false;
    record_note_message(reporter->step, job, true);
    return true;
}

static void explain(struct reporter *reporter, struct job *job, int64_t position)
{
    const struct record *record = job->record;
    const struct obstacle *obstacle = &job->pending->obstacle;
    if (obstacle->wait == WAIT_NONE || job->deferred || record_can_wait(job) || record_is_open(record))
        return;
    const struct condition *old = condition_find(record->conditions, ADMITTED);
    bool has_new_reason = !old || !str_eq(old->reason, reasons[obstacle->wait]) ||
                          record->generation != job->spec->object.generation;
    int64_t estimate_ms = obstacle->wait >= WAIT_QUOTA && position ? estimate_of(reporter, job) : 0;
    /* Estimates come at a pace of their own. */
    if (estimate_ms != record->estimated_start_ms)
        record_outdate_message(job);
    if (has_new_reason)
        record_note_message(reporter->step, job, false);
    else if (!may_refresh(reporter, job))
        return;

    const char *message =
        step_printf(reporter->step, "%s%s%s%s", message_of(reporter->scheduler, job),
                    policy_explain(reporter->workloads, job), provider_trouble(reporter->workloads, job),
                    unplaced_explain(reporter->step, job));
    if (obstacle->protected_until_ms)
        message = step_printf(reporter->step, "%s; it can preempt at %s, when minRunSeconds has passed",
                              message, time_text(whole_seconds(obstacle->protected_until_ms)).text);
    if (obstacle->is_over_budget)
        message = step_printf(reporter->step,
                              "%s; a PodDisruptionBudget protects the pods that it would preempt", message);
    record_set_condition(reporter->step, job, ADMITTED, false, reasons[obstacle->wait], message);
    record_set_position(job, position, estimate_ms);
}

bool explain_is_silent(const struct reporter *reporter)
{
    return reporter->deferring_ms && reporter->step->now_ms < reporter->deferring_ms + LONGEST_SILENCE_MS;
}

/* Behind a long backlog, a new job gets its first status only when its turn comes, so no drafts pile up. */
static bool must_wait_for_turn(struct reporter *reporter, const struct job *job)
{
    return !job->has_claim && !job->work.backlog && !record_can_wait(job) &&
           reporter->workqueue->backlogs[URGENCY_LABELS].len + reporter->first_statuses++ >
               step_batch(reporter->step);
}

void explain_job(struct reporter *reporter, struct job *job)
{
    bool is_pending = job->pending->entry.job;
    bool is_asked =
        is_pending && job->work.is_queued && (job->pending->needs_status || job->pending->entry.needs_status);
    if (is_asked && ((reporter->scheduler->cut_short && !job->allocation.account) ||
                     (job->pending->obstacle.wait >= WAIT_QUOTA && explain_is_silent(reporter))))
        job_defer(job);
    if (is_asked && !job->deferred && record_latest(job)->phase == PHASE_NONE &&
        must_wait_for_turn(reporter, job))
        record_wait_for_turn(reporter->outbox, job);
    if (is_asked)
        explain(reporter, job, pending_position(reporter->step, job));
    else if (!is_pending &&
             (job->record->stage == STAGE_HOLDING || job->pending->obstacle.wait < WAIT_VICTIMS))
        explain(reporter, job, 0);
    if (!job->deferred)
        pending_status_done(reporter->scheduler, job);
}

void explain_begin(struct reporter *reporter, bool has_deferred)
{
    reporter->first_statuses = 0;
    bool any = reporter->scheduler->cut_short || has_deferred;
    if (!any || !reporter->deferring_ms)
        reporter->deferring_ms = any ? reporter->step->now_ms : 0;
    if (any)
        refresh_due_or_requeue(reporter->step, reporter->deferring_ms + LONGEST_SILENCE_MS);
}
