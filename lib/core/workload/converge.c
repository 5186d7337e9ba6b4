#include "core/workload/converge.h"

#include "core/cache/groups.h"
#include "core/drivers/placeholder_pods.h"
#include "core/types/names.h"
#include "core/workload/accounting.h"
#include "core/workload/dry_run.h"
#include "core/workload/formation.h"
#include "core/workload/intake.h"
#include "core/workload/launch.h"
#include "core/workload/node_labels.h"
#include "core/workload/occupancy.h"
#include "core/workload/pace.h"
#include "core/workload/progress.h"
#include "core/workload/record.h"
#include "core/workload/side_requests.h"
#include "core/workload/verify.h"
#include "util/str.h"

static void set_finalizer(struct outbox *outbox, struct job *job, bool present)
{
    struct write write = write_to(&job->entry, WRITE_FINALIZER);
    write.add_finalizer = present;
    write.other_finalizers = job->spec->other_finalizers;
    outbox_add(outbox, present ? URGENCY_START : URGENCY_LABELS, &job->entry, write);
}

static enum urgency urgency_of_draft(const struct job *job)
{
    const struct record *draft = job->draft.record, *stored = record_stored(job);
    /* Nothing waits for the note that a first JobSet has been seen, so other jobs' pins go first. */
    if (stored->stage == STAGE_CLAIMED && draft->stage == STAGE_STARTED && draft->phase == PHASE_STARTING)
        return URGENCY_LABELS;
    if (draft->stage != STAGE_IDLE || stored->stage != STAGE_IDLE || draft->reservation.flavor ||
        stored->reservation.flavor)
        return MIN(record_urgency(draft), record_urgency(stored));
    const struct condition *now = condition_find(draft->conditions, ADMITTED),
                           *before = condition_find(stored->conditions, ADMITTED);
    bool same_reason = now && before && str_eq(now->reason, before->reason);
    return same_reason && draft->phase == stored->phase ? URGENCY_DETAIL : URGENCY_LABELS;
}

static void write_status(struct outbox *outbox, struct job *job)
{
    struct write write = write_to(&job->entry, WRITE_STATUS);
    write.status = job->draft.record;
    outbox_add(outbox, urgency_of_draft(job), &job->entry, write);
}

static bool has_foreign_pod(struct fleet *fleet, const struct job *job)
{
    LIST_EACH(struct holding, holding, job->record->slices)
        if (occupancy_foreign_pod(fleet_unit(fleet, holding->name), job))
            return true;
    return false;
}

static bool may_launch(struct workloads *workloads, const struct job *job)
{
    VEC_EACH(struct entry, entry, &job->entry.owned->children)
        if (!entry->is_deleted)
            return false;
    if (verify_sees_live_pod(job) || verify_sees_objects(job) || placeholders_remain(job->entry.owned) ||
        !node_labels_are_ready(workloads->fleet, job) || !formation_is_complete(workloads->fleet, job) ||
        job->side_backoff.in_flight)
        return false;
    requeue_next_step(workloads->step);
    /* A claim that was withdrawn had the same label, and would draw workers to hosts that are not theirs. */
    return pace_allows(workloads, job) && !has_foreign_pod(workloads->fleet, job) &&
           !node_labels_have_stale_claim(
               workloads->fleet,
               names_claim(workloads->step->scratch, &job->spec->object, job->record->attempt));
}

static void launch(struct workloads *workloads, struct job *job)
{
    enum urgency urgency = record_urgency(job->record);
    pace_count(workloads, job, backoff_allows(workloads->step, &job->side_backoff));
    side_request_add(workloads->outbox, urgency, job,
                     launch_write(workloads->fleet, job, WRITE_CREATE_JOBSET, job->driver->kind, NULL));
}

/* A gang's source starts as a JobSet would be created, and its Jobs and pods as they come. */
static void converge_gang(struct workloads *workloads, struct job *job)
{
    const struct record *stored = record_stored(job), *record = job->record;
    if ((job_is_handed_back(job) || job->is_scaled_down) && !record_is_finished(stored) &&
        !entry_is_leaving(&job->entry))
        outbox_add(workloads->outbox, URGENCY_LABELS, &job->entry, write_to(&job->entry, WRITE_DELETE));
    if (!job->source || job_is_handed_back(job))
        return;
    if (job->driver->update_source)
        job->driver->update_source(workloads->drivers, DRIVER_JOB(job));
    struct worker *first = stored->stage == STAGE_IDLE ? groups_first_pod(job->entry.owned) : NULL;
    if (first) /* its spec may be out of date */
        intake_note(workloads, &first->entry);
    if (job_is_departing(job) || !record_is_live(stored) || !record_is_live(record) ||
        stored->attempt != record->attempt)
        return;
    if (job->entry.owned->jobset_attempt != record->attempt &&
        (job->draft.record || stored->stage != STAGE_CLAIMED || job_lacks_pods(job) ||
         !may_launch(workloads, job)))
        return;
    job->untried_attempt = 0;
    job->driver->start(workloads->drivers, DRIVER_JOB(job),
                       launch_write(workloads->fleet, job, WRITE_START, job->driver->kind, NULL).launch);
}

static void clean_up(struct fleet *fleet, struct job *job)
{
    const struct tpu_job *spec = job->spec;
    if (spec->has_finalizer) {
        if ((verify_sees_live_pod(job) && !job_is_handed_back(job)) || job->entry.backoff.in_flight)
            return;
        if (node_labels_have_stale_claim(fleet, names_claim_prefix(fleet->step->scratch, &spec->object)))
            requeue_next_step(fleet->step);
        else
            set_finalizer(fleet->outbox, job, false);
    } else if (spec->ttl_ms != UNSET && !entry_is_leaving(&job->entry) &&
               due_or_requeue(fleet->step, job->record->since_ms + spec->ttl_ms)) {
        outbox_add(fleet->outbox, URGENCY_DETAIL, &job->entry, write_to(&job->entry, WRITE_DELETE));
    }
}

/* A job that waits for a dry run or for victims gets it meanwhile, so that its claim takes one write. */
static bool needs_finalizer(const struct job *job)
{
    return record_latest(job)->stage != STAGE_IDLE || job->dry_run.holds_up_claim ||
           (record_stored(job)->reservation.victims.len && !job->draft.record);
}

void converge_job(struct workloads *workloads, struct job *job)
{
    const struct record *record = record_latest(job);
    bool deleted = job->spec->object.deleted_ms != 0;
    bool is_checked = dry_run_allows_launch(workloads->fleet, job);
    if (needs_finalizer(job) && !job->spec->has_finalizer && !deleted)
        set_finalizer(workloads->outbox, job, true);
    else if (job->draft.record)
        write_status(workloads->outbox, job);
    else if (record->stage == STAGE_CLAIMED && is_checked && !job->driver->start &&
             may_launch(workloads, job))
        launch(workloads, job);
    else if (record->stage == STAGE_IDLE && (deleted || record_is_finished(record)) &&
             accounting_is_stored(workloads, job))
        clean_up(workloads->fleet, job);
    if (record->stage == STAGE_CLAIMED && is_checked && !job->draft.record)
        formation_converge(workloads->drivers, job);
    if (job->driver->start && is_checked)
        converge_gang(workloads, job);
}

void converge_progress(struct outbox *outbox, struct job *job)
{
    if (!progress_is_pending(job))
        return;
    *record_edit(job) = *record_stored(job);
    if (!backoff_allows(outbox->step, &job->entry.backoff) || !progress_flush(outbox->step, job))
        return;
    struct write write = write_to(&job->entry, WRITE_PROGRESS);
    write.layout = &progress_layout;
    write.status = layout_clone(&record_layout, job->record, outbox->step->scratch);
    outbox_add(outbox, URGENCY_START, &job->entry, write);
}
