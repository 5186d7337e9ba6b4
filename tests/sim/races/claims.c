/* Claims whose labels land late, or that outlive their leader. */
#include "util/str.h"

#include "../model/clone.h"
#include "../model/request.h"
#include "script.h"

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

const struct race claim_races[] = {
    RACE(a_renewed_claim_outlasts_its_late_removal),
    RACE(time_without_a_leader_does_not_end_an_attempt),
    RACE(a_new_leader_finds_two_claims_of_one_slice),
    {0},
};
