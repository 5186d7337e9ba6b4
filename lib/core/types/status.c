#include "core/types/status.h"

#include <string.h>

#include "util/str.h"
#include "util/timefmt.h"

const char *const phase_names[] = {NULL,         "Queued",    "Starting",  "Running",
                                   "Restarting", "Suspended", "Succeeded", "Failed"};
const char *const cause_names[] = {NULL,          "Crashed",   "StartTimeout",    "Stalled",   "SliceLost",
                                   "Maintenance", "Evicted",   "Unplaced",        "Preempted", "Resized",
                                   "Suspended",   "Requested", "RunTimeExceeded", "Completed"};
const char *const state_names[] = {NULL, "free", "claimed", "occupied", "unhealthy", "held", "quarantined"};
const char *const method_names[] = {NULL, "ProvisioningRequest", "PlaceholderPods"};
static const char *const stage_names[STAGE_COUNT] = {NULL, "Claimed", "Started", "Ending", "Holding"};
static const char *const spent_names[SPENT_COUNT] = {NULL, "Queued", "Starting", "Running", "Recovering"};

#define COUNT FIELD_NUMBER, .always = true
#define OPTIONAL FIELD_NUMBER, .absent = UNSET
#define SECONDS FIELD_NUMBER, .scale = SECOND_MS
#define MONEY FIELD_NUMBER, .scale = 1000000
#define PERCENT OPTIONAL, .scale = 100
#define LIST(layout) FIELD_LIST, .items = &(layout)

const struct record no_record = {.progress = {.step = UNSET, .checkpoint_step = UNSET},
                                 .accounting = {.availability = UNSET, .goodput = UNSET},
                                 .meter = {.price_micros = UNSET}};

static const struct field condition_fields[] = {
    FIELD(struct condition, type, "type", FIELD_TEXT),
    FIELD(struct condition, status, "status", FIELD_TEXT),
    FIELD(struct condition, reason, "reason", FIELD_TEXT),
    FIELD(struct condition, message, "message", FIELD_TEXT, .is_shared = true),
    FIELD(struct condition, changed_ms, "lastTransitionTime", FIELD_TIME),
    FIELD(struct condition, generation, "observedGeneration", FIELD_NUMBER),
};
static const struct layout condition_layout = LAYOUT(struct condition, condition_fields);

static const struct field holding_fields[] = {
    FIELD(struct holding, index, "index", COUNT),
    FIELD(struct holding, name, "name", FIELD_TEXT),
    FIELD(struct holding, pool, "pool", FIELD_TEXT),
    FIELD(struct holding, digest, "hostDigest", FIELD_TEXT),
    FIELD(struct holding, lost, "lost", FIELD_FLAG),
    FIELD(struct holding, partition, "partitionId", FIELD_TEXT),
    FIELD(struct holding, gke_slice, "gkeSlice", FIELD_TEXT),
};
static const struct layout holding_layout = LAYOUT(struct holding, holding_fields);

static const struct field victim_fields[] = {
    FIELD(struct victim, uid, "uid", FIELD_TEXT),
    FIELD(struct victim, attempt, "attempt", COUNT),
    FIELD(struct victim, request, "request", FIELD_NUMBER),
    FIELD(struct victim, keeps, "keepsSlices", FIELD_NUMBER),
};
static const struct layout victim_layout = LAYOUT(struct victim, victim_fields);

static const struct field attempt_fields[] = {
    FIELD(struct attempt, number, "attempt", COUNT),
    FIELD(struct attempt, slices, "slices", LIST(text_layout)),
    FIELD(struct attempt, cubes, "cubes", LIST(text_layout)),
    FIELD(struct attempt, started_ms, "startedAt", FIELD_TIME),
    FIELD(struct attempt, ready_ms, "readyAt", FIELD_TIME),
    FIELD(struct attempt, first_step_ms, "firstStepAt", FIELD_TIME),
    FIELD(struct attempt, ended_ms, "endedAt", FIELD_TIME),
    FIELD(struct attempt, cause, "cause", ENUM_OF(cause_names)),
    FIELD(struct attempt, message, "message", FIELD_TEXT),
};
const struct layout attempt_layout = LAYOUT(struct attempt, attempt_fields);

static const struct field flavor_use_fields[] = {
    FIELD(struct flavor_use, flavor, "flavor", FIELD_TEXT),
    FIELD(struct flavor_use, chip_ms, "chipSeconds", SECONDS, .always = true),
    FIELD(struct flavor_use, cost_micros, "cost", MONEY, .absent = UNSET),
};
static const struct layout flavor_use_layout = LAYOUT(struct flavor_use, flavor_use_fields);

static const struct field queue_use_fields[] = {
    FIELD(struct queue_use, queue, "queue", FIELD_TEXT),
    FIELD(struct queue_use, chip_ms, "chipSeconds", SECONDS, .always = true),
    FIELD(struct queue_use, unpriced_chip_ms, "unpricedChipSeconds", SECONDS),
    FIELD(struct queue_use, cost_micros, "cost", MONEY),
    FIELD(struct queue_use, spent_ms[SPENT_QUEUED], "queuedSeconds", SECONDS),
    FIELD(struct queue_use, spent_ms[SPENT_STARTING], "startingSeconds", SECONDS),
    FIELD(struct queue_use, spent_ms[SPENT_RUNNING], "runningSeconds", SECONDS),
    FIELD(struct queue_use, spent_ms[SPENT_RECOVERING], "recoveringSeconds", SECONDS),
};
static const struct layout queue_use_layout = LAYOUT(struct queue_use, queue_use_fields);

static const struct field period_fields[] = {
    FIELD(struct period, from_ms, "from", FIELD_TIME),
    FIELD(struct period, until_ms, "until", FIELD_TIME),
    FIELD(struct period, queue, "queue", FIELD_TEXT),
    FIELD(struct period, flavor, "flavor", FIELD_TEXT),
    FIELD(struct period, chip_ms, "chipSeconds", SECONDS),
    FIELD(struct period, cost_micros, "cost", MONEY, .absent = UNSET),
    FIELD(struct period, spent_ms[SPENT_QUEUED], "queuedSeconds", SECONDS),
    FIELD(struct period, spent_ms[SPENT_STARTING], "startingSeconds", SECONDS),
    FIELD(struct period, spent_ms[SPENT_RUNNING], "runningSeconds", SECONDS),
    FIELD(struct period, spent_ms[SPENT_RECOVERING], "recoveringSeconds", SECONDS),
    FIELD(struct period, new_jobs, "newJobs", FIELD_NUMBER),
};
static const struct layout period_layout = LAYOUT(struct period, period_fields);

#define RECORD(...) FIELD(struct record, __VA_ARGS__)
static const struct field record_fields[] = {
    /* Progress comes first, because progress_layout is the start of this table. */
    RECORD(progress.attempt, "progress.attempt", FIELD_NUMBER),
    RECORD(progress.step, "progress.step", OPTIONAL),
    RECORD(progress.first_step_ms, "progress.firstStepTime", FIELD_TIME),
    RECORD(progress.step_ms, "progress.stepTime", FIELD_TIME),
    RECORD(progress.checkpoint, "progress.checkpoint", FIELD_TEXT),
    RECORD(progress.checkpoint_attempt, "progress.checkpointAttempt", FIELD_NUMBER),
    RECORD(progress.checkpoint_step, "progress.checkpointStep", OPTIONAL),
    RECORD(progress.checkpoint_ms, "progress.checkpointTime", FIELD_TIME),
    RECORD(progress.is_rolled_back, "progress.rolledBack", FIELD_FLAG),
#define PROGRESS_FIELDS 9

    RECORD(generation, "observedGeneration", FIELD_NUMBER),
    RECORD(phase, "phase", ENUM_OF(phase_names)),
    RECORD(conditions, "conditions", LIST(condition_layout)),
    RECORD(accelerator, "accelerator", FIELD_TEXT),
    RECORD(topology, "topology", FIELD_TEXT),
    RECORD(queue, "queue", FIELD_TEXT),
    RECORD(chips, "chips", FIELD_NUMBER),
    RECORD(priority, "priority", COUNT),
    RECORD(flavor, "flavor", FIELD_TEXT),
    RECORD(zone, "zone", FIELD_TEXT),
    RECORD(slices, "slices", LIST(holding_layout)),
    RECORD(reservation.flavor, "reservation.flavor", FIELD_TEXT),
    RECORD(reservation.slices, "reservation.slices", LIST(text_layout)),
    RECORD(reservation.victims, "reservation.victims", LIST(victim_layout)),
    RECORD(reservation.method, "reservation.method", ENUM_OF(method_names)),
    RECORD(reservation.requests, "reservation.requestedSlices", FIELD_NUMBER),
    RECORD(jobset_name, "jobSetName", FIELD_TEXT),
    RECORD(attempt, "attempt", COUNT),
    RECORD(restarts, "restarts", COUNT),
    RECORD(disruptions, "disruptions", COUNT),
    RECORD(stops, "requestedStops", FIELD_NUMBER),
    RECORD(history, "history", LIST(attempt_layout)),
    RECORD(queue_position, "queuePosition", FIELD_NUMBER),
    RECORD(estimated_start_ms, "estimatedStartTime", FIELD_TIME),

    RECORD(accounting.spent_ms[SPENT_QUEUED], "accounting.queuedSeconds", SECONDS, .always = true),
    RECORD(accounting.spent_ms[SPENT_STARTING], "accounting.startingSeconds", SECONDS, .always = true),
    RECORD(accounting.spent_ms[SPENT_RUNNING], "accounting.runningSeconds", SECONDS, .always = true),
    RECORD(accounting.spent_ms[SPENT_RECOVERING], "accounting.recoveringSeconds", SECONDS, .always = true),
    RECORD(accounting.rolled_back_ms, "accounting.rolledBackSeconds", SECONDS, .always = true),
    RECORD(accounting.by_flavor, "accounting.byFlavor", LIST(flavor_use_layout)),
    RECORD(accounting.earlier_queues, "accounting.earlierQueues", LIST(queue_use_layout)),
    RECORD(accounting.availability, "accounting.availabilityPercent", PERCENT),
    RECORD(accounting.goodput, "accounting.goodputPercent", PERCENT),
    RECORD(accounting.through_ms, "accounting.asOf", FIELD_TIME),

    RECORD(arrival, "record.arrival", FIELD_TEXT),
    RECORD(stage, "record.stage", ENUM_OF(stage_names)),
    RECORD(since_ms, "record.since", FIELD_TIME),
    RECORD(workers, "record.workers", FIELD_NUMBER),
    RECORD(companions, "record.companions", FIELD_NUMBER),
    RECORD(leaders, "record.leaders", FIELD_NUMBER),
    RECORD(jobset_uid, "record.jobSetUID", FIELD_TEXT),
    RECORD(jobset_ms, "record.jobSetTime", FIELD_TIME),
    RECORD(ready_ms, "record.readyTime", FIELD_TIME),
    RECORD(finished.pods, "record.finished.pods", FIELD_NUMBER),
    RECORD(finished.deciders, "record.finished.deciders", FIELD_NUMBER),
    RECORD(finished.through_ms, "record.finished.through", FIELD_TIME),
    RECORD(ending.cause, "record.ending.cause", ENUM_OF(cause_names)),
    RECORD(ending.message, "record.ending.message", FIELD_TEXT),
    RECORD(ending.since_ms, "record.ending.since", FIELD_TIME),
    RECORD(ending.failed_ms, "record.ending.failureTime", FIELD_TIME),
    RECORD(ending.fatal, "record.ending.fatal", FIELD_FLAG),
    RECORD(ending.shrinks, "record.ending.shrinks", FIELD_FLAG),
    RECORD(ending.tries, "record.ending.tries", FIELD_NUMBER),
    RECORD(ending.slice, "record.ending.slice", FIELD_TEXT),
    RECORD(ending.pod, "record.ending.pod", FIELD_TEXT),
    RECORD(unplaced.slices, "record.unplaced.slices", LIST(text_layout)),
    RECORD(unplaced.since_ms, "record.unplaced.since", FIELD_TIME),
    RECORD(unplaced.message, "record.unplaced.message", FIELD_TEXT),
    RECORD(unplaced.is_unformed, "record.unplaced.formationFailed", FIELD_FLAG),
    RECORD(unplaced.has_evicted, "record.unplaced.hasPreempted", FIELD_FLAG),
    RECORD(unplaced.may_not_evict, "record.unplaced.mayNotPreempt", FIELD_FLAG),
    RECORD(check.generation, "record.check.generation", FIELD_NUMBER),
    RECORD(check.reason, "record.check.reason", FIELD_TEXT),
    RECORD(check.message, "record.check.message", FIELD_TEXT),
    RECORD(meter.spent, "record.meter.spentAs", ENUM_OF(spent_names)),
    RECORD(meter.flavor, "record.meter.flavor", FIELD_TEXT),
    RECORD(meter.chips, "record.meter.chips", FIELD_NUMBER),
    RECORD(meter.price_micros, "record.meter.pricePerChipHour", MONEY, .absent = UNSET),
    RECORD(meter.unbilled_chip_ms, "record.meter.unbilledChipSeconds", SECONDS),
    RECORD(meter.unbilled_cost_micros, "record.meter.unbilledCost", MONEY),
    RECORD(provisioning.serial, "record.provisioning.serial", FIELD_NUMBER),
    RECORD(provisioning.since_ms, "record.provisioning.since", FIELD_TIME),
    RECORD(provisioning.asked_for, "record.provisioning.askedFor", FIELD_TEXT),
    RECORD(provisioning.kept_from, "record.provisioning.keptFrom", FIELD_NUMBER),
    RECORD(provisioning.consumes, "record.provisioning.consumes", FIELD_TEXT),
    RECORD(provisioning.passed_over, "record.provisioning.passedOver", LIST(text_layout)),
    RECORD(provisioning.retry_ms, "record.provisioning.retryTime", FIELD_TIME),
    RECORD(provisioning.failures, "record.provisioning.failures", FIELD_NUMBER),
    RECORD(provisioning.message, "record.provisioning.message", FIELD_TEXT),
    RECORD(checkpoint_dir, "record.checkpointDir.digest", FIELD_TEXT),
    RECORD(checkpoint_dir_from, "record.checkpointDir.fromAttempt", FIELD_NUMBER),
    RECORD(restart_request, "record.restartRequest", FIELD_TEXT),
    RECORD(budget_spent, "record.budgetSpent", FIELD_NUMBER),
    RECORD(admitted_ms, "record.admittedSeconds", SECONDS),
    RECORD(streak, "record.shortAttempts", FIELD_NUMBER),
    RECORD(not_before_ms, "record.notBefore", FIELD_TIME),
    RECORD(borrowed_until_ms, "record.backfillUntil", FIELD_TIME),
    RECORD(suspect, "record.suspectSlice", FIELD_TEXT),
    RECORD(run_limits.default_ms, "record.queueRunLimits.defaultSeconds", SECONDS),
    RECORD(run_limits.most_ms, "record.queueRunLimits.maxSeconds", SECONDS),
    RECORD(periods.unstored, "record.periods.unstored", LIST(period_layout)),
    RECORD(periods.since_ms, "record.periods.since", FIELD_TIME),
    RECORD(periods.queue, "record.periods.queue", FIELD_TEXT),
    RECORD(periods.chip_ms, "record.periods.chipSeconds", SECONDS),
    RECORD(periods.cost_micros, "record.periods.cost", MONEY),
    RECORD(periods.spent_ms[SPENT_QUEUED], "record.periods.queuedSeconds", SECONDS),
    RECORD(periods.spent_ms[SPENT_STARTING], "record.periods.startingSeconds", SECONDS),
    RECORD(periods.spent_ms[SPENT_RUNNING], "record.periods.runningSeconds", SECONDS),
    RECORD(periods.spent_ms[SPENT_RECOVERING], "record.periods.recoveringSeconds", SECONDS),
};
const struct layout record_layout = LAYOUT(struct record, record_fields);
const struct layout progress_layout = {sizeof(struct record), record_fields, PROGRESS_FIELDS};

static const struct field slice_status_fields[] = {
    FIELD(struct slice_status, state, "state", ENUM_OF(state_names)),
    FIELD(struct slice_status, reason, "reason", FIELD_TEXT),
    FIELD(struct slice_status, accelerator, "accelerator", FIELD_TEXT),
    FIELD(struct slice_status, topology, "topology", FIELD_TEXT),
    FIELD(struct slice_status, flavor, "flavor", FIELD_TEXT),
    FIELD(struct slice_status, zone, "zone", FIELD_TEXT),
    FIELD(struct slice_status, hosts, "hosts", COUNT),
    FIELD(struct slice_status, ready_hosts, "readyHosts", COUNT),
    FIELD(struct slice_status, holders, "holders", LIST(text_layout)),
    FIELD(struct slice_status, block, "block", FIELD_TEXT),
    FIELD(struct slice_status, gke_slices, "gkeSlices", LIST(text_layout)),
    FIELD(struct slice_status, is_degraded, "degraded", FIELD_FLAG),
    FIELD(struct slice_status, available_until_ms, "availableUntil", FIELD_TIME),
    FIELD(struct slice_status, quarantined_until_ms, "quarantinedUntil", FIELD_TIME),
    FIELD(struct slice_status, losses, "recentLosses", LIST(time_layout)),
    FIELD(struct slice_status, accuser, "suspectedBy", FIELD_TEXT),
};
const struct layout slice_status_layout = LAYOUT(struct slice_status, slice_status_fields);

static const struct field flavor_usage_fields[] = {
    FIELD(struct flavor_usage, flavor, "flavor", FIELD_TEXT),
    FIELD(struct flavor_usage, chips, "chips", COUNT),
    FIELD(struct flavor_usage, borrowed, "borrowed", COUNT),
};
static const struct layout flavor_usage_layout = LAYOUT(struct flavor_usage, flavor_usage_fields);

static const struct field quota_status_fields[] = {
    FIELD(struct quota_status, conditions, "conditions", LIST(condition_layout)),
    FIELD(struct quota_status, pending_jobs, "pendingJobs", COUNT),
    FIELD(struct quota_status, admitted_jobs, "admittedJobs", COUNT),
    FIELD(struct quota_status, share, "share", COUNT),
    FIELD(struct quota_status, used_chips, "usedChips", COUNT),
    FIELD(struct quota_status, nominal_chips, "nominalChips", OPTIONAL),
    FIELD(struct quota_status, usage, "usage", LIST(flavor_usage_layout)),
    FIELD(struct quota_status, past_millichips, "pastUsage.chips", FIELD_NUMBER, .scale = 1000),
    FIELD(struct quota_status, past_ms, "pastUsage.asOf", FIELD_TIME),
};
const struct layout quota_status_layout = LAYOUT(struct quota_status, quota_status_fields);

static const struct field flavor_status_fields[] = {
    FIELD(struct flavor_status, conditions, "conditions", LIST(condition_layout)),
    FIELD(struct flavor_status, slices, "slices", OPTIONAL),
    FIELD(struct flavor_status, free_slices, "freeSlices", COUNT),
    FIELD(struct flavor_status, chips, "chips", COUNT),
};
const struct layout flavor_status_layout = LAYOUT(struct flavor_status, flavor_status_fields);

struct queue_use record_queue_use(const struct record *record)
{
    const struct accounting *accounting = &record->accounting;
    struct queue_use rest = {.queue = record->queue};
    LIST_EACH(struct flavor_use, use, accounting->by_flavor) {
        rest.chip_ms += use->chip_ms;
        rest.unpriced_chip_ms += use->cost_micros == UNSET ? use->chip_ms : 0;
        rest.cost_micros += MAX(use->cost_micros, 0);
    }
    memcpy(rest.spent_ms, accounting->spent_ms, sizeof rest.spent_ms);
    LIST_EACH(struct queue_use, earlier, accounting->earlier_queues) {
        rest.chip_ms -= earlier->chip_ms;
        rest.unpriced_chip_ms = MAX(rest.unpriced_chip_ms - earlier->unpriced_chip_ms, 0);
        rest.cost_micros -= earlier->cost_micros;
        for (enum spent spent = 0; spent < SPENT_COUNT; spent++)
            rest.spent_ms[spent] -= earlier->spent_ms[spent];
    }
    return rest;
}

const struct condition *condition_find(condition_list conditions, const char *type)
{
    LIST_EACH(struct condition, condition, conditions)
        if (str_eq(condition->type, type))
            return condition;
    return NULL;
}

bool condition_is_true(condition_list conditions, const char *type)
{
    const struct condition *condition = condition_find(conditions, type);
    return condition && str_eq(condition->status, "True");
}

void condition_set(struct arena *arena, condition_list *conditions, struct condition condition)
{
    const struct condition *old = condition_find(*conditions, condition.type);
    bool same_status = old && str_eq(old->status, condition.status);
    condition.changed_ms = same_status ? old->changed_ms : whole_seconds(condition.changed_ms);
    if (!old) {
        *(struct condition *)LIST_GROW(arena, *conditions) = condition;
    } else if (!layout_equal(&condition_layout, old, &condition)) {
        ptrdiff_t index = old - conditions->at;
        struct condition *edited = LIST_EDIT(arena, *conditions);
        edited[index] = condition;
    }
}

void condition_remove(struct arena *arena, condition_list *conditions, const char *type)
{
    if (!condition_find(*conditions, type))
        return;
    condition_list rest = {0};
    LIST_EACH(struct condition, condition, *conditions)
        if (!str_eq(condition->type, type))
            *(struct condition *)LIST_GROW(arena, rest) = *condition;
    *conditions = rest;
}
