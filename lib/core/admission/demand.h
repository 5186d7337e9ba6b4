/* Which slices could ever suit a job. Jobs that ask the same of their hosts share the answer. */
#pragma once

#include "core/model.h"

/* The suitable slices of one flavor in one zone, whatever their state, by name. */
struct group {
    const char *flavor, *zone;
    enum capacity capacity;
    struct vec slices;
};

struct demand {
    struct arena *arena;
    struct vec groups;    /* standard capacity first, then by flavor and zone */
    const char *mismatch; /* why a slice of the right shape does not suit, if there is one */
};

const char *demand_key(struct arena *arena, const struct shape *shape, const struct tpu_job *spec);

/* Valid until the next step. */
const struct demand *demand_of(struct core *core, const struct job *job) NEVER_NULL;

bool demand_fits(struct core *core, const struct job *job, const struct slice *slice);

/* The group of that flavor and zone, or NULL. */
const struct group *demand_group(struct core *core, const struct job *job, const char *flavor,
                                 const char *zone);

/* Begins a step: forgets the answers if the fleet has changed or too many have piled up. */
void demand_refresh(struct core *core);
void demand_fini(struct core *core);
