#include "core/report/events.h"

#include "core/report/metrics.h"
#include "util/str.h"

enum { LAST_POSITION_WITH_EVENTS = 100 };

/* These repeat what another condition says. */
static bool is_redundant(const struct record *record, const struct condition *condition,
                         const struct condition *old)
{
    static const char *const reasons[] = {"NotAccepted", "Starting", "Completed"};
    bool first_acceptance = !old && str_eq(condition->reason, ACCEPTED);
    const struct condition *running = condition_find(record->conditions, RUNNING);
    bool told_already = record_is_finished(record);
    told_already |= running && running != condition && str_eq(running->reason, condition->reason);
    return first_acceptance || (told_already && str_eq(condition->type, ADMITTED)) ||
           (str_eq(condition->status, "False") &&
            str_index(condition->reason, reasons, ARRAY_LEN(reasons)) >= 0);
}

static bool is_warning(const struct condition *condition)
{
    static const char *const routine[] = {
        "WaitingForQuota", "WaitingForSlices", "WaitingForTurn", "Preempting",     "Provisioning", JOB_LIMIT,
        "Suspended",       "Requested",        "Updating",       "WaitingForPods", "Resized"};
    if (str_eq(condition->status, "True"))
        return str_eq(condition->type, FAILED) || str_eq(condition->type, CHECKPOINT_SUSPECT);
    return str_index(condition->reason, routine, ARRAY_LEN(routine)) < 0;
}

/* The attempt that has ended since `old`, or NULL. */
static const struct attempt *newly_closed(const struct record *record, const struct record *old)
{
    const struct attempt *last = record_last_attempt(record), *before = record_last_attempt(old);
    return last && last->cause && !(before && before->number == last->number && before->cause) ? last : NULL;
}

static void add_usage_record(struct outbox *outbox, const struct tpu_job *job, const struct record *old)
{
    const struct record *record = job->status;
    const struct attempt *closed = newly_closed(record, old);
    struct flavor_use now = record_logged_usage(record), then = record_logged_usage(old);
    struct attempt holding = {.number = record->attempt,
                              .message = "slices held after the attempt had ended"};
    if (!closed && now.chip_ms == then.chip_ms)
        return;
    outbox_add_usage(
        outbox, &job->object,
        (struct usage){
            .attempt = closed ? closed : &holding,
            .queue = old->queue,
            .flavor = old->flavor,
            .accelerator = old->accelerator,
            .topology = old->topology,
            .chips = closed && old->meter.chips ? old->meter.chips : old->chips,
            .chip_ms = now.chip_ms - then.chip_ms,
            .cost_micros = old->meter.price_micros == UNSET ? UNSET : now.cost_micros - then.cost_micros,
        });
}

void events_note_change(struct reporter *reporter, struct job *changed, const struct record *old)
{
    const struct tpu_job *job = changed->spec;
    const struct attempt *closed = newly_closed(job->status, old);
    if (reporter->step->options.stats)
        metrics_note_change(reporter->step->options.stats, changed, old, closed ? closed->cause : CAUSE_NONE);
    add_usage_record(reporter->outbox, job, old);
    const struct object *namespace = cache_object(reporter->cache, KIND_NAMESPACE, job->object.namespace);
    if (namespace && namespace->deleted_ms) /* it takes no new Events */
        return;
    LIST_EACH(struct condition, condition, job->status->conditions) {
        const struct condition *before = condition_find(old->conditions, condition->type);
        bool readmitted = str_eq(condition->reason, ADMITTED) && job->status->attempt > old->attempt;
        bool differs = !before || !str_eq(before->status, condition->status) ||
                       !str_eq(before->reason, condition->reason);
        bool ended = str_eq(condition->type, RUNNING) && job->status->stage == STAGE_ENDING &&
                     old->stage != STAGE_ENDING;
        if (!readmitted && (!(differs || ended) || is_redundant(job->status, condition, before)))
            continue;
        struct event event = {is_warning(condition), condition->reason, condition->message};
        /* Far back in line the condition has to do, but a source has nothing else to say why it waits. */
        bool only_waits = !event.warning && job->status->phase == PHASE_QUEUED && old->phase <= PHASE_QUEUED;
        bool is_far_back =
            job->status->queue_position > LAST_POSITION_WITH_EVENTS || str_eq(condition->reason, JOB_LIMIT);
        if (!only_waits || !is_far_back)
            outbox_add_event(reporter->outbox, &job->object, event);
        if (changed->source && job->workload->group)
            event.message =
                step_printf(reporter->step, "group %s: %s", job->workload->group, str_or(event.message, ""));
        if (changed->source)
            outbox_add_event(reporter->outbox, changed->source->object, event);
    }
}
