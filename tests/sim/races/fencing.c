/* When a pod on a silent host may be removed by force. */
#include "../model/faults.h"
#include "../model/kubelet.h"
#include "../model/request.h"
#include "script.h"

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
    const struct run *run = latest_run(first);
    struct worker *lost = run ? vec_get(&run->workers, 1) : NULL;
    if (!lost || !lost->host) {
        world_fail(world, "the script", "the job does not run");
        return;
    }
    world->delivery_of = no_blame_of_the_cluster;
    fault_strike_for(world, lost->host, 600);
    let_pass(world, 10 * SECOND_MS);
    kubelet_exit(world, run->workers.at[0], 1);
    let_pass(world, 25 * SECOND_MS);
    EXPECT(world, status(first)->ending.cause == CAUSE_CRASHED && !lost->pod->gone);

    world->delivery_of = NULL;
    let_pass(world, 15 * MINUTE_MS);
    EXPECT(world, status(first)->attempt == 2 && !status(first)->restarts);
}

enum outage { OUTAGE_RESUMES, OUTAGE_ENDS_IN_LIST, OUTAGE_UNNOTICED };

/* The hosts come back and fall silent again while the watch of nodes is down. */
static void break_a_silence_unseen(struct world *world, enum outage outage)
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
    if (outage != OUTAGE_UNNOTICED)
        process_interrupt(world, KIND_NODE, 100 * SECOND_MS);
    if (outage != OUTAGE_ENDS_IN_LIST)
        process_stall(world, KIND_NODE, 100 * SECOND_MS + MOMENT_MS);
    let_pass(world, 40 * SECOND_MS);
    fault_cut_off_for(world, slice, 600);
    let_pass(world, 55 * SECOND_MS);
    if (outage == OUTAGE_ENDS_IN_LIST)
        process_relist(world, KIND_NODE);
    let_pass(world, 45 * SECOND_MS);
    EXPECT(world, status(first)->stage == STAGE_ENDING && status(first)->attempt == 1);
    let_pass(world, 2 * MINUTE_MS);
    EXPECT(world, status(first)->attempt == 2);
}

static void a_watch_that_has_just_resumed_fences_no_pod(struct world *world)
{
    break_a_silence_unseen(world, OUTAGE_RESUMES);
}

static void a_list_that_shows_a_new_silence_fences_no_pod(struct world *world)
{
    break_a_silence_unseen(world, OUTAGE_ENDS_IN_LIST);
}

static void a_watch_that_has_stalled_fences_no_pod(struct world *world)
{
    break_a_silence_unseen(world, OUTAGE_UNNOTICED);
}

const struct race fencing_races[] = {
    RACE(a_stale_lease_fences_no_pod_before_the_blame_is_stored),
    RACE(a_watch_that_has_just_resumed_fences_no_pod),
    RACE(a_list_that_shows_a_new_silence_fences_no_pod),
    RACE(a_watch_that_has_stalled_fences_no_pod),
    {0},
};
