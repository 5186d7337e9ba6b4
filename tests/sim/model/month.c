#include "month.h"

#include <math.h>

enum { LARGEST_URGENT = 8 };

static double random_fraction(struct random *random)
{
    return ((double)(random_next(random) >> 11U) + 0.5) / 0x1p53;
}

static double random_normal(struct random *random)
{
    double radius = sqrt(-2 * log(random_fraction(random)));
    return radius * cos(2 * M_PI * random_fraction(random));
}

struct submission month_draw_job(struct random *random, int64_t size)
{
    double hours = 2 * pow((double)size, 0.25) * exp(1.1 * random_normal(random));
    return month_job_of(random, size, MAX((int64_t)(MIN(hours, 48) * HOUR_MS), 5 * MINUTE_MS));
}

struct submission month_job_of(struct random *random, int64_t size, int64_t work_ms)
{
    struct submission job = {.work_ms = work_ms};
    int64_t guess_ms = job.work_ms * random_between(random, 120, 300) / 100;
    job.max_run_ms = random_chance(random, 100) ? 0 : (guess_ms / HOUR_MS + 1) * HOUR_MS;
    job.checkpoint_ms = RANDOM_OF(random, 10, 20, 30, 60) * MINUTE_MS;
    job.urgent = size <= LARGEST_URGENT && random_chance(random, 100);
    return job;
}

void month_submit(struct world *world, void *subject)
{
    const struct submission *job = subject;
    struct tpu_job *spec =
        manifest_job(world, "ml", arena_printf(world->arena, "j%zu", world->jobs.len), job->shape);
    spec->slices = job->slices;
    spec->slice_counts = job->slice_counts;
    spec->max_run_ms = job->max_run_ms;
    spec->priority_class = job->urgent ? "urgent" : NULL;
    spec->ttl_ms = 0;
    struct program program = {.work_ms = job->work_ms,
                              .report_every_ms = job->checkpoint_ms,
                              .checkpoint_every = 1,
                              .start_ms = MINUTE_MS,
                              .save_ms = 10 * SECOND_MS,
                              .sigterm_code = 143,
                              .notice_ms = MINUTE_MS};
    manifest_submit(world, spec, (struct job){.shape = job->shape, .program = program});
}
