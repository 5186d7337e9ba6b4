/* GKE's Slices, when replies and watches are lost. */
#include "../model/request.h"
#include "../model/slicing.h"
#include "script.h"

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

const struct race cube_races[] = {
    RACE(a_slice_that_may_exist_keeps_its_cubes),
    RACE(a_late_slice_goes_though_another_has_pods_on_its_cube),
    {0},
};
