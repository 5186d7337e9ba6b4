#include "core/changes.h"

#include "core/cache/gangs.h"
#include "core/drivers/provisioning_request.h"
#include "core/drivers/stuck_jobs.h"
#include "core/fleet/cubes.h"
#include "core/ledger/tree.h"
#include "core/report/events.h"
#include "core/report/queue_status.h"
#include "core/report/reasons.h"
#include "core/scheduler/job_limits.h"
#include "core/scheduler/pending.h"
#include "core/scheduler/retry.h"
#include "core/workload/accept.h"
#include "core/workload/claims.h"
#include "core/workload/intake.h"
#include "core/workload/log_jobs.h"
#include "core/workload/node_labels.h"
#include "core/workload/pace.h"
#include "core/workload/record.h"
#include "util/str.h"
#include <stdlib.h>

/* Each layer keeps its own part of a job, a unit and a quota node. The parts are allocated together. */
struct job_parts {
    struct job job;
    struct pending_job pending;
    struct job_report report;
};

struct unit_parts {
    struct unit_report report; /* these two lie next to the unit's pointers to them */
    struct unit_use use;
    struct unit unit;
    struct unit_labels labels;
};

struct node_parts {
    struct quota_node node;
    struct pending_queue pending;
    struct queue_report report;
};

static void requeue_job(struct core *core, struct job *job)
{
    /* Jobs that come with a list are taken in parts once it is complete. */
    if (job && (accept_has_seen(job) || core->cache.synced_ms))
        workqueue_add_changed(&core->workqueue, &job->work);
}

/* The quota or the admitted jobs of a tree of cohorts have changed. Accepts NULL. */
static void mark_tree(struct core *core, struct quota_node *node)
{
    core->step.changes++;
    retry_tree(&core->scheduler, node);
    reasons_outdate_tree(&core->reporter, node);
}

/* The units of those shapes have changed, or who has them. */
static void mark_shapes(struct core *core, shape_set shapes)
{
    core->step.changes++;
    retry_shapes(&core->scheduler, shapes);
    reasons_outdate_shapes(&core->reporter, shapes);
}

void changes_note_claim(struct core *core, const struct job *job)
{
    mark_tree(core, job->queue);
    mark_shapes(core, retry_shapes_of(&core->fleet, job));
}

void changes_note_detail(struct core *core)
{
    core->step.changes++;
}

static void note_job_changed(struct core *core, struct work_item *item)
{
    struct job *job = job_of_item(item);
    if (job->has_claim)
        changes_note_claim(core, job);
    record_outdate_message(job);
    if (core->cache.synced_ms)
        pending_request_try(job);
}

static void everything_changed(struct core *core)
{
    core->has_everything_changed = true;
}

static bool fits_within_cube(const struct tpu_job *spec)
{
    struct arena *arena = arena_new();
    struct shape shape;
    bool fits = !shape_resolve(arena, spec->accelerator, spec->topology, 0, &shape) &&
                shape.chips < CUBE_CHIPS && str_eq(shape.generation, CUBE_GENERATION);
    arena_free(arena);
    return fits;
}

/* A fleet pays for sub-slices only if it uses them. */
static void review_subslices(struct core *core, bool are_allowed)
{
    if (!core->fleet.has_subslices && (are_allowed || (core->has_small_jobs && core->fleet.has_cubes))) {
        fleet_enable_subslices(&core->fleet);
        everything_changed(core);
    }
}

static void job_changed(struct core *core, struct job_parts *parts, const struct tpu_job *old)
{
    struct job *job = &parts->job;
    if (!old) {
        job->pending = &parts->pending;
        job->report = &parts->report;
        workqueue_register(&core->workqueue, &job->work);
    }
    job_read_spec(&core->workloads, job);
    intake_note_job(&core->workloads, job, false);
    if (record_job_changed(job, old) && old)
        events_note_change(&core->reporter, job, old->status);
    requeue_job(core, job);
    if (!old || old->object.generation != job->spec->object.generation)
        core->has_small_jobs = core->has_small_jobs || fits_within_cube(job->spec);
    review_subslices(core, job->request.allow_subslice);
}

static void job_removed(struct core *core, struct job *job)
{
    workqueue_forget(&core->workqueue, &job->work);
    if (job->has_claim)
        changes_note_claim(core, job);
    if (pending_remove(&core->scheduler, job))
        changes_note_detail(core);
    intake_note_job(&core->workloads, job, true);
    index_set(&core->workloads.by_source, &job->of_source, NULL);
    pace_count(&core->workloads, job, false);
    claims_forget(&core->workloads, job);
    accept_forget(&core->workloads, job);
    log_jobs_forget(&core->workloads, job);
    job_fini(job);
}

/* Accepts NULL, and any kind. */
static void source_changed(struct core *core, const struct object *object)
{
    struct job *job = object ? (struct job *)gang_of_source(&core->cache, object) : NULL;
    if (job) {
        job_read_spec(&core->workloads, job);
        requeue_job(core, job);
    }
}

/* For a LeaderWorkerSet or RayCluster, whose status changes often and says nothing to its gangs. `old` is
 * NULL if it has come or gone. */
static void owner_changed(struct core *core, const struct object *object, const struct object *old)
{
    if (old && old->generation == object->generation && old->deleted_ms == object->deleted_ms &&
        source_settings_digest(object_source(old)) == source_settings_digest(object_source(object)))
        return;
    for (struct index_link *link = index_first(&core->workloads.by_source, object->uid); link;
         link = link->next) {
        job_read_spec(&core->workloads, CONTAINER_OF(link, struct job, of_source));
        requeue_job(core, CONTAINER_OF(link, struct job, of_source));
    }
}

/* A Job of a gang is no member until its job has started it. */
static void requeue_gang_of(struct core *core, const struct object *batch_job)
{
    const struct entry *jobset = gang_controller_of(&core->cache, batch_job);
    if (jobset)
        requeue_job(core, (struct job *)gang_of_source(&core->cache, jobset->object));
}

static void requeue_jobs_of(struct core *core, const char *queue_name)
{
    for (struct index_link *link = index_first(&core->workloads.by_queue, queue_name); link;
         link = link->next)
        workqueue_add(&core->workqueue, &CONTAINER_OF(link, struct job, in_queue)->work);
}

static void namespace_changed(struct core *core, const char *name)
{
    for (struct index_link *link = index_first(&core->workloads.by_namespace, name); link;
         link = link->next) {
        struct job *job = CONTAINER_OF(link, struct job, in_namespace);
        if (job->has_claim)
            changes_note_claim(core, job);
        workqueue_add(&core->workqueue, &job->work);
    }
}

void changes_note_policy(struct core *core, const struct object *object)
{
    struct quota_node *node = tree_node(&core->ledger, object->kind, object->name);
    mark_tree(core, node);
    map_put(object->kind == KIND_QUEUE ? &core->edited_queues : &core->edited_cohorts, object->name, core);
    if (object->kind == KIND_QUEUE)
        requeue_jobs_of(core, object->name);
    /* An admission or a reservation may wait for a slot in the outbox, and must not outlive the policy
     * behind it. */
    VEC_EACH(struct job, job, &core->workloads.active) {
        if (job->draft.record && record_stored(job)->stage == STAGE_IDLE && !job->sent.len) {
            record_drop_draft(job);
            requeue_job(core, job);
        }
    }
}

static void queue_removed(struct core *core, const char *name)
{
    for (struct index_link *link = index_first(&core->workloads.by_queue, name); link; link = link->next) {
        struct job *job = CONTAINER_OF(link, struct job, in_queue);
        pending_remove(&core->scheduler, job);
        claims_activate(&core->workloads, job);
        accept_forget_queue(job);
    }
}

static void pods_changed(struct core *core, const char *node_name)
{
    struct unit *unit = fleet_unit_of_host(&core->fleet, node_name);
    if (unit)
        fleet_outdate(&core->fleet, unit);
}

static void flavors_changed(struct core *core)
{
    fleet_outdate_all(&core->fleet);
    everything_changed(core);
}

static void entry_changed(struct core *core, struct entry *entry, const struct object *old)
{
    const struct object *object = entry->object;
    bool is_respecified =
        !old || old->generation != object->generation || !str_eq(old->invalid, object->invalid);
    switch (object->kind) {
    case KIND_JOB:
        job_changed(core, (struct job_parts *)entry, (const struct tpu_job *)old);
        break;
    case KIND_QUEUE:
    case KIND_COHORT:
        if (is_respecified)
            changes_note_policy(core, object);
        if (is_respecified && ((const struct tpu_queue *)object)->stop_policy)
            core->next_hold_ms = 0;
        if (!old && core->workloads.has_kueue_queues)
            everything_changed(core);
        tree_entry_changed(&core->ledger, entry, is_respecified);
        queue_status_outdate(tree_node(&core->ledger, object->kind, object->name));
        break;
    case KIND_SLICE:
        fleet_published_changed(&core->fleet, object->name, entry, is_respecified);
        if (is_respecified && ((const struct tpu_slice *)object)->hold)
            core->next_hold_ms = 0;
        break;
    case KIND_NAMESPACE:
        namespace_changed(core, object->name);
        if (old &&
            ((const struct namespace *)old)->is_managed != ((const struct namespace *)object)->is_managed)
            intake_note_namespace(&core->workloads, object->name);
        break;
    case KIND_PRIORITY_CLASS:
        everything_changed(core);
        break;
    case KIND_NODE:
        fleet_host_changed(&core->fleet, (struct host *)entry, (const struct node *)old);
        review_subslices(core, false);
        break;
    case KIND_GKE_SLICE:
        cubes_slice_changed(&core->fleet, entry);
        break;
    case KIND_FLAVOR:
        if (is_respecified)
            flavors_changed(core);
        break;
    case KIND_BATCH_JOB:
        stuck_jobs_note_version((struct batch_job *)entry);
        requeue_gang_of(core, object);
        accept_name_changed(&core->workloads, object->key);
        break;
    case KIND_JOBSET:
    case KIND_SERVICE:
        accept_name_changed(&core->workloads, object->key);
        break;
    case KIND_LEADER_WORKER_SET:
    case KIND_RAY_CLUSTER:
        owner_changed(core, object, old);
        break;
    case KIND_BUDGET:
        if (is_respecified || ((const struct disruption_budget *)old)->desired_healthy !=
                                  ((const struct disruption_budget *)object)->desired_healthy)
            namespace_changed(core, object->namespace);
        break;
    default:
        break;
    }
    source_changed(core, old);
    source_changed(core, object);
    intake_note(&core->workloads, entry);
    requeue_job(core, job_owning(entry));
}

static void entry_removed(struct core *core, struct entry *entry)
{
    const struct object *object = entry->object;
    switch (object->kind) {
    case KIND_JOB:
        job_removed(core, (struct job *)entry);
        break;
    case KIND_QUEUE:
    case KIND_COHORT:
        changes_note_policy(core, object);
        if (object->kind == KIND_QUEUE)
            queue_removed(core, object->name);
        tree_entry_removed(&core->ledger, entry);
        break;
    case KIND_SLICE:
        fleet_published_changed(&core->fleet, object->name, NULL, true);
        break;
    case KIND_NAMESPACE:
        namespace_changed(core, object->name);
        break;
    case KIND_PRIORITY_CLASS:
        everything_changed(core);
        break;
    case KIND_NODE:
        fleet_host_gone(&core->fleet, (struct host *)entry);
        break;
    case KIND_GKE_SLICE:
        cubes_slice_gone(&core->fleet, object->name);
        break;
    case KIND_FLAVOR:
        flavors_changed(core);
        break;
    case KIND_JOBSET:
    case KIND_BATCH_JOB:
    case KIND_SERVICE:
        accept_name_changed(&core->workloads, object->key);
        break;
    case KIND_LEADER_WORKER_SET:
    case KIND_RAY_CLUSTER:
        owner_changed(core, object, NULL);
        break;
    case KIND_BUDGET:
        namespace_changed(core, object->namespace);
        break;
    default:
        break;
    }
    source_changed(core, object);
    intake_forget(&core->workloads, entry);
    requeue_job(core, job_owning(entry));
}

static void entry_joined(struct core *core, struct entry *entry)
{
    if (entry->object->kind == KIND_BATCH_JOB && core->cache.tables[KIND_BATCH_JOB].listed)
        pace_note_answer(&core->workloads);
    accept_recheck_names(&core->workqueue, job_owning(entry));
}

static size_t entry_size(enum kind kind)
{
    static const size_t sizes[KIND_COUNT] = {
        [KIND_JOB] = sizeof(struct job_parts),         [KIND_NODE] = sizeof(struct host),
        [KIND_FLAVOR] = sizeof(struct flavor_entry),   [KIND_BATCH_JOB] = sizeof(struct batch_job),
        [KIND_REQUEST] = sizeof(struct request_entry),
    };
    return MAX(sizes[kind], sizeof(struct entry));
}

static struct unit *allocate_unit(void)
{
    struct unit_parts *parts = xcalloc(1, sizeof *parts);
    parts->unit = (struct unit){.use = &parts->use, .labels = &parts->labels, .report = &parts->report};
    return &parts->unit;
}

static bool unit_is_in_use(const struct unit *unit)
{
    return unit_holder(unit, NULL) || unit_previous_holder(unit, NULL) || unit->use->reserver;
}

static void release_unit(struct core *core, struct unit *unit)
{
    ledger_forget_unit(&core->ledger, unit);
    free(CONTAINER_OF(unit, struct unit_parts, unit));
}

static void unit_changed(struct core *core, struct unit *parent)
{
    mark_shapes(core, core->fleet.has_subslices ? ALL_SHAPES : shape_set_of(&parent->summary.shape));
}

static void tell_holders(struct core *core, struct unit *parent)
{
    VEC_EACH(struct unit, unit, &parent->overlapping)
        requeue_job(core, unit->use->holder);
}

static struct quota_node *allocate_node(void)
{
    struct node_parts *parts = xcalloc(1, sizeof *parts);
    parts->node = (struct quota_node){.pending = &parts->pending, .report = &parts->report};
    return &parts->node;
}

static void release_node(struct core *core, struct quota_node *node)
{
    (void)core;
    entries_fini(&node->pending->entries);
    job_limits_forget(node);
}

void changes_listen(struct core *core)
{
    core->cache.listener = (struct cache_listener){.core = core,
                                                   .entry_size = entry_size,
                                                   .changed = entry_changed,
                                                   .removed = entry_removed,
                                                   .joined = entry_joined,
                                                   .pods_changed = pods_changed,
                                                   .listed = everything_changed};
    core->workqueue.core = core;
    core->workqueue.note_change = note_job_changed;
    core->fleet.listener = (struct fleet_listener){.core = core,
                                                   .allocate = allocate_unit,
                                                   .is_in_use = unit_is_in_use,
                                                   .release = release_unit,
                                                   .changed = unit_changed,
                                                   .tell_holders = tell_holders};
    core->ledger.listener =
        (struct ledger_listener){.core = core, .allocate = allocate_node, .release = release_node};
}

bool changes_requeue_everything(struct core *core)
{
    if (!core->has_everything_changed)
        return false;
    core->has_everything_changed = false;
    core->unit_in_turn = 0;
    mark_shapes(core, ALL_SHAPES);
    JOB_EACH(job, core)
        workqueue_postpone(&core->workqueue, &job->work,
                           job->has_claim || record_has_claim(record_stored(job)));
    MAP_EACH(struct unit, unit, &core->fleet.units)
        fleet_requeue(&core->fleet, unit);
    return true;
}

void changes_note_new_trees(struct core *core)
{
    VEC_EACH(struct quota_node, node, &core->ledger.nodes) {
        bool is_edited = map_get(node->is_queue ? &core->edited_queues : &core->edited_cohorts, node->name);
        if (!is_edited && node->in_cycle == node->was_in_cycle)
            continue;
        mark_tree(core, node);
        if (node->is_queue)
            requeue_jobs_of(core, node->name);
    }
    VEC_EACH(struct quota_node, node, &core->ledger.nodes)
        queue_status_outdate(node);
    map_fini(&core->edited_queues);
    map_fini(&core->edited_cohorts);
}

void changes_note_fleet(struct core *core)
{
    if (core->fleet_revision != core->fleet.revision)
        reasons_outdate_shapes(&core->reporter, ALL_SHAPES); /* a unit may have lost its shape */
    core->fleet_revision = core->fleet.revision;
}

void changes_note_outcome(struct core *core, struct entry *entry)
{
    const struct object *object = entry->object;
    if (object->kind == KIND_JOB)
        requeue_job(core, (struct job *)entry);
    else if (object->kind == KIND_NODE && ((struct host *)entry)->unit)
        fleet_outdate(&core->fleet, ((struct host *)entry)->unit);
    else if (object->kind == KIND_SLICE)
        fleet_published_changed(&core->fleet, object->name, entry, false);
    else
        requeue_job(core, job_owning(entry));
    if (object->kind == KIND_BATCH_JOB)
        requeue_gang_of(core, object);
    source_changed(core, object);
}

void changes_resume(struct core *core)
{
    JOB_EACH(job, core) {
        if (job->draft.record && !job->sent.len) {
            record_drop_draft(job);
            workqueue_add(&core->workqueue, &job->work);
        }
    }
    everything_changed(core);
}
