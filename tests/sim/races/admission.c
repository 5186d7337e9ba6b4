/* Who gets quota and slices, while statuses and finalizers are slow. */
#include "util/str.h"

#include "../model/faults.h"
#include "../model/request.h"
#include "script.h"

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

static enum delivery no_release_and_slow_preemptor(const struct write *write)
{
    if (slow_release_of_first(write))
        return DELIVERY_TURNED_AWAY;
    bool gives_up = write->type == WRITE_STATUS && str_eq(write->name, "urgent") &&
                    !((const struct record *)write->status)->reservation.flavor;
    return gives_up ? DELIVERY_SLOW : DELIVERY_USUAL;
}

/* The reservation that it has given up must not hide from it that its victim is still stored as the holder.
 */
static void a_preemptor_that_plans_anew_waits_for_the_release(struct world *world)
{
    struct tpu_queue *queue = blank_queue(world, "v5e", 8);
    queue->within_queue = PREEMPT_LOWER;
    fleet_add_slice(world, fixed);
    open_cluster(world, queue);
    struct job *urgent = submit_sized(world, "urgent", "high", 2);
    submit(world, "first", NULL);
    world->delivery_of = no_release_and_slow_preemptor;
    struct slice *reserved =
        fleet_add_slice(world, (struct pool){.name = "other", .zone = fixed.zone, .shape = &shape});
    let_pass(world, 2 * MOMENT_MS);
    EXPECT(world, status(urgent)->reservation.slices.len == 2);

    fleet_add_slice(world, (struct pool){.name = "spare", .zone = fixed.zone, .shape = &shape});
    fault_strike(world, reserved, FAULT_LOST_CHIP);
    let_pass(world, MINUTE_MS);
    world->delivery_of = NULL;
    let_pass(world, 5 * MINUTE_MS);
    EXPECT(world, status(urgent)->phase == PHASE_RUNNING);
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

static enum delivery slow_checks(const struct write *write)
{
    return write->type == WRITE_DRY_RUN ? DELIVERY_SLOW : DELIVERY_USUAL;
}

static void a_job_like_one_that_passed_claims_early_but_starts_only_once_checked(struct world *world)
{
    fleet_add_slice(world, fixed);
    open_cluster(world, blank_queue(world, "v5e", 1));
    set_suspend(world, submit(world, "first", NULL), true);
    world->delivery_of = slow_checks;
    struct job *second = submit(world, "second", NULL);
    EXPECT(world, status(second)->stage == STAGE_CLAIMED);

    second->veto = VETO_PODS;
    let_pass(world, 2 * MINUTE_MS);
    world->delivery_of = NULL;
    EXPECT(world, !second->runs.len && status(second)->stage == STAGE_IDLE && !status(second)->attempt);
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

const struct race admission_races[] = {
    RACE(provisioning_waits_for_a_release_of_quota),
    RACE(a_victim_whose_ending_is_never_stored_runs_on),
    RACE(preemption_waits_for_a_release_of_quota),
    RACE(preemption_waits_for_a_release_of_slices),
    RACE(an_unsent_admission_goes_with_its_queue),
    RACE(a_finalizer_does_not_cost_a_job_its_place),
    RACE(a_preemptor_that_plans_anew_waits_for_the_release),
    RACE(a_job_like_one_that_passed_claims_early_but_starts_only_once_checked),
    RACE(growth_leaves_a_slice_to_a_job_that_waits),
    {0},
};
