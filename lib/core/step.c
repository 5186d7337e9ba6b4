/* The phases of a step: core_step() is at the end. */
#include "core/cache/cache.h"
#include "core/cache/member.h"
#include "core/changes.h"
#include "core/core.h"
#include "core/fleet/cubes.h"
#include "core/fleet/fleet.h"
#include "core/fleet/unit.h"
#include "core/holds.h"
#include "core/ledger/ledger.h"
#include "core/load.h"
#include "core/report/estimate.h"
#include "core/report/explain.h"
#include "core/report/queue_status.h"
#include "core/report/reasons.h"
#include "core/report/slice_status.h"
#include "core/report/sweep.h"
#include "core/scheduler/admit.h"
#include "core/scheduler/backfill.h"
#include "core/scheduler/new_units.h"
#include "core/scheduler/pending.h"
#include "core/scheduler/reservation.h"
#include "core/scheduler/retry.h"
#include "core/state.h"
#include "core/workload/accept.h"
#include "core/workload/claims.h"
#include "core/workload/converge.h"
#include "core/workload/dry_run.h"
#include "core/workload/fence.h"
#include "core/workload/intake.h"
#include "core/workload/job.h"
#include "core/workload/lifecycle.h"
#include "core/workload/node_labels.h"
#include "core/workload/pace.h"
#include "core/workload/progress.h"
#include "core/workload/provisioning.h"
#include "core/workload/record.h"
#include "core/workload/scale_down.h"
#include "core/workload/teardown.h"
#include "core/writes/outbox.h"
#include "core/writes/workqueue.h"

/* Only to check that nothing is missed. A job in a backlog is not idle: it waits for its turn. */
static void visit_idle_jobs(struct core *core, visit_fn *visit)
{
    if (core->step.options.skip_nothing)
        JOB_EACH(job, core)
            if (!job->work.is_queued && !job->work.backlog)
                workqueue_visit(&core->workqueue, &job->work, visit);
}

static void visit_jobs(struct core *core, visit_fn *visit)
{
    workqueue_visit_all(&core->workqueue, visit);
    visit_idle_jobs(core, visit);
}

static void begin_visits(struct core *core, visit_fn *prepare)
{
    workqueue_begin(&core->workqueue, prepare);
    visit_idle_jobs(core, prepare);
}

static void visit_jobs_with_claims(struct core *core, visit_fn *visit)
{
    VEC_EACH(struct job, job, &core->workloads.active)
        if (job->work.is_queued)
            workqueue_visit(&core->workqueue, &job->work, visit);
}

/* A fleet pays for watching ProvisioningRequests only if it uses them. */
static void want_provisioning_kinds(struct core *core)
{
    bool is_used = false;
    VEC_EACH(struct work_item, item, &core->workqueue.queued) {
        const struct record *stored = record_stored(job_of_item(item));
        is_used |= stored->reservation.method == PROVISION_BY_REQUEST || stored->provisioning.kept_from;
    }
    MAP_EACH(struct entry, entry, &core->cache.tables[KIND_FLAVOR].entries)
        is_used |= ((const struct tpu_flavor *)entry->object)->provisioning.method == PROVISION_BY_REQUEST;
    if (is_used) {
        cache_want(&core->cache, KIND_REQUEST);
        cache_want(&core->cache, KIND_POD_TEMPLATE);
    }
}

static void take_in_changes(struct core *core)
{
    member_review_undecided(&core->cache);
    changes_requeue_everything(core);
    workqueue_add_due(&core->workqueue);
    want_provisioning_kinds(core);
    holds_review(core);
    load_fleet_and_queues(core);
    accept_refresh(&core->workloads);
    sweep_begin(&core->reporter);
}

static void prepare_job(struct core *core, struct work_item *item)
{
    struct job *job = job_of_item(item);
    record_begin(&core->step, job);
    pending_begin(job);
    if (progress_flush(&core->step, job)) /* a checkpoint changes whom others would preempt */
        changes_note_claim(core, job);
    scale_down_review(&core->workloads, job);
    accept_job(&core->workloads, job);
}

static void review_reservation(struct core *core, struct work_item *item)
{
    reservation_review(&core->scheduler, job_of_item(item));
}

static void review_provisioning(struct core *core, struct work_item *item)
{
    new_units_review(&core->scheduler, job_of_item(item));
}

static void advance_job(struct core *core, struct work_item *item)
{
    struct job *job = job_of_item(item);
    provisioning_retry_flavors(&core->step, job);
    lifecycle_advance(&core->workloads, job);
    fence_job(&core->drivers, job);
    retry_review_claim(&core->scheduler, job);
    /* A request is not resolved anew while the job holds slices or is finished. */
    const struct record *before = record_latest(job);
    if (job_is_waiting(job) && (before->stage != STAGE_IDLE || record_is_finished(before)))
        accept_job(&core->workloads, job);
    if (pending_update(&core->scheduler, job))
        changes_note_detail(core);
}

static void advance_jobs(struct core *core)
{
    new_units_begin_step(&core->scheduler);
    visit_jobs_with_claims(core, review_reservation);
    visit_jobs_with_claims(core, review_provisioning);
    visit_jobs(core, advance_job);
    claims_update(&core->workloads);
}

static void follow_admission(struct core *core, struct work_item *item)
{
    struct job *job = job_of_item(item);
    core->has_deferred |= job->deferred;
    retry_review_claim(&core->scheduler, job);
    lifecycle_hold_back_others(&core->outbox, job);
    if (!job_is_waiting(job) && pending_remove(&core->scheduler, job))
        changes_note_detail(core);
    if (job_is_waiting(job) && !job->allocation.account && !job->deferred)
        dry_run_for_waiting(&core->step, job);
}

static void admit_jobs(struct core *core)
{
    pending_sort(&core->scheduler);
    if (admit_pass(&core->scheduler))
        claims_enter(&core->workloads);
    core->has_deferred = false;
    visit_jobs(core, follow_admission);
    pending_sort(&core->scheduler);
}

static void draft_status(struct core *core, struct work_item *item)
{
    struct job *job = job_of_item(item);
    explain_job(&core->reporter, job);
    record_finish(&core->workloads, job);
    pace_review(&core->workloads, job);
}

static void draft_statuses(struct core *core)
{
    estimate_starts(&core->reporter);
    explain_begin(&core->reporter, core->has_deferred);
    visit_jobs(core, draft_status);
}

static void write_unit(struct core *core, struct unit *parent)
{
    if (load_postpones(core, parent)) {
        node_labels_postpone(&core->step, parent);
        return;
    }
    node_labels_converge(&core->workloads, parent);
    slice_status_publish(&core->outbox, parent);
    cubes_requeue_slices(&core->fleet, parent);
}

static void write_job(struct core *core, struct work_item *item)
{
    struct job *job = job_of_item(item);
    converge_job(&core->workloads, job);
    dry_run_converge(&core->fleet, job);
    provisioning_converge(&core->drivers, job);
    record_end(&core->step, job);
}

static void add_writes(struct core *core)
{
    node_labels_remove_unselected(&core->fleet);
    load_next_units(core);
    fleet_visit_due(&core->fleet, write_unit);
    teardown_converge(&core->workloads);
    flavor_status_publish(&core->reporter);
    visit_jobs(core, write_job);
    intake_converge(&core->workloads);
    queue_status_publish(&core->reporter);
}

static void tidy_up(struct core *core)
{
    workqueue_end(&core->workqueue);
    pending_check_next(&core->scheduler);
    reasons_scan(&core->reporter);
    sweep_end(&core->reporter);
    backfill_end_step(&core->scheduler);
    fleet_tidy(&core->fleet);
    if (core->drivers.needs_replica_sets)
        cache_want(&core->cache, KIND_REPLICA_SET);
}

static void write_progress(struct core *core, struct work_item *item)
{
    converge_progress(&core->outbox, job_of_item(item));
}

/* Returns whether the view is complete and live. */
static bool begin_step(struct core *core, int64_t now_ms)
{
    outbox_begin_step(&core->outbox);
    arena_free(core->step.scratch);
    core->step.scratch = arena_new();
    core->step.now_ms = now_ms;
    if (core->requeue.due_ms <= now_ms)
        changes_note_detail(core);
    core->requeue = NO_REQUEUE;
    if (!core_is_synced(core))
        return false;
    if (cache_begin_step(&core->cache, now_ms)) {
        changes_resume(core);
        core->is_loading = core->cache.is_leading;
    }
    pace_begin_step(&core->workloads);
    return true;
}

int64_t core_step(struct core *core, int64_t now_ms)
{
    if (!begin_step(core, now_ms))
        return NEVER_MS;
    if (core->is_loading && load_part(core))
        return now_ms + 1;
    if (core->cache.is_leading) {
        take_in_changes(core);           /* cache/, fleet/, ledger/: bring up to date what has changed */
        begin_visits(core, prepare_job); /* workload/: resolve each queued job's request */
        claims_enter(&core->workloads);  /* ledger/: enter what their records claim */
        advance_jobs(core);              /* workload/: move each through its stages */
        admit_jobs(core);                /* scheduler/: give out units and quota */
        draft_statuses(core);            /* report/: say why the rest wait */
        add_writes(core);                /* writes/: compare records with the cluster */
        tidy_up(core);
    } else {
        changes_requeue_everything(core);
        workqueue_add_due(&core->workqueue);
        begin_visits(core, write_progress);
        workqueue_end(&core->workqueue);
    }
    int64_t job_due_ms = workqueue_next_ms(&core->workqueue);
    return MIN(job_due_ms, MIN(core->requeue.due_ms, core->requeue.refresh_ms));
}
