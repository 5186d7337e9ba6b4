#include "core/load.h"

#include "core/changes.h"
#include "core/fleet/demand.h"
#include "core/ledger/tree.h"
#include "core/workload/accept.h"
#include "core/workload/claims.h"
#include "core/workload/record.h"

/* What costs about as much as visiting one job, and what visiting a large unit costs. */
enum { HOSTS_PER_JOB = 16, JOBS_PER_UNIT = 4 };

void load_fleet_and_queues(struct core *core)
{
    ledger_begin_step(&core->ledger);
    fleet_refresh(&core->fleet);
    demand_tidy(&core->fleet);
    if (tree_refresh(&core->ledger))
        changes_note_new_trees(core);
    changes_note_fleet(core);
}

static void resolve_job(struct core *core, struct work_item *item)
{
    record_begin(&core->step, job_of_item(item));
    accept_job(&core->workloads, job_of_item(item));
}

static void leave_undecided(struct core *core, struct work_item *item)
{
    record_end(&core->step, job_of_item(item));
}

/* Their real visits come later. */
static void load_claims(struct core *core)
{
    struct vec loaded = {0};
    workqueue_add_part(&core->workqueue);
    load_fleet_and_queues(core);
    workqueue_begin(&core->workqueue, resolve_job);
    claims_enter(&core->workloads);
    workqueue_visit_all(&core->workqueue, leave_undecided);
    VEC_EACH(struct work_item, item, &core->workqueue.queued)
        step_push(&core->step, &loaded, item);
    workqueue_end(&core->workqueue);
    VEC_EACH(struct work_item, item, &loaded)
        workqueue_postpone(&core->workqueue, item, true);
}

bool load_part(struct core *core)
{
    size_t part = workqueue_part(&core->workqueue);
    if (changes_requeue_everything(core)) {
        core->claims_to_load = core->workqueue.soon.len;
        if (core->workqueue.later.len > HOSTS_PER_JOB * part)
            return true;
    }
    if (fleet_refresh_part(&core->fleet, HOSTS_PER_JOB * part))
        return true;
    core->is_loading = core->claims_to_load > part;
    if (core->is_loading) {
        core->claims_to_load -= part;
        load_claims(core);
    }
    return core->is_loading;
}

static bool is_changing_hands(const struct unit *parent)
{
    VEC_EACH(struct unit, unit, &parent->overlapping)
        if (unit->use->previous_holders[0] ||
            (unit->use->holder && unit->use->holder->record->stage != STAGE_STARTED))
            return true;
    return false;
}

void load_next_units(struct core *core)
{
    if (core->unit_in_turn == UINT64_MAX)
        return;
    core->unit_in_turn += workqueue_part(&core->workqueue) / JOBS_PER_UNIT + 1;
    if (core->unit_in_turn >= core->fleet.last_serial)
        core->unit_in_turn = UINT64_MAX;
    else
        refresh_due_or_requeue(&core->step, core->step.now_ms + 1);
}

bool load_postpones(const struct core *core, const struct unit *parent)
{
    return parent->serial > core->unit_in_turn && !is_changing_hands(parent);
}
