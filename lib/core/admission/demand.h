/* Which slices could ever suit a job. Jobs that ask the same of their hosts share the answer, which is
 * brought up to date slice by slice when it is next asked for. */
#pragma once

#include "core/model.h"

/* For hope.c, under one state of the books: the slices that anyone might take, and those that are saved up.
 */
struct vacancies {
    uint64_t books;
    int64_t open, saved, leaving;
    const struct saving *saving;
    int64_t reach; /* with those, for the jobs of the demand's reach */
};

/* Likewise: the most slices that a job of that queue and priority might get. */
struct reach {
    uint64_t books;
    const struct branch *queue;
    int64_t priority, slices, with_saved;
};

/* The suitable slices of one flavor in one zone, whatever their state, by name. There is at least one. */
struct group {
    char *flavor, *zone;
    uint64_t flavor_id; /* a hash of the flavor */
    enum capacity capacity;
    struct vec slices;
    struct vec unheld;
    uint64_t bindings; /* for which `unheld` holds */
    struct vacancies vacancies;
    int64_t unsaved; /* its size, or 0 if its flavor has a saving for this shape */
};

struct demand {
    uint64_t supplied;              /* the books under which the next two hold */
    int64_t most_coming, most_open; /* slices of one group that are vacant or being left; and not saved up */
    struct reach reach;
    int64_t slice_chips;
    uint64_t measured;    /* the savings for which the next holds */
    int64_t most_unsaved; /* of its groups */

    struct vec groups; /* standard capacity first, then by flavor and zone */
    char *key;
    size_t users;
    uint64_t epoch;                              /* one more than the fleet's that it holds for */
    int64_t cpu_milli, memory_milli;             /* that it asks for */
    int64_t least_cpu_milli, least_memory_milli; /* that any of its hosts has had */
};

/* Fills in the request's demand and demand_key. The other accepts NULL. */
void demand_acquire(struct core *core, struct job *job);
void demand_release(struct demand *demand);

/* Valid until the next step. */
const struct demand *demand_of(struct core *core, const struct job *job) NEVER_NULL;

/* `job` is one that has this demand. */
void demand_catch_up(struct core *core, struct demand *demand, const struct job *job);

bool demand_lists(const struct group *group, const struct slice *slice);
bool demand_fits(struct core *core, const struct job *job, const struct slice *slice);

/* Why a slice of the right shape does not suit the job, if there is one. */
const char *demand_mismatch(struct core *core, const struct job *job);

/* The group of that flavor and zone, or NULL. */
struct group *demand_group(struct core *core, const struct job *job, const char *flavor, const char *zone);

/* Those of its slices that nobody held when claims were last bound. */
const struct vec *demand_unheld(struct core *core, struct group *group);

void demand_forget_slice(struct core *core, const struct slice *slice);

/* Begins a step: forgets the answers that no job has, once many have piled up. */
void demand_tidy(struct core *core);
void demand_fini(struct core *core);
