/* Judges a run from the server's objects and from what really happened. It calls nothing of the core.
 * A broken promise goes to world_fail(). */
#pragma once

#include "../model/workload.h"

/* From now on, judges each write at the moment that it takes effect. */
void oracle_attach(struct world *world);

/* Runs a world in which faults have stopped until nothing changes any more, and judges what is left. */
void oracle_settle(struct world *world);

/* Whether the job would start if it were the only one. */
bool oracle_could_run(const struct world *world, const struct job *job);

/* After a calm hour, no job may still wait for slices that the autoscaler has in stock. */
void oracle_judge_provider(struct world *world);

/* Fails `world` unless the same seed, played by a core that skips nothing, had the same writes at the same
 * times. */
void oracle_compare(struct world *world, const struct world *thorough);
