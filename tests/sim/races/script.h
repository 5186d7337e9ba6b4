/* What the scripts of all races share. */
#pragma once

#include "../model/manifests.h"
#include "../model/process.h"

#define MOMENT_MS (2 * SECOND_MS)
#define EXPECT(world, condition) ((condition) ? (void)0 : world_fail(world, "the script", "not " #condition))

struct race {
    const char *name;
    void (*play)(struct world *world);
};
#define RACE(function) {#function, function}

/* Each ends with a zeroed one. */
extern const struct race admission_races[], claim_races[], gang_races[], cube_races[], fencing_races[];

extern const struct shape shape, one_host;
extern const struct job endless; /* of one host */
extern const struct pool fixed;  /* of `shape` */

struct tpu_queue *blank_queue(struct world *world, const char *flavor, int64_t slices);
void open_cluster(struct world *world, struct tpu_queue *queue);
void let_pass(struct world *world, int64_t time_ms);

/* Each of these lets a moment pass. */
struct job *submit_sized(struct world *world, const char *name, const char *priority_class, int64_t slices);
struct job *submit(struct world *world, const char *name, const char *priority_class);
void set_suspend(struct world *world, struct job *job, bool suspend);
void request_restart(struct world *world, struct job *job, const char *request);

const struct record *status(const struct job *job);
