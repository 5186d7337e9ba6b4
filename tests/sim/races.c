/* races [NAME]: plays interleavings that only one seed in thousands meets, or one of them with a trace. */
#include <stdio.h>
#include <stdlib.h>

#include "util/str.h"

#include "model/clone.h"
#include "model/faults.h"
#include "model/groups.h"
#include "model/kubelet.h"
#include "model/manifests.h"
#include "model/namespaces.h"
#include "model/request.h"
#include "model/slicing.h"
#include "oracle/oracle.h"

#define MOMENT_MS (2 * SECOND_MS)
#define EXPECT(world, condition) ((condition) ? (void)0 : world_fail(world, "the script", "not " #condition))

static const struct shape shape = {"v5e", "tpu-v5-lite-podslice", "2x4", 2, 4};

static const struct shape one_host = {"v5e", "tpu-v5-lite-podslice", "2x2", 1, 4};
static const struct job endless = {.shape = &one_host,
                                   .program = {.work_ms = NEVER_MS, .save_ms = SECOND_MS}};

static const struct pool fixed = {.name = "pool", .zone = "zone", .shape = &shape};

static struct tpu_queue *blank_queue(struct world *world, const char *flavor, int64_t slices)
{
    struct tpu_queue *queue = manifest_queue(world, KIND_QUEUE, "default");
    APPEND(world, struct quota, queue->quotas) =
        (struct quota){flavor, slices * shape_size(&shape), UNSET, UNSET};
    return queue;
}

static void open_cluster(struct world *world, struct tpu_queue *queue)
{
    manifest_add_namespace(world, "ml");
    manifest_add_priority_class(world, "high", 1);
    server_add(world, queue, (struct stored){0});
    oracle_attach(world);
    process_elect(world, NULL);
}

static void let_pass(struct world *world, int64_t time_ms)
{
    world_run_until(world, world->now_ms + time_ms);
}

static struct job *submit_sized(struct world *world, const char *name, const char *priority_class,
                                int64_t slices)
{
    struct tpu_job *spec = manifest_job(world, "ml", name, &shape);
    spec->priority_class = priority_class;
    spec->slices = slices;
    struct job *job = manifest_submit(
        world, spec, (struct job){.shape = &shape, .program = {.work_ms = NEVER_MS, .save_ms = SECOND_MS}});
    let_pass(world, MOMENT_MS);
    return job;
}

static struct job *submit(struct world *world, const char *name, const char *priority_class)
{
    return submit_sized(world, name, priority_class, 1);
}

static void set_suspend(struct world *world, struct job *job, bool suspend)
{
    struct tpu_job *draft = server_draft(world, job->stored);
    draft->suspend = suspend;
    manifest_edit(world, job, draft);
    let_pass(world, MOMENT_MS);
}

static void request_restart(struct world *world, struct job *job, const char *request)
{
    struct tpu_job *draft = server_draft(world, job->stored);
    draft->restart_request = request;
    manifest_edit(world, job, draft);
    let_pass(world, MOMENT_MS);
}

static const struct record *status(const struct job *job)
{
    return job->stored->job->status;
}

static enum delivery slow_status_of_first(const struct write *write)
{
    return write->type == WRITE_STATUS && str_eq(write->name, "first") ? DELIVERY_SLOW : DELIVERY_USUAL;
}

static void provisioning_waits_for_a_release_of_quota(struct world *world)
{
    struct pool scaled = fixed;
    scaled.scalable = true;
    scaled.reservation = "scaled";
    manifest_add_reservation(world, &scaled);
    open_cluster(world, blank_queue(world, "scaled", 1));
    struct job *first = submit(world, "first", NULL), *second = submit(world, "second", NULL);
    world->delivery_of = slow_status_of_first;
    set_suspend(world, first, true);
    EXPECT(world, status(first)->reservation.flavor && !status(second)->reservation.flavor);

    world->delivery_of = NULL;
    let_pass(world, 15 * MOMENT_MS);
    EXPECT(world, !status(first)->reservation.flavor && status(second)->reservation.flavor);
    set_suspend(world, second, true);
}

/* A reservation that named it would evict it within its minRunSeconds. */
static void a_victim_whose_ending_is_never_stored_runs_on(struct world *world)
{
    struct tpu_queue *queue = blank_queue(world, "v5e", 1);
    queue->within_queue = PREEMPT_LOWER;
    queue->min_run_ms = HOUR_MS;
    fleet_add_slice(world, fixed);
    open_cluster(world, queue);
    struct job *first = submit(world, "first", NULL), *urgent = submit(world, "urgent", "high");
    world->delivery_of = slow_status_of_first;
    request_restart(world, first, "again");
    EXPECT(world, !status(urgent)->reservation.victims.len);

    world->delivery_of = NULL;
    request_restart(world, first, NULL);
    let_pass(world, 2 * MINUTE_MS);
    EXPECT(world, status(first)->phase == PHASE_RUNNING && status(first)->attempt == 1);
}

static enum delivery slow_release_of_first(const struct write *write)
{
    bool is_slow = slow_status_of_first(write) && ((const struct record *)write->status)->stage == STAGE_IDLE;
    return is_slow ? DELIVERY_SLOW : DELIVERY_USUAL;
}

static void preempt_during_a_release(struct world *world, int64_t quota_slices)
{
    struct tpu_queue *queue = blank_queue(world, "v5e", quota_slices);
    queue->within_queue = PREEMPT_LOWER;
    fleet_add_slice(world, fixed);
    fleet_add_slice(world, (struct pool){.name = "other", .zone = fixed.zone, .shape = &shape});
    open_cluster(world, queue);
    struct job *first = submit(world, "first", NULL), *second = submit(world, "second", NULL);
    world->delivery_of = slow_release_of_first;
    set_suspend(world, first, true);
    struct job *urgent = submit_sized(world, "urgent", "high", 2);
    EXPECT(world, status(first)->flavor && status(second)->phase == PHASE_RUNNING);

    world->delivery_of = NULL;
    let_pass(world, MINUTE_MS);
    EXPECT(world, status(urgent)->phase == PHASE_RUNNING);
}

static void preemption_waits_for_a_release_of_quota(struct world *world)
{
    preempt_during_a_release(world, 2);
}

static void preemption_waits_for_a_release_of_slices(struct world *world)
{
    preempt_during_a_release(world, 4);
}

static enum delivery slow_finalizers(const struct write *write)
{
    return write->type == WRITE_FINALIZER ? DELIVERY_SLOW : DELIVERY_USUAL;
}

static void an_unsent_admission_goes_with_its_queue(struct world *world)
{
    fleet_add_slice(world, fixed);
    open_cluster(world, blank_queue(world, "v5e", 1));
    world->delivery_of = slow_finalizers;
    struct job *job = submit(world, "first", NULL);
    server_delete(world, server_find(world, KIND_QUEUE, NULL, "default"), false);
    let_pass(world, 2 * MINUTE_MS);
    EXPECT(world, !status(job)->attempt);
}

static enum delivery no_jobset_and_late_removals(const struct write *write)
{
    if (write->type == WRITE_CREATE_JOBSET)
        return DELIVERY_TURNED_AWAY;
    return write->type == WRITE_NODE_LABELS && !write->managed.claim ? DELIVERY_TIMED_OUT : DELIVERY_USUAL;
}

static void a_renewed_claim_outlasts_its_late_removal(struct world *world)
{
    fleet_add_slice(world, fixed);
    open_cluster(world, blank_queue(world, "v5e", 1));
    let_pass(world, MOMENT_MS);
    world->delivery_of = no_jobset_and_late_removals;
    struct job *job = submit(world, "first", NULL);
    set_suspend(world, job, true);
    world->delivery_of = NULL;
    set_suspend(world, job, false);
    let_pass(world, 5 * MOMENT_MS);
    EXPECT(world, status(job)->phase == PHASE_RUNNING && status(job)->attempt == 1);

    const struct host *host = fleet_find_slice(world, "pool")->hosts;
    int64_t labelled_ms = host->labelled_ms;
    let_pass(world, MINUTE_MS);
    EXPECT(world, host->labelled_ms == labelled_ms);
}

static void time_without_a_leader_does_not_end_an_attempt(struct world *world)
{
    fleet_add_slice(world, fixed);
    open_cluster(world, blank_queue(world, "v5e", 1));
    world->delivery_of = no_jobset_and_late_removals;
    struct job *job = submit(world, "first", NULL);
    process_stop(world);
    let_pass(world, HOUR_MS);
    world->delivery_of = NULL;
    process_elect(world, NULL);
    let_pass(world, MOMENT_MS);
    EXPECT(world, status(job)->phase == PHASE_RUNNING && status(job)->attempt == 1);
}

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

static enum delivery no_jobset_for_first(const struct write *write)
{
    bool is_it = write->type == WRITE_CREATE_JOBSET && str_eq(write->name, "first");
    return is_it ? DELIVERY_TURNED_AWAY : DELIVERY_USUAL;
}

/* The leader loads one claim in each step, and the weaker of the two first. */
static void a_new_leader_finds_two_claims_of_one_slice(struct world *world)
{
    static const char *const names[] = {"first", "second", "third", "fourth"};
    struct job *jobs[ARRAY_LEN(names)];
    open_cluster(world, blank_queue(world, "v5e", ARRAY_LEN(names)));
    world->delivery_of = no_jobset_for_first;
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        fleet_add_slice(world, (struct pool){.name = names[i], .zone = fixed.zone, .shape = &shape});
        jobs[i] = submit(world, names[i], NULL);
    }
    process_stop(world);
    struct tpu_job *late_write = server_draft(world, jobs[0]->stored);
    clone_record(world->arena, late_write)->slices = status(jobs[1])->slices;
    server_commit(world, jobs[0]->stored, late_write);
    world->delivery_of = NULL;
    world->options.batch = 1;
    process_elect(world, NULL);
    let_pass(world, MINUTE_MS);
    EXPECT(world, status(jobs[1])->phase == PHASE_RUNNING && status(jobs[1])->attempt == 1);
    EXPECT(world, status(jobs[0])->phase == PHASE_RUNNING);
}

static enum delivery slow_check_and_slow_rival(const struct write *write)
{
    bool is_slow = write->type == (str_starts(write->name, "first") ? WRITE_DRY_RUN : WRITE_FINALIZER);
    return is_slow ? DELIVERY_SLOW : DELIVERY_USUAL;
}

/* Their times of creation are the same, and the first gets a new version before it has any status. */
static void a_finalizer_does_not_cost_a_job_its_place(struct world *world)
{
    fleet_add_slice(world, (struct pool){.name = "pool", .zone = fixed.zone, .shape = &one_host});
    open_cluster(world, blank_queue(world, "v5e", 1));
    let_pass(world, MOMENT_MS);
    world->delivery_of = slow_check_and_slow_rival;
    struct job *first = manifest_submit(world, manifest_job(world, "ml", "first", &one_host), endless);
    manifest_submit(world, manifest_job(world, "ml", "second", &one_host), endless);
    let_pass(world, 5 * MINUTE_MS);
    world->delivery_of = NULL;
    EXPECT(world, status(first)->phase == PHASE_RUNNING);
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

static enum delivery lose_replies_about_slices(const struct write *write)
{
    return write->kind == KIND_GKE_SLICE ? DELIVERY_REPLY_LOST : DELIVERY_USUAL;
}

static struct job *submit_on_cubes(struct world *world, const char *name, const struct shape *formed)
{
    struct job *job = manifest_submit(world, manifest_job(world, "ml", name, formed),
                                      (struct job){.shape = formed, .program = endless.program});
    let_pass(world, MOMENT_MS);
    return job;
}

static void a_slice_that_may_exist_keeps_its_cubes(struct world *world)
{
    static const struct shape cube = {"tpu7x", "tpu7x", "4x4x4", 4, 16},
                              pair = {"tpu7x", "tpu7x", "4x4x8", 8, 16};
    world->has_cubes = true;
    fleet_add_slice(world, (struct pool){"c0", "zone", &cube, .block = "block"});
    fleet_add_slice(world, (struct pool){"c1", "zone", &cube, .block = "block"});
    open_cluster(world, blank_queue(world, "tpu7x", 100));
    let_pass(world, MOMENT_MS);
    process_stall(world, KIND_GKE_SLICE, MINUTE_MS);
    process_stall(world, KIND_NODE, MINUTE_MS);
    world->delivery_of = lose_replies_about_slices;
    set_suspend(world, submit_on_cubes(world, "first", &pair), true);
    struct job *second = submit_on_cubes(world, "second", &cube);
    let_pass(world, 5 * MOMENT_MS);
    EXPECT(world, map_len(&world->server.objects[KIND_GKE_SLICE]) == 1);

    world->delivery_of = NULL;
    let_pass(world, 5 * MINUTE_MS);
    EXPECT(world, status(second)->phase == PHASE_RUNNING);
    set_suspend(world, second, true);
}

static void growth_leaves_a_slice_to_a_job_that_waits(struct world *world)
{
    const char *const names[] = {"a", "b"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        fleet_add_slice(world, (struct pool){.name = names[i], .zone = fixed.zone, .shape = &shape});
    open_cluster(world, blank_queue(world, "v5e", 4));
    struct job *first = submit(world, "first", NULL);
    struct tpu_job *spec = manifest_job(world, "ml", "elastic", &shape);
    spec->slices = 2;
    spec->grow_after_ms = 0;
    APPEND(world, int64_t, spec->slice_counts) = 1;
    struct job *elastic =
        manifest_submit(world, spec, (struct job){.shape = &shape, .program = endless.program});
    let_pass(world, MOMENT_MS);
    struct job *large = submit_sized(world, "large", NULL, 2);
    set_suspend(world, first, true);
    let_pass(world, 5 * MINUTE_MS);
    EXPECT(world, status(elastic)->attempt == 1 && status(large)->phase == PHASE_QUEUED);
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

static void a_late_slice_goes_though_another_has_pods_on_its_cube(struct world *world)
{
    static const struct shape cube = {"tpu7x", "tpu7x", "4x4x4", 4, 16};
    world->has_cubes = true;
    struct gke_slice late = {.topology = "4x4x8", .claim = "ml_gone_0_1"};
    const char *const names[] = {"c0", "c1"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        APPEND(world, const char *, late.partitions) =
            fleet_add_slice(world, (struct pool){names[i], "zone", &cube, .block = "block"})->partition;
    open_cluster(world, blank_queue(world, "tpu7x", 100));
    struct job *first = submit_on_cubes(world, "first", &cube);
    let_pass(world, MINUTE_MS);
    const struct stored *stored = slicing_create(world, "late", &late);
    let_pass(world, MINUTE_MS);
    EXPECT(world, stored->gone && status(first)->phase == PHASE_RUNNING && status(first)->attempt == 1);
    set_suspend(world, first, true);
}

static enum delivery no_blame_of_the_cluster(const struct write *write)
{
    const struct record *record =
        write->type == WRITE_STATUS && write->kind == KIND_JOB ? write->status : NULL;
    return record && record->ending.cause == CAUSE_SLICE_LOST ? DELIVERY_TURNED_AWAY : DELIVERY_USUAL;
}

/* Without the pod, a new leader would have nothing but the crash to go by, and blame the job. */
static void a_stale_lease_fences_no_pod_before_the_blame_is_stored(struct world *world)
{
    fleet_add_slice(world, fixed);
    open_cluster(world, blank_queue(world, "v5e", 1));
    struct job *first = submit(world, "first", NULL);
    let_pass(world, MINUTE_MS);
    struct worker *survivor = vec_get(&latest_run(first)->workers, 0),
                  *lost = vec_get(&latest_run(first)->workers, 1);
    if (!lost || !lost->host) {
        world_fail(world, "the script", "the job does not run");
        return;
    }
    world->delivery_of = no_blame_of_the_cluster;
    fault_strike_for(world, lost->host, 600);
    let_pass(world, 10 * SECOND_MS);
    kubelet_exit(world, survivor, 1);
    let_pass(world, 25 * SECOND_MS);
    EXPECT(world, status(first)->ending.cause == CAUSE_CRASHED && !lost->pod->gone);

    world->delivery_of = NULL;
    let_pass(world, 15 * MINUTE_MS);
    EXPECT(world, status(first)->attempt == 2 && !status(first)->restarts);
}

/* The hosts come back and fall silent again while the watch of nodes is down. */
static void break_a_silence_unseen(struct world *world, bool ends_in_list)
{
    struct slice *slice = fleet_add_slice(world, fixed);
    open_cluster(world, blank_queue(world, "v5e", 1));
    struct tpu_job *spec = manifest_job(world, "ml", "first", &shape);
    spec->template.grace_ms = HOUR_MS;
    struct job *first = manifest_submit(
        world, spec,
        (struct job){.shape = &shape, .program = {.work_ms = NEVER_MS, .save_ms = 10 * MINUTE_MS}});
    let_pass(world, MINUTE_MS);
    fleet_add_slice(world, (struct pool){.name = "spare", .zone = fixed.zone, .shape = &shape});

    fault_cut_off_for(world, slice, 130);
    let_pass(world, 100 * SECOND_MS);
    process_interrupt(world, KIND_NODE, 100 * SECOND_MS);
    if (!ends_in_list)
        process_stall(world, KIND_NODE, 100 * SECOND_MS + MOMENT_MS);
    let_pass(world, 40 * SECOND_MS);
    fault_cut_off_for(world, slice, 600);
    let_pass(world, 55 * SECOND_MS);
    if (ends_in_list)
        process_relist(world, KIND_NODE);
    let_pass(world, 45 * SECOND_MS);
    EXPECT(world, status(first)->stage == STAGE_ENDING && status(first)->attempt == 1);
    let_pass(world, 2 * MINUTE_MS);
    EXPECT(world, status(first)->attempt == 2);
}

static void a_watch_that_has_just_resumed_fences_no_pod(struct world *world)
{
    break_a_silence_unseen(world, false);
}

static void a_list_that_shows_a_new_silence_fences_no_pod(struct world *world)
{
    break_a_silence_unseen(world, true);
}

#define RACE(function) {#function, function}
static const struct race {
    const char *name;
    void (*play)(struct world *world);
} races[] = {
    RACE(provisioning_waits_for_a_release_of_quota),
    RACE(preemption_waits_for_a_release_of_quota),
    RACE(an_unsent_admission_goes_with_its_queue),
    RACE(a_victim_whose_ending_is_never_stored_runs_on),
    RACE(a_renewed_claim_outlasts_its_late_removal),
    RACE(preemption_waits_for_a_release_of_slices),
    RACE(time_without_a_leader_does_not_end_an_attempt),
    RACE(a_deleted_pod_preempts_nobody),
    RACE(a_failed_pod_is_not_restarted),
    RACE(a_finalizer_does_not_cost_a_job_its_place),
    RACE(a_new_leader_finds_two_claims_of_one_slice),
    RACE(time_without_a_leader_does_not_end_a_gated_attempt),
    RACE(an_untracked_pod_is_not_started),
    RACE(jobsets_complete_without_a_leader),
    RACE(a_group_waits_for_the_job_of_a_deleted_namesake),
    RACE(growth_leaves_a_slice_to_a_job_that_waits),
    RACE(a_gang_arrives_before_its_new_namespace_is_seen),
    RACE(a_pod_that_is_yet_to_be_deleted_preempts_nobody),
    RACE(a_late_slice_goes_though_another_has_pods_on_its_cube),
    RACE(a_slice_that_may_exist_keeps_its_cubes),
    RACE(a_stale_lease_fences_no_pod_before_the_blame_is_stored),
    RACE(a_watch_that_has_just_resumed_fences_no_pod),
    RACE(a_list_that_shows_a_new_silence_fences_no_pod),
};

static bool passes(const struct race *race, bool tracing)
{
    struct world *world = world_new(1);
    world->tracing = tracing;
    race->play(world);
    oracle_settle(world);
    bool passed = !world->broken;
    if (!passed)
        printf("%s broke \"%s\": %s\n", race->name, world->broken, world->failure);
    world_free(world);
    return passed;
}

int main(int argc, char **argv)
{
    const char *only = argc > 1 ? argv[1] : NULL;
    int passed = 0, failed = 0;
    for (const struct race *race = races; race < races + ARRAY_LEN(races); race++)
        if (!only || str_eq(race->name, only))
            *(passes(race, only != NULL) ? &passed : &failed) += 1;
    printf("%d passed, %d failed\n", passed, failed);
    return passed && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
