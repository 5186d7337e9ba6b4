/* One seed's story: a random cluster, a storm of jobs, faults and meddling, and then calm. */
#pragma once

#include "../model/manifests.h"

#define CHAOS_MS (20 * MINUTE_MS)

/* Plays the whole story in a new world, which says afterwards whether a promise was broken. */
void chaos_play(struct world *world);

/* Namespaces, priority classes, slices, flavors, cohorts and queues. */
void generate_cluster(struct world *world);

/* Submits a random job, under a new name or one that was used before. The subject is ignored. */
action_fn generate_job;

/* Draws the smaller counts that the job can run on, in rising order. */
void generate_slice_counts(struct world *world, struct tpu_job *spec);

/* Draws new quotas and policies for a blank or a draft. */
void generate_policy(struct world *world, struct tpu_queue *queue);

/* One random fault or act of a user, now. The subject is ignored. */
action_fn disturb;

/* Any object of the kind, or NULL. */
struct stored *any_stored(struct world *world, enum kind kind);
