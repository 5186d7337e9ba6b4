#include "script.h"

#include "../oracle/oracle.h"

const struct shape shape = {"v5e", "tpu-v5-lite-podslice", "2x4", 2, 4};
const struct shape one_host = {"v5e", "tpu-v5-lite-podslice", "2x2", 1, 4};
const struct job endless = {.shape = &one_host, .program = {.work_ms = NEVER_MS, .save_ms = SECOND_MS}};
const struct pool fixed = {.name = "pool", .zone = "zone", .shape = &shape};

struct tpu_queue *blank_queue(struct world *world, const char *flavor, int64_t slices)
{
    struct tpu_queue *queue = manifest_queue(world, KIND_QUEUE, "default");
    APPEND(world, struct quota, queue->quotas) =
        (struct quota){flavor, slices * shape_size(&shape), UNSET, UNSET};
    return queue;
}

void open_cluster(struct world *world, struct tpu_queue *queue)
{
    manifest_add_namespace(world, "ml");
    manifest_add_priority_class(world, "high", 1);
    server_add(world, queue, (struct stored){0});
    oracle_attach(world);
    process_elect(world, NULL);
}

void let_pass(struct world *world, int64_t time_ms)
{
    world_run_until(world, world->now_ms + time_ms);
}

struct job *submit_sized(struct world *world, const char *name, const char *priority_class, int64_t slices)
{
    struct tpu_job *spec = manifest_job(world, "ml", name, &shape);
    spec->priority_class = priority_class;
    spec->slices = slices;
    struct job *job = manifest_submit(
        world, spec, (struct job){.shape = &shape, .program = {.work_ms = NEVER_MS, .save_ms = SECOND_MS}});
    let_pass(world, MOMENT_MS);
    return job;
}

struct job *submit(struct world *world, const char *name, const char *priority_class)
{
    return submit_sized(world, name, priority_class, 1);
}

void set_suspend(struct world *world, struct job *job, bool suspend)
{
    struct tpu_job *draft = server_draft(world, job->stored);
    draft->suspend = suspend;
    manifest_edit(world, job, draft);
    let_pass(world, MOMENT_MS);
}

void request_restart(struct world *world, struct job *job, const char *request)
{
    struct tpu_job *draft = server_draft(world, job->stored);
    draft->restart_request = request;
    manifest_edit(world, job, draft);
    let_pass(world, MOMENT_MS);
}

const struct record *status(const struct job *job)
{
    return job->stored->job->status;
}
