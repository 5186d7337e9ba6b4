/* The phases of a step. */
#include "core/core.h"

#include <stdlib.h>

#include "core/admission/admit.h"
#include "core/admission/backfill.h"
#include "core/admission/claims.h"
#include "core/admission/demand.h"
#include "core/admission/estimate.h"
#include "core/admission/explain.h"
#include "core/admission/line.h"
#include "core/admission/provision.h"
#include "core/admission/reservation.h"
#include "core/admission/summary.h"
#include "core/admission/sweep.h"
#include "core/fleet/fleet.h"
#include "core/fleet/publish.h"
#include "core/job/accept.h"
#include "core/job/check.h"
#include "core/job/converge.h"
#include "core/job/fence.h"
#include "core/job/life.h"
#include "core/job/orders.h"
#include "core/job/pace.h"
#include "core/job/progress.h"
#include "core/job/record.h"
#include "core/member.h"
#include "core/outbox.h"
#include "core/wake.h"

struct core *core_new(const struct core_options *options)
{
    struct core *core = xcalloc(1, sizeof *core);
    core->options = *options;
    core->needs = &core->own_needs;
    return core;
}

void core_free(struct core *core)
{
    if (!core)
        return;
    outbox_fini(core);
    wake_fini(core);
    model_fini(core);
    demand_fini(core);
    fleet_fini(core);
    arena_free(core->scratch);
    free(core);
}

void core_lead(struct core *core)
{
    outbox_clear(core);
    core->leading = true;
    core->synced_ms = 0;
    for (struct table *table = core->tables; table < core->tables + KIND_COUNT; table++)
        table->listed = false;
}

bool core_is_synced(const struct core *core)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct table *table = &core->tables[kind];
        bool is_needed = core->leading ? !kind_is_optional(kind) : kind == KIND_JOB;
        if (is_needed && (!table->listed || table->interrupted))
            return false;
    }
    return !core->rewound;
}

bool core_is_rewound(const struct core *core)
{
    return core->rewound;
}

bool core_needs_optional_kinds(const struct core *core)
{
    return core->needs_optional_kinds;
}

/* A fleet pays for sub-slices and provisioning only if it uses them. */
static void note_features(struct core *core)
{
    bool divides = false;
    VEC_EACH(struct job, job, &core->rota.awake) {
        const struct record *stored = record_stored(job);
        divides |= job->spec->allow_subslice;
        core->needs_optional_kinds |=
            stored->reservation.method == PROVISION_BY_REQUEST || stored->provisioning.kept_from;
    }
    MAP_EACH(struct entry, entry, &core->tables[KIND_FLAVOR].entries)
        core->needs_optional_kinds |=
            ((const struct tpu_flavor *)entry->object)->provisioning.method == PROVISION_BY_REQUEST;
    if (divides && !core->divides_slices)
        fleet_survey_anew(core);
    core->divides_slices |= divides;
}

static void prepare_job(struct core *core, struct job *job)
{
    record_begin(core, job);
    core->epoch += progress_flush(core, job); /* a checkpoint changes whom others would evict */
    accept_job(core, job);
}

static void take_stock(struct core *core)
{
    member_review_undecided(core);
    wake_those_due(core);
    note_features(core);
    fleet_refresh(core);
    demand_tidy(core);
    quota_refresh(core);
    accept_refresh(core);
    sweep_attend(core);
    wake_begin(core, prepare_job);
    claims_bind(core);
}

static void advance_job(struct core *core, struct job *job)
{
    provision_forgive(core, job);
    life_advance(core, job);
    fence_job(core, job);
    /* A request is not resolved anew while the job holds slices or is finished. */
    const struct record *before = record_latest(job);
    if (line_is_waiting(job) && (before->stage != STAGE_IDLE || record_is_finished(before)))
        accept_job(core, job);
    line_join(core, job);
}

static void advance_jobs(struct core *core)
{
    core->provisioners = (struct vec){0};
    wake_each_party(core, reservation_review);
    wake_each_party(core, provision_review);
    wake_each(core, advance_job);
    claims_update(core);
}

static void settle_job(struct core *core, struct job *job)
{
    core->has_deferred |= job->deferred;
    life_make_way(core, job);
    if (!line_is_waiting(job))
        line_leave(core, job);
    else if (!job->charged && !job->deferred)
        check_waiting(core, job);
}

static void admit_jobs(struct core *core)
{
    line_settle(core);
    if (admit_pass(core))
        claims_bind(core);
    wake_each(core, settle_job);
    line_settle(core);
    estimate_starts(core);
    explain_begin(core);
}

static void draft_status(struct core *core, struct job *job)
{
    explain_job(core, job);
    record_finish(core, job);
    pace_review(core, job);
}

static void converge(struct core *core, struct job *job)
{
    converge_job(core, job);
    check_converge(core, job);
    orders_converge(core, job);
    record_end(core, job);
    member_tidy(&job->brood);
}

static void write_down(struct core *core)
{
    wake_each(core, draft_status);
    publish_fleet(core);
    wake_each(core, converge);
    summary_publish(core);
    sweep_schedule(core);
    backfill_forget(core);
    fleet_tidy(core);
}

/* What was decided before the view went stale, and has not been sent, is decided again. */
static void resume(struct core *core)
{
    core->synced_ms = core->now_ms;
    MAP_EACH(struct job, job, JOBS(core))
        if (!job->sent.len)
            record_drop_draft(job);
    wake_everything(core);
}

int64_t core_step(struct core *core, int64_t now_ms)
{
    outbox_clear(core);
    arena_free(core->scratch);
    core->scratch = arena_new();
    core->now_ms = now_ms;
    core->epoch += core->own_needs.due_ms <= now_ms;
    core->own_needs = NO_NEEDS;
    core->outbox.yields = false;
    if (!core_is_synced(core))
        return NEVER_MS;
    if (!core->synced_ms)
        resume(core);
    if (!core->pods_listed_ms)
        core->pods_listed_ms = now_ms;
    if (core->pace.answered_ms == UNSET)
        core->pace.answered_ms = now_ms;

    if (core->leading) {
        take_stock(core);
        advance_jobs(core);
        admit_jobs(core);
        write_down(core);
    } else {
        wake_those_due(core);
        wake_begin(core, converge_progress);
    }
    wake_end(core);
    int64_t sleeper_ms = wake_next_ms(core);
    return MIN(sleeper_ms, MIN(core->own_needs.due_ms, core->own_needs.refresh_ms));
}
