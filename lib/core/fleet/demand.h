/* Which units could ever suit a request. Requests that ask the same of their hosts share one demand, which is
 * brought up to date unit by unit when it is next asked for. */
#pragma once

#include "core/fleet/slice.h"
#include "core/types/request.h"

/* The suitable units of one flavor in one zone, whatever their state, by name. There is at least one. Cubes
 * and fixed slices are in separate groups. */
struct group {
    char *flavor, *zone;
    uint64_t flavor_id; /* a hash of the flavor */
    enum capacity capacity;
    bool needs_forming;
    struct vec units;
    size_t slice_size;             /* in units */
    int64_t slices;                /* that they make at once */
    struct memo unheld, vacancies; /* ledger/ledger.c, scheduler/feasibility.c */
    /* Kept by the ledger: the units that have no idle holder. */
    struct vec not_idle;
    uint64_t not_idle_revision;
    /* Kept by report/tally.c: for each unit, the namespace of its idle holder. */
    struct vec namespaces;
    uint64_t namespaces_revision;
};

struct demand {
    struct memo supply, backfill; /* scheduler/feasibility.c, scheduler/backfill.c */
    int64_t slice_chips;
    shape_set shape;
    struct vec groups; /* standard capacity first, then by flavor and zone */
    char *key;
    size_t users;
    uint64_t revision;                           /* one more than the fleet's that it holds for */
    int64_t cpu_milli, memory_milli;             /* that it asks for */
    int64_t least_cpu_milli, least_memory_milli; /* that any of its hosts has had */
};

/* The demand that the request would have if it asked for no CPU or memory, which most requests then share. */
struct demand *demand_acquire(struct fleet *fleet, const struct request *request) NEVER_NULL;
void demand_release(struct demand *demand); /* accepts NULL */

/* `request` is any that has this demand. */
void demand_catch_up(struct fleet *fleet, struct demand *demand, const struct request *request);

/* The request's exact demand, up to date and valid until the next step. `shared` is from demand_acquire(). */
const struct demand *demand_narrow(struct fleet *fleet, struct demand *shared,
                                   const struct request *request) NEVER_NULL;

/* The same for two requests only if their exact demands are. */
const char *demand_exact_key(struct arena *arena, const struct demand *shared, const struct request *request);

bool group_has(const struct group *group, const struct unit *unit);
bool demand_has(const struct demand *demand, const struct unit *unit);

/* Why a unit of the right shape does not suit the request, if there is one. */
const char *demand_mismatch(struct fleet *fleet, const struct demand *demand, const struct request *request);

void demand_forget_unit(struct fleet *fleet, const struct unit *unit);

/* Begins a step: forgets the demands that no request has, once many have piled up. */
void demand_tidy(struct fleet *fleet);
void demand_fini(struct fleet *fleet);
