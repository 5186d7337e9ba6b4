#include "core/admission/explain.h"

#include <inttypes.h>

#include "core/admission/backfill.h"
#include "core/admission/estimate.h"
#include "core/admission/line.h"
#include "core/admission/provision.h"
#include "core/admission/reservation.h"
#include "core/admission/tally.h"
#include "core/fleet/fleet.h"
#include "core/fleet/parts.h"
#include "core/job/record.h"
#include "core/job/unplaced.h"
#include "core/keys.h"
#include "util/buf.h"

enum { LONGEST_LIST = 300, LONGEST_SILENCE_MS = 1000 };

static const char *const reasons[WAIT_COUNT] = {
    [WAIT_NOT_ACCEPTED] = "NotAccepted",
    [WAIT_SUSPENDED] = "Suspended",
    [WAIT_NO_QUEUE] = "QueueNotFound",
    [WAIT_QUEUE_STOPPED] = "QueueStopped",
    [WAIT_NAMESPACE] = "NamespaceNotAllowed",
    [WAIT_BACK_OFF] = "BackingOff",
    [WAIT_VICTIMS] = "Preempting",
    [WAIT_DEPARTURES] = "WaitingForSlices",
    [WAIT_NO_HARDWARE] = "NoMatchingSlices",
    [WAIT_CEILING] = "ExceedsQuota",
    [WAIT_PROVIDER] = "Provisioning",
    [WAIT_QUOTA] = "WaitingForQuota",
    [WAIT_SLICES] = "WaitingForSlices",
    [WAIT_TURN] = "WaitingForTurn",
};

static const char *queue_stopped(struct core *core, const struct branch *queue)
{
    if (queue->in_cycle)
        return say(core, "queue %s admits nothing, because the cohorts above it form a cycle", queue->name);
    if (queue->spec->object.invalid)
        return say(core, "queue %s cannot be read: %s", queue->name, queue->spec->object.invalid);
    return say(core, "queue %s admits nothing while its stopPolicy is %s", queue->name,
               queue->spec->stop_policy == STOP_HOLD ? "Hold" : "HoldAndDrain");
}

static const char *victims(struct core *core, const struct job *job)
{
    const struct job *example = NULL;
    size_t left = reservation_victims_left(core, job, &example);
    if (!example)
        return "waiting for the quota that stopping jobs will free";
    return say(core, "waiting for %zu %sjob%s to stop: %s%s", left,
               job->obstacle.wait == WAIT_VICTIMS ? "preempted " : "", PLURAL(left),
               job_name_for(core, example, job), left > 1 ? " and others" : "");
}

static const char *join(struct core *core, text_list names)
{
    struct buf text = {0};
    LIST_EACH(const char *, name, names)
        buf_printf(&text, "%s%s", text.len ? ", " : "", *name);
    return str_tidy(core->scratch, str_or(buf_move_to(&text, core->scratch), ""), LONGEST_LIST);
}

static text_list flavors_of(struct core *core, const struct demand *demand)
{
    text_list flavors = {0};
    VEC_EACH(struct group, group, &demand->groups)
        if (str_index(group->flavor, flavors.at, flavors.len) < 0)
            *(const char **)LIST_GROW(core->scratch, flavors) = group->flavor;
    return flavors;
}

static const char *no_hardware(struct core *core, const struct job *job)
{
    const struct demand *demand = demand_of(core, job);
    const struct group *largest = NULL;
    VEC_EACH(struct group, group, &demand->groups)
        largest = largest && largest->slices.len >= group->slices.len ? largest : group;
    const char *need = say(core, "needs %" PRId64 " %s slice%s", job->spec->slices,
                           fleet_shape_text(core, &job->request.shape), PLURAL(job->spec->slices));
    const char *misfit = demand_mismatch(core, job), *mismatch = misfit ? say(core, "; %s", misfit) : "";
    const char *undivided = job->spec->allow_subslice && !largest && !misfit
                                ? parts_explain_absence(core, &job->request.shape)
                                : NULL;
    if (undivided)
        return say(core, "%s; there is none, and %s", need, undivided);
    if (!largest)
        return misfit ? say(core, "%s, and none suits its template%s", need, mismatch)
                      : say(core, "%s; %s", need, tally_shapes(core));
    if ((int64_t)largest->slices.len >= job->spec->slices)
        return say(core, "%s in one of spec.flavors (%s); those that suit it are in %s", need,
                   join(core, job->spec->flavors), join(core, flavors_of(core, demand)));
    return say(core, "%s of one flavor in one zone; the most that suit it are %zu, of flavor %s%s%s%s", need,
               largest->slices.len, largest->flavor, largest->zone ? " in " : "", str_or(largest->zone, ""),
               mismatch);
}

static const char *quota(struct core *core, const struct job *job)
{
    const struct account *account = quota_account(core, job->queue, job->obstacle.flavor);
    const char *need = say(core, "needs %" PRId64 " chips of flavor %s; queue %s", job->record.chips,
                           account->flavor, job->queue->name);
    if (job->obstacle.wait == WAIT_CEILING && !account->quota)
        return say(core, "%s has no quota in that flavor", need);
    int64_t limit = account->quota ? account->quota->borrowing_limit : UNSET;
    bool passes_limit =
        limit != UNSET &&
        (job->obstacle.wait == WAIT_QUOTA ? account->used[VIEW_DECIDED] : 0) + job->record.chips >
            account->total + limit;
    const char *why = passes_limit ? say(core, "; its borrowingLimit is %" PRId64, limit) : "";
    if (job->obstacle.wait == WAIT_CEILING)
        return say(core, "%s can never have more than %" PRId64 "%s", need, quota_ceiling(account), why);
    int64_t available = quota_available(account, VIEW_DECIDED);
    if (available >= job->record.chips)
        why = ", but a job that is ahead of it keeps part of that";
    const char *cohort =
        account->parent ? say(core, ", counting what cohort %s can lend", account->parent->branch->name) : "";
    return say(core, "%s uses %" PRId64 " of its nominal %" PRId64 "%s and has %" PRId64 " available%s%s",
               need, account->used[VIEW_DECIDED], account->total, tally_quota_users(core, job, account),
               available, cohort, str_or(why, tally_borrowers(core, account)));
}

static const char *slices(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    const char *shape = fleet_shape_text(core, &job->request.shape),
               *tally = tally_slices(core, job, job->obstacle.flavor);
    int64_t missing = job->spec->slices - (int64_t)record->slices.len;
    if (record->slices.len)
        return say(core, "keeps %zu of %" PRId64 " %s slices and needs %" PRId64 " more; %s",
                   record->slices.len, job->spec->slices, shape, missing, tally);
    const char *saved = backfill_is_saving_for(core, job) ? "; slices are being saved up for it" : "";
    return say(core, "needs %" PRId64 " free %s slice%s; %s%s", missing, shape, PLURAL(missing), tally,
               saved);
}

static const char *turn(struct core *core, const struct job *job)
{
    const struct job *ahead = job->obstacle.ahead;
    const struct saving *saving = job->obstacle.flavor ? backfill_is_saving_for(core, ahead) : NULL;
    const char *name = job_name_for(core, ahead, job);
    if (!saving)
        return say(core, "queue %s is StrictFIFO, and %s is ahead of it", job->queue->name, name);
    const char *gap = saving->start_ms > core->now_ms
                          ? say(core,
                                "; only a job whose maxRunSeconds (or minRunSeconds) and grace period end by "
                                "%s may go first",
                                time_text(whole_seconds(saving->start_ms)).text)
                          : "";
    return say(core,
               "what it needs is being saved up for %s, which needs %" PRId64
               " slice%s and has waited too long%s",
               name, ahead->spec->slices, PLURAL(ahead->spec->slices), gap);
}

static const char *message_of(struct core *core, const struct job *job)
{
    const struct record *record = &job->record;
    switch (job->obstacle.wait) {
    case WAIT_NOT_ACCEPTED:
        return say(core, "%s: %s", job->problem.reason, job->problem.message);
    case WAIT_SUSPENDED:
        return "spec.suspend is true";
    case WAIT_NO_QUEUE:
        return say(core,
                   "there is no TpuQueue \"%s\"%s; set spec.queue to one that kubectl get tpuqueues lists",
                   str_tidy(core->scratch, record->queue, 253),
                   !job->spec->queue && job->namespace && job->namespace->default_queue
                       ? ", which the namespace's " ANNOTATION_DEFAULT_QUEUE " annotation names"
                       : "");
    case WAIT_QUEUE_STOPPED:
        return queue_stopped(core, job->queue);
    case WAIT_NAMESPACE:
        return say(core, "the namespaceSelector of queue %s does not match namespace %s", record->queue,
                   job->spec->object.namespace);
    case WAIT_BACK_OFF:
        return say(core, "%" PRId64 " attempt%s ended early; it queues again at %s", record->streak,
                   record->streak == 1 ? "" : "s in a row",
                   time_text(whole_seconds(record->not_before_ms)).text);
    case WAIT_VICTIMS:
    case WAIT_DEPARTURES:
        return victims(core, job);
    case WAIT_NO_HARDWARE:
        return no_hardware(core, job);
    case WAIT_PROVIDER:
        return provision_explain(core, job);
    case WAIT_CEILING:
    case WAIT_QUOTA:
        return say(core, "%s%s", quota(core, job),
                   backfill_is_saving_for(core, job) ? "; quota is being saved up for it" : "");
    case WAIT_SLICES:
        return slices(core, job);
    default:
        return turn(core, job);
    }
}

/* Why a job that waits for existing slices does not ask for new ones. */
static const char *provider_trouble(struct core *core, const struct job *job)
{
    enum wait wait = job->obstacle.wait;
    if (wait < WAIT_NO_HARDWARE || wait == WAIT_PROVIDER || !job->queue)
        return "";
    if (job->record.provisioning.retry_ms)
        return say(core, "; %s", provision_explain(core, job));
    struct vec accounts = plan_accounts(core, job);
    VEC_EACH(struct account, account, &accounts) {
        const struct tpu_flavor *flavor = model_object(core, KIND_FLAVOR, account->flavor);
        if (flavor && provision_impediment(core, flavor))
            return say(core, "; flavor %s cannot provision: %s", account->flavor,
                       provision_impediment(core, flavor));
    }
    return "";
}

static void explain(struct core *core, struct job *job, int64_t position)
{
    struct record *record = &job->record;
    struct obstacle *obstacle = &job->obstacle;
    if (obstacle->wait == WAIT_VICTIMS && reservation_evicts_nobody(core, job))
        obstacle->wait = WAIT_DEPARTURES;
    if (obstacle->wait == WAIT_NONE || job->deferred || record_can_wait(job) || record_is_open(record))
        return;
    const struct condition *old = condition_find(record->conditions, ADMITTED);
    bool is_news = !old || !str_eq(old->reason, reasons[obstacle->wait]) ||
                   record->generation != job->spec->object.generation;
    int64_t estimate_ms = obstacle->wait >= WAIT_QUOTA && position ? estimate_of(core, job) : 0;
    /* Estimates come at a pace of their own. */
    if (estimate_ms != record->estimated_start_ms)
        job->explained_epoch = 0;
    if (is_news)
        job->explained_ms = core->now_ms;
    else if (!record_may_refresh(core, job))
        return;

    const char *message =
        say(core, "%s%s%s", message_of(core, job), provider_trouble(core, job), unplaced_explain(core, job));
    if (obstacle->protected_until_ms)
        message = say(core, "%s; it can preempt at %s, when minRunSeconds has passed", message,
                      time_text(whole_seconds(obstacle->protected_until_ms)).text);
    record_set_condition(core, job, ADMITTED, false, reasons[obstacle->wait], message);
    record->queue_position = position;
    record->estimated_start_ms = estimate_ms;
}

bool explain_is_silent(const struct core *core)
{
    return core->deferring_ms && core->now_ms < core->deferring_ms + LONGEST_SILENCE_MS;
}

void explain_job(struct core *core, struct job *job)
{
    if (!job->ticket.job) {
        if (job->record.stage == STAGE_HOLDING || job->obstacle.wait < WAIT_VICTIMS)
            explain(core, job, 0);
    } else if (job->sleep.awake && (job->attended || job->ticket.attended)) {
        job->deferred |= (core->cut_short && !job->charged) ||
                         (job->obstacle.wait >= WAIT_QUOTA && explain_is_silent(core));
        explain(core, job, line_position(job));
    }
    if (!job->deferred)
        line_dismiss(core, job);
}

void explain_begin(struct core *core)
{
    bool any = core->cut_short || core->has_deferred;
    core->has_deferred = false;
    if (!any || !core->deferring_ms)
        core->deferring_ms = any ? core->now_ms : 0;
    if (any)
        core_refresh_due(core, core->deferring_ms + LONGEST_SILENCE_MS);
}
