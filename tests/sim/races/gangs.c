/* Users' own pods, Jobs, JobSets and groups. */
#include "../model/faults.h"
#include "../model/groups.h"
#include "../model/namespaces.h"
#include "../model/request.h"
#include "script.h"

static enum delivery slow_statuses(const struct write *write)
{
    return write->type == WRITE_STATUS ? DELIVERY_SLOW : DELIVERY_USUAL;
}

static struct job *submit_gang(struct world *world, enum kind kind, const struct tpu_job *spec,
                               struct job truth)
{
    gang_submit(world, kind, spec, truth);
    let_pass(world, MOMENT_MS);
    return ((struct gang *)vec_get(&world->gangs, world->gangs.len - 1))->job;
}

/* Two one-host slices, with quota for one job. Returns a job that runs on the first; `*slice` is the other.
 */
static struct job *run_one_to_preempt(struct world *world, struct slice **slice)
{
    struct tpu_queue *queue = blank_queue(world, "v5e", 1);
    queue->within_queue = PREEMPT_LOWER;
    fleet_add_slice(world, (struct pool){.name = "other", .zone = fixed.zone, .shape = &one_host});
    open_cluster(world, queue);
    struct job *first = manifest_submit(world, manifest_job(world, "ml", "first", &one_host), endless);
    let_pass(world, MOMENT_MS);
    *slice = fleet_add_slice(world, (struct pool){.name = "pool", .zone = fixed.zone, .shape = &one_host});
    return first;
}

static void a_deleted_pod_preempts_nobody(struct world *world)
{
    struct slice *slice;
    struct job *first = run_one_to_preempt(world, &slice);
    struct tpu_job *urgent = manifest_job(world, "ml", "urgent", &one_host);
    urgent->priority_class = "high";
    submit_gang(world, KIND_POD, urgent, endless);

    /* The pod is seen to fail. Its deletion is confirmed before either the watch or the garbage collector
     * acts on it. */
    world->delivery_of = slow_statuses;
    fault_strike(world, slice, FAULT_LOST_CHIP);
    let_pass(world, MOMENT_MS);
    world->delivery_of = NULL;
    world->rates.latency_ms = 5 * SECOND_MS;
    process_stall(world, KIND_POD, MINUTE_MS);
    let_pass(world, 2 * MINUTE_MS);
    EXPECT(world, !server_find(world, KIND_POD, "ml", "urgent"));
    EXPECT(world, status(first)->phase == PHASE_RUNNING && status(first)->attempt == 1);
}

static void a_failed_pod_is_not_restarted(struct world *world)
{
    struct tpu_queue *queue = blank_queue(world, "v5e", 1);
    queue->within_queue = PREEMPT_LOWER;
    fleet_add_slice(world, (struct pool){.name = "pool", .zone = fixed.zone, .shape = &one_host});
    open_cluster(world, queue);
    struct tpu_job *spec = manifest_job(world, "ml", "urgent", &one_host);
    spec->priority_class = "high";
    spec->max_restarts = 0;
    struct job crashing = endless;
    crashing.program = (struct program){
        .work_ms = NEVER_MS, .bug = BUG_CRASH, .bug_attempts = 1, .bug_after_ms = SECOND_MS, .bug_code = 1};
    struct job *urgent = submit_gang(world, KIND_POD, spec, crashing);
    struct job *first = manifest_submit(world, manifest_job(world, "ml", "first", &one_host), endless);
    let_pass(world, MINUTE_MS);
    request_restart(world, urgent, "again");
    let_pass(world, MINUTE_MS);
    EXPECT(world, status(urgent)->phase == PHASE_FAILED && server_find(world, KIND_POD, "ml", "urgent"));
    EXPECT(world, status(first)->phase == PHASE_RUNNING && status(first)->attempt == 1);
}

static const struct job brief = {
    .shape = &shape, .program = {.work_ms = MINUTE_MS, .start_ms = MOMENT_MS, .notice_ms = NEVER_MS}};

static enum delivery gates_stay(const struct write *write)
{
    return write->type == WRITE_START && write->kind == KIND_POD ? DELIVERY_TURNED_AWAY : DELIVERY_USUAL;
}

/* Returns a Job that has been admitted, and whose pods are still gated. Nobody leads. */
static struct job *stop_before_the_gates(struct world *world)
{
    fleet_add_slice(world, fixed);
    open_cluster(world, blank_queue(world, "v5e", 1));
    world->delivery_of = gates_stay;
    struct job *job = submit_gang(world, KIND_BATCH_JOB, manifest_job(world, "ml", "first", &shape), brief);
    let_pass(world, MOMENT_MS);
    process_stop(world);
    world->delivery_of = NULL;
    return job;
}

static void time_without_a_leader_does_not_end_a_gated_attempt(struct world *world)
{
    struct job *job = stop_before_the_gates(world);
    let_pass(world, HOUR_MS);
    process_elect(world, NULL);
    let_pass(world, 5 * MINUTE_MS);
    EXPECT(world, status(job)->phase == PHASE_SUCCEEDED && status(job)->attempt == 1);
}

static void an_untracked_pod_is_not_started(struct world *world)
{
    struct job *job = stop_before_the_gates(world);
    struct stored *pod = job->gang->jobs->pods[0];
    if (!pod) {
        world_fail(world, "the script", "the Job has no pod");
        return;
    }
    struct pod *draft = server_draft(world, pod);
    draft->is_tracked = false;
    server_commit(world, pod, draft);
    process_elect(world, NULL);
    let_pass(world, 10 * MOMENT_MS);
    EXPECT(world, pod->gone && status(job)->phase == PHASE_RUNNING && status(job)->attempt == 1);
}

/* With so many, some JobSet deletes its head in the very second of its last worker's exit. */
static void jobsets_complete_without_a_leader(struct world *world)
{
    enum { COUNT = 20 };
    struct job *jobs[COUNT], slow_to_stop = brief;
    slow_to_stop.program.work_ms = HOUR_MS;
    slow_to_stop.program.save_ms = HOUR_MS;
    open_cluster(world, blank_queue(world, "v5e", COUNT));
    for (int i = 0; i < COUNT; i++) {
        const char *name = arena_printf(world->arena, "n%d", i);
        fleet_add_slice(world, (struct pool){.name = name, .zone = fixed.zone, .shape = &shape});
        struct tpu_job *spec = manifest_job(world, "ml", name, &shape);
        spec->template.grace_ms = HOUR_MS;
        APPEND(world, struct companion, spec->companions) = (struct companion){.name = "head", .pods = 1};
        jobs[i] = submit_gang(world, KIND_JOBSET, spec, slow_to_stop);
    }
    let_pass(world, MINUTE_MS);
    process_stop(world);
    world->rates.latency_ms = SECOND_MS;
    let_pass(world, HOUR_MS);
    process_elect(world, NULL);
    let_pass(world, 2 * HOUR_MS);
    for (int i = 0; i < COUNT; i++)
        EXPECT(world, status(jobs[i])->phase == PHASE_SUCCEEDED);
}

static struct gang *submit_cluster(struct world *world)
{
    groups_submit(world, KIND_RAY_CLUSTER, manifest_job(world, "ml", "ray", &one_host), endless);
    let_pass(world, MINUTE_MS);
    return world->gangs.at[world->gangs.len - MOST_GROUPS];
}

static void a_group_waits_for_the_job_of_a_deleted_namesake(struct world *world)
{
    fleet_add_slice(world, (struct pool){.name = "pool", .zone = fixed.zone, .shape = &one_host});
    open_cluster(world, blank_queue(world, "v5e", 1));
    struct gang *old = submit_cluster(world);
    process_stop(world);
    manifest_delete(world, old->job);
    struct gang *group = submit_cluster(world);
    process_elect(world, NULL);
    let_pass(world, MINUTE_MS);
    EXPECT(world, old->job->stored->gone && group->job);
}

static void a_gang_arrives_before_its_new_namespace_is_seen(struct world *world)
{
    fleet_add_slice(world, (struct pool){.name = "pool", .zone = fixed.zone, .shape = &one_host});
    open_cluster(world, blank_queue(world, "v5e", 1));
    let_pass(world, MOMENT_MS);
    namespace_delete(world, server_find(world, KIND_NAMESPACE, NULL, "ml"));
    let_pass(world, SECOND_MS / 2);
    process_stall(world, KIND_NAMESPACE, 10 * MINUTE_MS);
    while (!namespace_is_open(world, "ml"))
        let_pass(world, MOMENT_MS);
    EXPECT(world, !submit_gang(world, KIND_POD, manifest_job(world, "ml", "late", &one_host), endless));
    let_pass(world, 11 * MINUTE_MS);
    EXPECT(world, server_find(world, KIND_JOB, "ml", "pod-late"));
}

static void a_pod_that_is_yet_to_be_deleted_preempts_nobody(struct world *world)
{
    struct slice *slice;
    struct job *first = run_one_to_preempt(world, &slice);
    struct tpu_job *urgent = manifest_job(world, "ml", "urgent", &one_host);
    urgent->priority_class = "high";
    urgent->max_restarts = 0;
    submit_gang(world, KIND_POD, urgent, endless);
    /* It seems to have crashed, until a read of its host changes the verdict. */
    process_stall(world, KIND_NODE, MINUTE_MS);
    fault_strike(world, slice, FAULT_LOST_CHIP);
    let_pass(world, 2 * MINUTE_MS);
    EXPECT(world, status(first)->phase == PHASE_RUNNING && status(first)->attempt == 1);
}

static struct tpu_job *half_slice_job(struct world *world, const char *name)
{
    struct tpu_job *spec = manifest_job(world, "ml", name, &shape);
    spec->allow_subslice = true;
    return spec;
}

/* The two newest groups share a slice, and the budget spares only one group. */
static void a_budget_is_spent_where_it_frees_a_slice(struct world *world)
{
    static const struct shape whole = {"v5e", "tpu-v5-lite-podslice", "4x4", 4, 4};
    const struct shape *tiles = arena_copy(world->arena, (struct shape[]){shape, one_host}, 2, sizeof shape);
    const struct job half = {.shape = tiles, .program = endless.program};
    struct tpu_queue *queue = blank_queue(world, "v5e", 8);
    queue->within_queue = PREEMPT_LOWER;
    fleet_add_slice(world, (struct pool){"first", fixed.zone, &whole, .tiles = tiles});
    open_cluster(world, queue);
    struct job *neighbour = manifest_submit(world, half_slice_job(world, "neighbour"), half);
    let_pass(world, MOMENT_MS);
    groups_submit(world, KIND_LEADER_WORKER_SET, half_slice_job(world, "server"), half);
    struct owner *owner = ((struct gang *)vec_get(&world->gangs, world->gangs.len - 1))->owner;
    if (!owner->budget)
        groups_add_budget(world, owner);
    groups_edit_budget(world, owner, MOST_GROUPS - 1);
    groups_scale(world, owner, MOST_GROUPS);
    let_pass(world, MINUTE_MS);
    fleet_add_slice(world, (struct pool){"second", fixed.zone, &whole, .tiles = tiles});
    let_pass(world, MINUTE_MS);
    set_suspend(world, neighbour, true);
    let_pass(world, MINUTE_MS);

    struct tpu_job *spec = manifest_job(world, "ml", "urgent", &whole);
    spec->priority_class = "high";
    struct job *urgent =
        manifest_submit(world, spec, (struct job){.shape = &whole, .program = endless.program});
    let_pass(world, 2 * MINUTE_MS);
    EXPECT(world, status(urgent)->phase == PHASE_RUNNING);
}

const struct race gang_races[] = {
    RACE(a_deleted_pod_preempts_nobody),
    RACE(a_failed_pod_is_not_restarted),
    RACE(time_without_a_leader_does_not_end_a_gated_attempt),
    RACE(an_untracked_pod_is_not_started),
    RACE(jobsets_complete_without_a_leader),
    RACE(a_group_waits_for_the_job_of_a_deleted_namesake),
    RACE(a_gang_arrives_before_its_new_namespace_is_seen),
    RACE(a_pod_that_is_yet_to_be_deleted_preempts_nobody),
    RACE(a_budget_is_spent_where_it_frees_a_slice),
    {0},
};
