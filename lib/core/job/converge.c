#include "core/job/converge.h"

#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/fleet/publish.h"
#include "core/job/launch.h"
#include "core/job/orders.h"
#include "core/job/pace.h"
#include "core/job/progress.h"
#include "core/job/record.h"
#include "core/job/verify.h"
#include "core/names.h"
#include "core/outbox.h"

static void set_finalizer(struct core *core, struct job *job, bool present)
{
    struct write write = write_to(&job->entry, WRITE_FINALIZER);
    write.add_finalizer = present;
    write.other_finalizers = job->spec->other_finalizers;
    outbox_add(core, present ? URGENCY_START : URGENCY_LABELS, &job->entry, write);
}

static enum urgency urgency_of_draft(const struct job *job)
{
    const struct record *draft = job->draft.record, *stored = record_stored(job);
    if (draft->stage != STAGE_IDLE || stored->stage != STAGE_IDLE || draft->reservation.flavor ||
        stored->reservation.flavor)
        return MIN(record_urgency(draft), record_urgency(stored));
    const struct condition *now = condition_find(draft->conditions, ADMITTED),
                           *before = condition_find(stored->conditions, ADMITTED);
    bool same_reason = now && before && str_eq(now->reason, before->reason);
    return same_reason && draft->phase == stored->phase ? URGENCY_DETAIL : URGENCY_LABELS;
}

static void write_status(struct core *core, struct job *job)
{
    struct write write = write_to(&job->entry, WRITE_STATUS);
    write.status = job->draft.record;
    outbox_add(core, urgency_of_draft(job), &job->entry, write);
}

static bool has_stranger(struct core *core, const struct job *job)
{
    LIST_EACH(struct holding, holding, job->record.slices)
        if (health_stranger(fleet_slice(core, holding->name), job))
            return true;
    return false;
}

static bool may_launch(struct core *core, const struct job *job)
{
    VEC_EACH(struct entry, entry, &job->brood.children)
        if (!entry->doomed)
            return false;
    if (verify_sees_live_pod(job) || verify_has_offspring(job) || orders_have_placeholder(job) ||
        !publish_is_pinned(core, job) || job->errand.busy)
        return false;
    core_stay_awake(core);
    /* A claim that was withdrawn had the same label, and would draw workers to hosts that are not theirs. */
    return pace_allows(core, job) && !has_stranger(core, job) &&
           !publish_has_stale_claim(core,
                                    names_claim(core->scratch, &job->spec->object, job->record.attempt));
}

static void launch(struct core *core, struct job *job)
{
    enum urgency urgency = record_urgency(&job->record);
    pace_count(core, job, gate_is_open(core, &job->errand));
    outbox_add_errand(core, urgency, job, launch_write(core, job, WRITE_CREATE_JOBSET, KIND_JOBSET, NULL));
}

static void wind_up(struct core *core, struct job *job)
{
    const struct tpu_job *spec = job->spec;
    if (spec->has_finalizer) {
        if (verify_sees_live_pod(job) || job->entry.gate.busy)
            return;
        if (publish_has_stale_claim(core, names_claim_prefix(core->scratch, &spec->object)))
            core_stay_awake(core);
        else
            set_finalizer(core, job, false);
    } else if (spec->ttl_ms != UNSET && !entry_is_leaving(&job->entry) &&
               core_due(core, job->record.since_ms + spec->ttl_ms)) {
        outbox_add(core, URGENCY_DETAIL, &job->entry, write_to(&job->entry, WRITE_DELETE));
    }
}

void converge_job(struct core *core, struct job *job)
{
    const struct record *record = record_latest(job);
    bool deleted = job->spec->object.deleted_ms != 0;
    if ((record->stage != STAGE_IDLE || job->checker.holds_up_claim) && !job->spec->has_finalizer && !deleted)
        set_finalizer(core, job, true);
    else if (job->draft.record)
        write_status(core, job);
    else if (record->stage == STAGE_CLAIMED && may_launch(core, job))
        launch(core, job);
    else if (record->stage == STAGE_IDLE && (deleted || record_is_finished(record)))
        wind_up(core, job);
}

void converge_progress(struct core *core, struct job *job)
{
    if (!job->inbox.heard.attempt && !job->inbox.checkpoint)
        return;
    job->record = *record_stored(job);
    if (!gate_is_open(core, &job->entry.gate) || !progress_flush(core, job))
        return;
    struct write write = write_to(&job->entry, WRITE_PROGRESS);
    write.layout = &progress_layout;
    write.status = layout_clone(&record_layout, &job->record, core->scratch);
    outbox_add(core, URGENCY_START, &job->entry, write);
}
